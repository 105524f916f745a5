#include "runtime/io/formats/arrow/matching.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <numeric>
#include <set>
#include <unordered_map>
#include <utility>

#include "planner/ir/error.hpp"
#include "runtime/io/formats/csv/header_names.hpp"
#include "runtime/io/formats/parquet/conversion.hpp"
#include "runtime/io/formats/parquet/matching.hpp"
#include "runtime/io/formats/parquet/own_scalar.hpp"

namespace cleave::io::arrow {
namespace {

/// With what their structs hold, by its path. A column that has a dot in its name hides a member with that path.
std::vector<Column> with_members(std::vector<Column> level) {
  std::vector<Column> all;
  std::unordered_map<std::string, std::size_t> depths;
  for (std::size_t depth = 0; !level.empty(); ++depth) {
    std::vector<Column> below;
    for (Column& column : level) {
      const Type& held = column.type.meant();
      for (std::size_t place = 0; held.form == Form::Struct && place < held.children.size(); ++place) {
        below.push_back({column.name + "." + held.children[place].name, column.type.member(place), column.chunks});
      }
      if (depths.try_emplace(column.name, depth).first->second == depth) all.push_back(std::move(column));
    }
    level = std::move(below);
  }
  return all;
}

/// Null if there is none.
const Type* find_unknown(const Type& type) {
  if (type.form == Form::Unknown) return &type;
  for (const Type& child : type.children) {
    if (const Type* const found = find_unknown(child)) return found;
  }
  return nullptr;
}

/// Why a column cannot give values of this type, or nothing.
std::string mismatch_of(const Type& column, const ir::Type& type) {
  if (const Type* const unknown = find_unknown(column)) {
    return fmt::format("Cleave does not read {}; cast the column to another type",
                       unknown->format.empty() ? "such a dictionary" : "Arrow's format `" + unknown->format + "`");
  }
  if (type.scalar == ir::Scalar::Str) return "";
  const Type* held = &column.meant();
  std::size_t depth = 0;
  for (; held->is_list(); ++depth) held = &held->children[0].meant();
  if (!held->is_leaf()) {
    return "it holds structs or maps; declare it as `str` to have it as JSON, or declare the members of a struct";
  }
  const parquet::LeafType leaf = held->leaf();
  if (depth == type.shape.size() && parquet::converts(leaf, type.scalar)) return "";
  if (depth == 0 && held->form == Form::Null) return "";
  if (depth == 0) {
    return fmt::format("it holds {}; declare it as `{}`, or cast the column", describe(leaf),
                       to_string(ir::Type{parquet::own_scalar(leaf).value()}));
  }
  return fmt::format("it holds lists of {}{}; declare an array with a dimension for each level", describe(leaf),
                     depth > 1 ? fmt::format(", {} deep", depth) : "");
}

}  // namespace

Match match_fields(const std::string& input, const std::vector<Column>& columns, const std::vector<ir::Field>& fields) {
  const auto refusal = [&](const std::string& cause) { return ProgramError(input + ": error: " + cause); };
  const std::vector<Column> named = with_members(columns);
  std::vector<std::string> names(named.size());
  std::ranges::transform(named, names.begin(), &Column::name);
  const NameMatch found = match_names(names, fields);
  if (!found.missing.empty()) {
    throw refusal(fmt::format("the frame has no column for {}: it has {}; rename the field or the column",
                              fmt::join(found.missing, ", "), names.empty() ? "none" : parquet::list_some(names)));
  }
  if (!found.ambiguity.empty()) throw refusal("the names of its columns are ambiguous: " + found.ambiguity);

  Match match;
  for (std::size_t number = 0; number < fields.size(); ++number) {
    const ir::Field& field = fields[number];
    const std::vector<std::size_t>& elements = found.element_cells[number];
    const ir::Type taken = elements.empty() ? field.type : ir::Type{field.type.scalar};
    for (const std::size_t place : elements.empty() ? std::vector{found.field_cells[number]} : elements) {
      const Column& column = match.columns.emplace_back(named[place]);
      if (const std::string cause = mismatch_of(column.type, taken); !cause.empty()) {
        throw refusal(fmt::format("column `{}` cannot be read as `{}: {}`: {}", column.name, field.name,
                                  to_string(field.type), cause));
      }
    }
    match.ends.push_back(match.columns.size());
  }
  return match;
}

std::vector<std::size_t> matched_names(const std::vector<std::string>& names, const std::vector<ir::Field>& fields) {
  const NameMatch found = match_names(names, fields);
  const auto is_path = [](const ir::Field& field) { return field.name.find('.') != std::string::npos; };
  const bool has_repeats = std::set(names.begin(), names.end()).size() != names.size();
  if (fields.empty() || has_repeats || !found.missing.empty() || !found.ambiguity.empty() ||
      std::ranges::any_of(fields, is_path)) {
    std::vector<std::size_t> all(names.size());
    std::iota(all.begin(), all.end(), 0);
    return all;
  }
  std::set<std::size_t> places;
  for (std::size_t number = 0; number < fields.size(); ++number) {
    const std::vector<std::size_t>& elements = found.element_cells[number];
    if (elements.empty()) places.insert(found.field_cells[number]);
    places.insert(elements.begin(), elements.end());
  }
  return {places.begin(), places.end()};
}

}  // namespace cleave::io::arrow
