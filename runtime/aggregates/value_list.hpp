#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "planner/ir/error.hpp"
#include "planner/plan/plan.hpp"
#include "runtime/columns/encoding.hpp"

// The accumulator of an aggregate that keeps every value travels as a text: encoded values, end to end.
namespace cleave::aggregates {

/// An array of no elements still takes a byte, so that it is counted.
inline std::string_view listed(std::string_view value) { return value.empty() ? "." : value; }

/// The length of the list's first value.
inline std::size_t listed_size(const columns::Type& type, std::string_view list) {
  return std::max<std::size_t>(columns::encoded_size(type, list.data()), 1);
}

/// The entries of one aggregate's lists. They sort as their bytes do.
struct ListLayout {
  explicit ListLayout(const plan::Aggregate& aggregate)
      : value{aggregate.argument_types[0].scalar, aggregate.argument_types[0].shape},
        positioned(needs_order(aggregate.reducer)) {}

  /// What follows the first entry's position, if it has one.
  [[nodiscard]] std::string_view from_value(std::string_view list) const {
    return positioned ? list.substr(listed_size({columns::Scalar::Str}, list)) : list;
  }
  [[nodiscard]] std::string_view first_of(std::string_view list) const {
    const std::string_view rest = from_value(list);
    return list.substr(0, list.size() - rest.size() + listed_size(value, rest));
  }

  columns::Type value;
  bool positioned;  ///< Each value comes after the bytes of its row's position, encoded as a text.
};

/// A value of 4 or 8 bytes as a number that sorts as it does. It fills the upper bytes.
inline std::uint64_t listed_word(const char* value, std::size_t width) {
  return columns::big_endian(width == 8 ? columns::load<std::uint64_t>(value) : columns::load<std::uint32_t>(value));
}

/// The double nearest to the mean of two numbers, each of which is given as its `listed_word`.
double halfway(columns::Scalar scalar, std::uint64_t lower, std::uint64_t upper);

/// Stops the run unless a result of `concat` can have this size.
void require_joinable(std::size_t bytes);

/// The results of `concat`.
class JoinedTexts {
 public:
  /// The aggregate must outlive it.
  JoinedTexts(const plan::Aggregate& aggregate, std::size_t rows);
  /// Sorts the entries. A row without any is null.
  void set(std::size_t row, std::span<std::string_view> entries);
  /// The same, of entries that stand end to end. False, with nothing set, if they are not sorted.
  bool set_sorted(std::size_t row, std::string_view list);
  [[nodiscard]] columns::Column column() const { return made_.column; }

 private:
  // A result is written in its place in the arena, with a separator after each encoded value.
  [[nodiscard]] std::size_t room_for(std::string_view value) const;
  char* take_room(std::size_t room);
  char* append(std::string_view value, char* out) const;
  void finish(std::size_t row, const char* start, const char* end);

  const plan::Aggregate& aggregate_;
  ListLayout layout_;
  columns::DenseColumn made_;
  std::shared_ptr<columns::Arena> arena_ = std::make_shared<columns::Arena>();
};

inline void require_savable(std::string_view list) {
  if (list.size() <= std::numeric_limits<decltype(columns::Text::size)>::max()) return;
  throw RunError(
      "error: a checkpoint cannot hold over 4 GiB of one group's values for `quantile`, `median`, `concat` or "
      "`count_distinct`; group by more keys, or run without --checkpoint");
}

}  // namespace cleave::aggregates
