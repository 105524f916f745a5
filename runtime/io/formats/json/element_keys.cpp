#include "runtime/io/formats/json/element_keys.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cereal/types/map.hpp>
#include <unordered_map>
#include <utility>

#include "runtime/columns/value_text.hpp"
#include "transport/wire.hpp"

namespace cleave::io {

ElementKeys::ElementKeys(const std::vector<ir::Field>& fields, const JsonLayout& layout, ColumnRuns runs)
    : fields_(fields), runs_(std::move(runs)), found_(fields.size()) {
  if (!layout.run_keys.empty()) settled_ = transport::decode<decltype(settled_)>(layout.run_keys);
}

bool ElementKeys::has_run(std::size_t field) const {
  return settled_.contains(fields_[field].name) || runs_.contains(fields_[field].name);
}

const ElementColumns& ElementKeys::find(std::size_t field, std::span<const JsonMember> members) {
  if (!std::ranges::equal(spelled_, members, {}, {}, &JsonMember::key)) take_keys(members);
  if (!found_[field]) {
    const auto keys = settled_.find(fields_[field].name);
    found_[field] = keys != settled_.end() ? find_settled(fields_[field], keys->second)
                                           : find_element_columns(names_, fields_[field], fields_, runs_);
  }
  return *found_[field];
}

void ElementKeys::settle_run(std::size_t field, JsonLayout& layout) {
  std::vector<std::string>& keys = settled_[fields_[field].name];
  for (const std::size_t member : found_[field]->columns) keys.push_back(names_[member]);
  layout.run_keys = transport::encode(settled_);
}

void ElementKeys::take_keys(std::span<const JsonMember> members) {
  spelled_.clear();
  names_.clear();
  std::string decoded;
  for (const JsonMember& member : members) {
    std::string_view key = spelled_.emplace_back(member.key);
    decode_json_string(key, decoded);
    names_.emplace_back(key);
  }
  std::ranges::fill(found_, std::nullopt);
}

ElementColumns ElementKeys::find_settled(const ir::Field& field, const std::vector<std::string>& keys) const {
  std::unordered_map<std::string_view, std::size_t> places;
  for (std::size_t member = 0; member < names_.size(); ++member) places[names_[member]] = member;
  ElementColumns elements;
  for (const std::string& key : keys) {
    if (const auto place = places.find(key); place != places.end()) {
      elements.columns.push_back(place->second);
    } else if (elements.fault.empty()) {
      elements.fault = fmt::format("field `{}`: the row has no key {}", field.name, columns::describe_text(key));
    }
  }
  if (elements.columns.empty()) return {};
  return elements.fault.empty() ? elements : ElementColumns{.fault = elements.fault};
}

}  // namespace cleave::io
