#include "runtime/io/filters/column_tests.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "runtime/io/text/quick.hpp"

namespace cleave::io {
namespace {

using columns::Text;

/// A longer list is searched by halves, and not compared value by value.
constexpr std::size_t longest_scanned_list = 8;

/// A cell as a Condition's values are compared.
template <class Cell>
auto as_compared(const Cell& cell) {
  if constexpr (std::is_same_v<Cell, Text>) {
    return cell.view();
  } else {
    return std::conditional_t<std::is_floating_point_v<Cell>, double, std::int64_t>{cell};
  }
}

template <class Cell>
auto bound_for(const ir::Condition::Value& value) {
  using Compared = decltype(as_compared(Cell()));
  return Compared(std::get<std::conditional_t<std::is_same_v<Cell, Text>, std::string, Compared>>(value));
}

/// Sets the flags of the cells that pass, and leaves the others.
template <class Cell>
void flag_passing(const Cell* __restrict cells, std::size_t rows, std::uint8_t* __restrict passes, auto test) {
  for (std::size_t row = 0; row < rows; ++row) passes[row] |= test(cells[row]) ? 1 : 0;
}

template <class Cell>
[[gnu::target("avx2"), gnu::flatten]] void flag_passing_avx2(const Cell* cells, std::size_t rows, std::uint8_t* passes,
                                                             auto test) {
  flag_passing(cells, rows, passes, test);
}

void flag_equal_texts(const Text* cells, std::size_t rows, std::uint8_t* passes, std::string_view value) {
  const auto word = [](const Text& text, std::size_t at) {
    return quick::load(reinterpret_cast<const char*>(&text) + at);
  };
  const Text text(value);
  const quick::Word head = word(text, 0);
  const quick::Word tail = word(text, 8);
  if (text.is_inline()) {
    flag_passing(cells, rows, passes,
                 [=](const Text& cell) { return ((word(cell, 0) ^ head) | (word(cell, 8) ^ tail)) == 0; });
  } else {
    flag_passing(cells, rows, passes, [=](const Text& cell) { return word(cell, 0) == head && cell.view() == value; });
  }
}

/// Takes each cell for a value, null or not.
template <class Cell>
void test_values(const ir::Condition& test, const Cell* cells, std::size_t rows, std::uint8_t* passes) {
  using enum ir::Condition::Test;
  constexpr bool is_text = std::is_same_v<Cell, Text>;
  const auto flag = [&](auto value_passes) {
    const auto cell_passes = [=](const Cell& cell) { return value_passes(as_compared(cell)); };
    if constexpr (!is_text) {
      if (quick::has_avx2()) return flag_passing_avx2(cells, rows, passes, cell_passes);
    }
    flag_passing(cells, rows, passes, cell_passes);
  };
  std::vector<decltype(as_compared(Cell()))> bounds;
  bounds.reserve(test.values.size());
  for (const ir::Condition::Value& value : test.values) bounds.push_back(bound_for<Cell>(value));
  switch (test.test) {
    case Less: return flag([bound = bounds.front()](auto value) { return value < bound; });
    case LessEqual: return flag([bound = bounds.front()](auto value) { return value <= bound; });
    case Greater: return flag([bound = bounds.front()](auto value) { return value > bound; });
    case GreaterEqual: return flag([bound = bounds.front()](auto value) { return value >= bound; });
    case Nan:
      if constexpr (std::is_floating_point_v<Cell>) flag([](double value) { return std::isnan(value); });
      return;
    case StartsWith:
      if constexpr (is_text) flag([prefix = bounds.front()](auto value) { return value.starts_with(prefix); });
      return;
    default: break;
  }
  if (bounds.size() > longest_scanned_list) {
    flag([&](auto value) {
      const auto found = std::ranges::lower_bound(bounds, value);
      return found != bounds.end() && *found == value;
    });
    return;
  }
  for (const auto bound : bounds) {
    if constexpr (is_text) {
      flag_equal_texts(cells, rows, passes, bound);
    } else {
      flag([=](auto value) { return value == bound; });
    }
  }
}

void test_column(const ir::Condition& test, const columns::Column& column, std::size_t rows, std::uint8_t* passes) {
  using enum ir::Condition::Test;
  std::memset(passes, 0, rows);
  const std::uint8_t* const nulls = column.nulls();
  if (test.test == Null) {
    if (nulls != nullptr) std::memcpy(passes, nulls, rows);
    return;
  }
  if (test.test != NotNull) {
    columns::with_cell_type(column.type.scalar,
                            [&]<class Cell>(Cell) { test_values(test, column.as<Cell>(), rows, passes); });
  }
  if (test.test == NotNull || test.test == NoneOf) {
    for (std::size_t row = 0; row < rows; ++row) passes[row] ^= 1;
  }
  if (nulls == nullptr) return;
  for (std::size_t row = 0; row < rows; ++row) passes[row] &= nulls[row] ^ 1;
}

}  // namespace

void test_rows(const ir::Condition& condition, const ColumnOf& column_of, std::size_t rows, std::uint8_t* passes) {
  if (rows == 0) return;
  const bool is_all = condition.test == ir::Condition::Test::All;
  if (!is_all && condition.test != ir::Condition::Test::Any) {
    return test_column(condition, column_of(condition.field), rows, passes);
  }
  std::memset(passes, is_all ? 1 : 0, rows);
  std::vector<std::uint8_t> of_part(rows);
  for (const ir::Condition& part : condition.parts) {
    test_rows(part, column_of, rows, of_part.data());
    if (is_all) {
      std::transform(passes, passes + rows, of_part.data(), passes, std::bit_and<>());
    } else {
      std::transform(passes, passes + rows, of_part.data(), passes, std::bit_or<>());
    }
  }
}

}  // namespace cleave::io
