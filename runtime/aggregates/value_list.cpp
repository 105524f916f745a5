#include "runtime/aggregates/value_list.hpp"

#include <numeric>
#include <type_traits>
#include <utility>

#include "runtime/columns/decimal.hpp"
#include "runtime/columns/escapes.hpp"

namespace cleave::aggregates {

double halfway(columns::Scalar scalar, std::uint64_t lower, std::uint64_t upper) {
  double middle = 0;
  columns::with_number_type(scalar, [&]<class Cell>(Cell) {
    const auto value_of = [](std::uint64_t word) {
      return columns::from_ordered<Cell>(static_cast<columns::Bits<Cell>>(word >> (64 - 8 * sizeof(Cell))));
    };
    if constexpr (std::is_floating_point_v<Cell>) {
      middle = std::midpoint(double{value_of(lower)}, double{value_of(upper)});
    } else {
      middle = columns::decimal_to_f64(__int128{value_of(lower)} + value_of(upper), scale_of(scalar)) / 2;
    }
  });
  return middle;
}

void require_joinable(std::size_t bytes) {
  if (bytes <= std::numeric_limits<decltype(columns::Text::size)>::max()) return;
  throw RunError("error: `concat` made a text of 4 GiB or more, which no column can hold; group by more keys");
}

JoinedTexts::JoinedTexts(const plan::Aggregate& aggregate, std::size_t rows)
    : aggregate_(aggregate), layout_(aggregate), made_(aggregate.result, rows) {
  made_.column.payload = arena_;
}

void JoinedTexts::set(std::size_t row, std::span<std::string_view> entries) {
  if (entries.empty()) return made_.set_null(row);
  if (!std::ranges::is_sorted(entries)) std::ranges::sort(entries);
  std::size_t room = 0;
  for (const std::string_view entry : entries) room += room_for(layout_.from_value(entry));
  char* const start = take_room(room);
  char* end = start;
  for (const std::string_view entry : entries) end = append(layout_.from_value(entry), end);
  finish(row, start, end);
}

bool JoinedTexts::set_sorted(std::size_t row, std::string_view list) {
  if (list.empty()) {
    made_.set_null(row);
    return true;
  }
  std::size_t room = 0;
  std::string_view last;
  for (std::string_view rest = list; !rest.empty(); rest.remove_prefix(last.size())) {
    const std::string_view entry = layout_.first_of(rest);
    if (entry < std::exchange(last, entry)) return false;
    room += room_for(layout_.from_value(entry));
  }
  char* const start = take_room(room);
  char* end = start;
  while (!list.empty()) {
    list = layout_.from_value(list);
    const std::size_t size = listed_size(layout_.value, list);
    end = append(list.substr(0, size), end);
    list.remove_prefix(size);
  }
  finish(row, start, end);
  return true;
}

std::size_t JoinedTexts::room_for(std::string_view value) const {
  value.remove_suffix(1);
  return columns::unescaped_size(value) + aggregate_.separator.size();
}

char* JoinedTexts::take_room(std::size_t room) {
  require_joinable(room - aggregate_.separator.size());
  return reinterpret_cast<char*>(arena_->take(room));
}

char* JoinedTexts::append(std::string_view value, char* out) const {
  value.remove_suffix(1);
  return std::ranges::copy(aggregate_.separator, columns::unescape(value, out)).out;
}

void JoinedTexts::finish(std::size_t row, const char* start, const char* end) {
  const std::string_view joined(start, end - aggregate_.separator.size());
  made_.column.as<columns::Text>()[row] = columns::Text(joined);
}

}  // namespace cleave::aggregates
