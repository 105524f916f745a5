#include "runtime/io/json_keys.hpp"

#include <algorithm>

#include "runtime/io/address.hpp"

namespace cleave::io {

void Members::open(simdjson::dom::object object, const std::vector<graph::Field>& fields) {
  bool same = !places_.empty();
  values_.clear();
  for (const auto [key, value] : object) {
    const std::size_t place = values_.size();
    if (place == keys_.size()) {
      keys_.emplace_back(key);
      same = false;
    } else if (keys_[place] != key) {
      keys_[place] = key;
      same = false;
    }
    values_.push_back(value);
  }
  if (same && keys_.size() == values_.size()) return;
  keys_.resize(values_.size());
  match(fields);
}

void Members::match(const std::vector<graph::Field>& fields) {
  for (std::size_t field = named_.size(); field < fields.size(); ++field) {
    named_.emplace(fields[field].name, field);
    spelled_[fold(fields[field].name, " _")].push_back(field);
  }
  places_.assign(fields.size(), std::nullopt);
  others_.clear();
  for (std::size_t place = 0; place < keys_.size(); ++place) {
    const auto field = named_.find(keys_[place]);
    if (field == named_.end()) {
      others_.push_back(place);
    } else if (!places_[field->second]) {
      places_[field->second] = place;
    }
  }
  if (std::ranges::all_of(places_, [](const auto& place) { return place.has_value(); })) return;
  for (const std::size_t place : others_) {
    const std::string& key = keys_[place];
    const auto alike = spelled_.find(fold(key, " _"));
    if (key.empty() || alike == spelled_.end()) continue;
    for (const std::size_t field : alike->second) {
      // As a header's names are matched, but a leading `_` counts, since databases add keys such as `_id`.
      if (!places_[field] && (key.front() | ' ') == (fields[field].name.front() | ' ')) places_[field] = place;
    }
  }
}

}  // namespace cleave::io
