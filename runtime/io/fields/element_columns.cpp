#include "runtime/io/fields/element_columns.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cstdint>
#include <numeric>
#include <tuple>
#include <unordered_set>

#include "runtime/columns/value_text.hpp"

namespace cleave::io {
namespace {

/// What may stand around the numbers in a column's name.
constexpr std::string_view number_marks = "_ .-,[]()";
constexpr std::string_view number_digits = "0123456789";

struct NumberedColumn {
  std::size_t column;
  std::vector<std::int64_t> numbers;
};

/// What follows the stem at the start of the name. A `loose` stem is folded, and matches as a header's names do.
std::optional<std::string_view> after_stem(std::string_view name, std::string_view stem, bool loose) {
  if (!loose) return name.starts_with(stem) ? std::optional(name.substr(stem.size())) : std::nullopt;
  for (const char letter : stem) {
    name.remove_prefix(std::min(name.find_first_not_of(" _"), name.size()));
    if (fold(name.substr(0, 1)) != std::string_view(&letter, 1)) return {};
    name.remove_prefix(1);
  }
  return name;
}

/// None if the text has anything but numbers and marks.
std::vector<std::int64_t> numbers_in(std::string_view text) {
  std::vector<std::int64_t> numbers;
  for (std::size_t at = 0; (at = text.find_first_not_of(number_marks, at)) != std::string_view::npos;) {
    const auto [end, error] = std::from_chars(text.data() + at, text.data() + text.size(), numbers.emplace_back());
    if (error != std::errc()) return {};
    at = end - text.data();
  }
  return numbers;
}

/// In the order of their numbers.
std::vector<NumberedColumn> numbered_columns(std::span<const std::string> names, const ir::Field& field,
                                             std::span<const ir::Field> fields, bool loose) {
  std::unordered_set<std::string> taken;
  for (const ir::Field& other : fields) taken.insert(fold(other.name, " _"));
  const std::string stem = loose ? fold(field.name, " _") : field.name;
  if (stem.empty()) return {};
  const auto is_digit = [](char letter) { return number_digits.find(letter) != std::string_view::npos; };
  std::vector<NumberedColumn> found;
  for (std::size_t column = 0; column < names.size(); ++column) {
    const auto rest = after_stem(columns::trim_blanks(names[column]), stem, loose);
    if (!rest || rest->empty() || (is_digit(stem.back()) && is_digit(rest->front()))) continue;
    std::vector<std::int64_t> numbers = numbers_in(*rest);
    if (numbers.empty() || (numbers.size() != 1 && numbers.size() != field.type.shape.size())) continue;
    if (!taken.contains(fold(names[column], " _"))) found.push_back({column, std::move(numbers)});
  }
  std::ranges::sort(found, {}, [](const NumberedColumn& one) { return std::tie(one.numbers, one.column); });
  return found;
}

/// Whether they are numbered without a gap, from 0 or from 1. There is one for each element.
bool count_the_elements(const std::vector<NumberedColumn>& found, const ir::Type& type) {
  const std::size_t rank = found.front().numbers.size();
  const std::int64_t base = found.front().numbers.front();
  std::vector<std::int64_t> next(rank, base);
  for (const NumberedColumn& column : found) {
    if (column.numbers != next) return false;
    std::size_t axis = rank - 1;
    while (axis != 0 && next[axis] + 1 == base + type.shape[axis]) {
      next[axis] = base;
      --axis;
    }
    ++next[axis];
  }
  return base <= 1;
}

ElementColumns find_numbered(std::span<const std::string> names, const ir::Field& field,
                             std::span<const ir::Field> fields) {
  std::vector<NumberedColumn> found = numbered_columns(names, field, fields, false);
  const auto wanted = static_cast<std::size_t>(field.type.elements());
  if (found.size() < wanted) found = numbered_columns(names, field, fields, true);
  if (found.empty()) return {};
  const auto shown = [&](const NumberedColumn& column) { return columns::describe_text(names[column.column]); };
  const auto fault = [&](const std::string& cause) {
    return ElementColumns{.fault = fmt::format("{} name its columns with `{}=FIRST..LAST`", cause, field.name)};
  };
  if (const auto twin = std::ranges::adjacent_find(found, {}, &NumberedColumn::numbers); twin != found.end()) {
    return fault(fmt::format("the columns {} and {} could be the same element of `{}`; rename one, or", shown(twin[0]),
                             shown(twin[1]), field.name));
  }
  const std::string extent = fmt::format("{} to {}", shown(found.front()), shown(found.back()));
  if (found.size() != wanted) {
    return fault(fmt::format("`{}` has {} elements, but its numbered columns, {}, are {}; declare that many, or",
                             field.name, wanted, extent, found.size()));
  }
  if (!count_the_elements(found, field.type)) {
    return fault(fmt::format("the columns {} do not count the elements of `{}: {}` from 0 or 1 without a gap;", extent,
                             field.name, to_string(field.type)));
  }
  ElementColumns elements;
  for (const NumberedColumn& column : found) elements.columns.push_back(column.column);
  return elements;
}

/// The columns that are spelled so, or else those that match as a header's names do.
std::vector<std::size_t> columns_named(std::span<const std::string> names, std::string_view name) {
  std::vector<std::size_t> exact;
  std::vector<std::size_t> loose;
  const std::string folded = fold(name, " _");
  for (std::size_t column = 0; column < names.size(); ++column) {
    if (names[column] == name) exact.push_back(column);
    if (fold(names[column], " _") == folded) loose.push_back(column);
  }
  return exact.empty() ? loose : exact;
}

ElementColumns find_run(std::span<const std::string> names, const ir::Field& field, std::string_view run) {
  const auto fault = [&](const std::string& cause) {
    return ElementColumns{.fault = fmt::format("`{}={}` {}", field.name, run, cause)};
  };
  // A name may itself hold two points.
  std::vector<std::size_t> first;
  std::vector<std::size_t> last;
  std::optional<std::string_view> lacking;
  for (std::size_t at = run.find("..", 1); at != std::string_view::npos; at = run.find("..", at + 1)) {
    first = columns_named(names, run.substr(0, at));
    last = columns_named(names, run.substr(at + 2));
    if (!first.empty() && !last.empty()) break;
    if (!first.empty() || !last.empty()) lacking = first.empty() ? run.substr(0, at) : run.substr(at + 2);
  }
  if (first.empty() || last.empty()) {
    return lacking ? fault(fmt::format("names the column `{}`, which is not there", *lacking)) : ElementColumns();
  }
  if (first.size() > 1 || last.size() > 1) {
    const std::string& name = names[(first.size() > 1 ? first : last).front()];
    return fault(fmt::format("is ambiguous: several columns are named {}; rename one", columns::describe_text(name)));
  }
  if (last.front() < first.front()) return fault("has its ends the wrong way round");
  ElementColumns elements{std::vector<std::size_t>(last.front() - first.front() + 1)};
  if (elements.columns.size() != static_cast<std::size_t>(field.type.elements())) {
    return fault(fmt::format("spans {} columns, but `{}` has {} elements", elements.columns.size(), field.name,
                             field.type.elements()));
  }
  std::iota(elements.columns.begin(), elements.columns.end(), first.front());
  return elements;
}

}  // namespace

bool is_column_run(std::string_view value) {
  const std::size_t points = value.find("..", 1);
  return points != std::string_view::npos && points + 2 < value.size();
}

ColumnRuns column_runs(const Address& address, std::span<const ir::Field> fields) {
  ColumnRuns runs;
  for (const ir::Field& field : fields) {
    if (!field.type.is_array()) continue;
    if (const auto value = address.option(field.name); value && is_column_run(*value)) runs[field.name] = *value;
  }
  return runs;
}

ElementColumns find_element_columns(std::span<const std::string> names, const ir::Field& field,
                                    std::span<const ir::Field> fields, const ColumnRuns& runs) {
  const auto run = runs.find(field.name);
  return run != runs.end() ? find_run(names, field, run->second) : find_numbered(names, field, fields);
}

std::optional<std::string_view> stem_of_numbered(std::string_view name) {
  const auto without = [](std::string_view text, std::string_view letters) {
    return text.substr(0, text.find_last_not_of(letters) + 1);
  };
  const std::string_view numbered = without(name, "]) ");
  const std::string_view front = without(numbered, number_digits);
  if (front.size() == numbered.size()) return {};
  return without(front, number_marks);
}

}  // namespace cleave::io
