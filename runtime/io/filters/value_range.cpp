#include "runtime/io/filters/value_range.hpp"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <string>
#include <type_traits>

namespace cleave::io {
namespace {

using ir::Condition;

bool may_start_with(const ValueRange& range, const std::string& prefix) {
  return (!range.least || std::get<std::string>(*range.least).compare(0, prefix.size(), prefix) <= 0) &&
         (!range.greatest || std::get<std::string>(*range.greatest) >= prefix);
}

/// Of the values that are neither null nor NaN.
bool some_value_may_pass(const Condition& test, const ValueRange& range) {
  using enum Condition::Test;
  const auto& least = range.least;
  const auto& greatest = range.greatest;
  switch (test.test) {
    case Null:
    case Nan: return false;
    case OneOf: {
      const auto first = least ? std::ranges::lower_bound(test.values, *least) : test.values.begin();
      return first != test.values.end() && (!greatest || *first <= *greatest);
    }
    case NoneOf: return !least || least != greatest || !std::ranges::binary_search(test.values, *least);
    case Less: return !least || *least < test.values.front();
    case LessEqual: return !least || *least <= test.values.front();
    case Greater: return !greatest || *greatest > test.values.front();
    case GreaterEqual: return !greatest || *greatest >= test.values.front();
    case StartsWith: return may_start_with(range, std::get<std::string>(test.values.front()));
    case All:
    case Any:
    case NotNull: break;
  }
  return true;
}

}  // namespace

ValueRange range_of(const columns::Column& column, std::size_t row) {
  if (column.type.is_array()) return {};
  if (column.is_null(row)) return {.may_be_nan = false, .may_have_values = false};
  const auto value = columns::with_cell_type(column.type.scalar, [&]<class Cell>(Cell) -> Condition::Value {
    const Cell& cell = column.as<Cell>()[row];
    if constexpr (std::is_same_v<Cell, columns::Text>) {
      return std::string(cell.view());
    } else if constexpr (std::is_floating_point_v<Cell>) {
      return double{cell};
    } else {
      return std::int64_t{cell};
    }
  });
  const auto* const real = std::get_if<double>(&value);
  if (real != nullptr && std::isnan(*real)) return {.may_be_null = false, .may_have_values = false};
  return {.may_be_null = false, .may_be_nan = false, .least = value, .greatest = value};
}

bool may_hold(const Condition& condition, const std::function<ValueRange(std::size_t)>& range) {
  using enum Condition::Test;
  const auto part_may_hold = [&](const Condition& part) { return may_hold(part, range); };
  const Condition::Test test = condition.test;
  if (test == All) return std::ranges::all_of(condition.parts, part_may_hold);
  if (test == Any) return std::ranges::any_of(condition.parts, part_may_hold);
  const ValueRange known = range(condition.field);
  if (test == Null) return known.may_be_null;
  const bool may_be_float = condition.values.empty() || std::holds_alternative<double>(condition.values.front());
  if (known.may_be_nan && may_be_float && (test == Nan || test == NotNull || test == NoneOf)) return true;
  return known.may_have_values && some_value_may_pass(condition, known);
}

}  // namespace cleave::io
