#include "runtime/operators/products/answers.hpp"

#include <algorithm>
#include <span>
#include <utility>

#include "planner/ir/error.hpp"
#include "runtime/columns/wide_vectors.hpp"

namespace cleave::operators {

Answers::Answers(columns::Fields values, bool repeats)
    : rows_(columns::types_of(values)),
      repeats_(repeats),
      has_payloads_(std::ranges::any_of(values, [](const ir::Field& field) {
        return field.type.is_array() || field.type.scalar == columns::Scalar::Str;
      })) {}

void Answers::start(std::size_t keys) {
  places_ = keys;
  answered_ = 0;
  has_row_.assign(keys, 0);
  next_.clear();
  if (has_payloads_) rows_.clear();
  rows_.grow_to(keys);
}

void Answers::add(const columns::Batch& batch) {
  columns::Rows places(batch.columns[0].as<const std::uint32_t>(), batch.rows);
  const std::uint32_t highest = columns::with_wide_vectors([places] {
    std::uint32_t most = 0;
    for (const std::uint32_t key : places) most = std::max(most, key);
    return most;
  });
  ensure(highest < has_row_.size(), "an answer is for a key that was asked for");
  std::uint8_t* const has_row = has_row_.data();
  const std::size_t known_places = places_;
  if (repeats_) {
    placed_.assign(places.begin(), places.end());
    for (std::uint32_t& place : placed_) {
      if (std::exchange(has_row[place], 1) != 0) place = chain(place);
    }
    places = placed_;
  } else {
    for (const std::uint32_t key : places) has_row[key] = 1;
  }
  answered_ += batch.rows - (places_ - known_places);
  rows_.overwrite(places, std::span(batch.columns).subspan(1));
}

/// A place for one more row of a key.
std::uint32_t Answers::chain(std::uint32_t key) {
  rows_.grow_to(places_ + 1);
  next_.resize(places_ + 1, state::absent);
  const auto place = static_cast<std::uint32_t>(places_++);
  next_[place] = std::exchange(next_[key], place);
  return place;
}

std::optional<std::uint32_t> Answers::first_unanswered() const {
  if (answered_ == has_row_.size()) return std::nullopt;
  return static_cast<std::uint32_t>(std::ranges::find(has_row_, 0) - has_row_.begin());
}

}  // namespace cleave::operators
