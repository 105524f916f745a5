#include "cli/schema/wide_arrays.hpp"

#include <algorithm>
#include <map>
#include <optional>
#include <set>
#include <utility>

#include "runtime/io/fields/element_columns.hpp"

namespace cleave::schema {
namespace {

/// Nothing unless one type holds all their values, and none is null or in doubt.
std::optional<ir::Scalar> shared_element(const Survey& survey, const std::vector<Verdict>& verdicts,
                                         const std::vector<std::size_t>& columns) {
  std::set<ir::Scalar> scalars;
  bool has_long_number = false;
  for (const std::size_t column : columns) {
    const auto& [type, note] = verdicts[column];
    if (type.optional || type.is_array() || !is_number(type.scalar) || !note.empty()) return {};
    scalars.insert(type.scalar);
    has_long_number = has_long_number || survey.columns[column].profile.has_long_number();
  }
  if (scalars.size() == 1) return *scalars.begin();
  // In text, a column of floats may happen to hold only whole numbers.
  return has_long_number || survey.columns[columns.front()].fixed ? std::nullopt : std::optional(ir::Scalar::F64);
}

}  // namespace

std::vector<WideArray> find_wide_arrays(const Survey& survey, const std::vector<Verdict>& verdicts) {
  if (!survey.layout.header) return {};
  std::map<std::string, std::vector<std::size_t>> by_stem;
  std::set<std::string> taken;
  for (std::size_t index = 0; index < survey.columns.size(); ++index) {
    const Column& column = survey.columns[index];
    taken.insert(io::fold(column.label, " _"));
    // Outside a table, a point leads into an object.
    if (!survey.layout.tabular && column.label.find('.') != std::string::npos) continue;
    if (const auto stem = io::stem_of_numbered(column.name)) by_stem[std::string(*stem)].push_back(index);
  }
  std::erase_if(by_stem, [](const auto& entry) { return entry.second.size() <= max_separate_numbers; });
  std::vector<std::string> labels(survey.columns.size());
  std::ranges::transform(survey.columns, labels.begin(), &Column::label);
  std::vector<WideArray> arrays;
  for (const auto& [stem, columns] : by_stem) {
    const std::optional<ir::Scalar> element = shared_element(survey, verdicts, columns);
    if (!element || !survey.naming.is_writable(stem) || !taken.insert(io::fold(stem, " _")).second) continue;
    WideArray array{{stem, {*element, {std::ssize(columns)}}}, {}};
    array.columns = io::find_element_columns(labels, array.field, {}, {}).columns;
    if (std::ranges::is_permutation(array.columns, columns)) arrays.push_back(std::move(array));
  }
  return arrays;
}

}  // namespace cleave::schema
