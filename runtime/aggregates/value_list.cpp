#include "runtime/aggregates/value_list.hpp"

#include <numeric>
#include <type_traits>

#include "runtime/columns/decimal.hpp"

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
    : aggregate_(aggregate), made_(aggregate.result, rows) {
  made_.column.payload = arena_;
}

void JoinedTexts::set(std::size_t row, std::span<std::string_view> entries) {
  if (entries.empty()) return made_.set_null(row);
  if (!std::ranges::is_sorted(entries)) std::ranges::sort(entries);
  const ListLayout layout(aggregate_);
  cursors_.clear();
  for (const std::string_view entry : entries) cursors_.push_back(layout.from_value(entry).data());
  const columns::Column texts = columns::decode(layout.value, columns::Collation::Ascending, cursors_);
  std::size_t size = (entries.size() - 1) * aggregate_.separator.size();
  const std::span parts(texts.as<const columns::Text>(), entries.size());
  for (const columns::Text& part : parts) size += part.size;
  require_joinable(size);
  joined_ = parts.front().view();
  for (const columns::Text& part : parts.subspan(1)) joined_.append(aggregate_.separator).append(part.view());
  made_.column.as<columns::Text>()[row] = arena_->copy(joined_);
}

}  // namespace cleave::aggregates
