#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "planner/ir/type.hpp"
#include "runtime/io/address.hpp"

// Wide tables: which columns are the elements of an array field.
namespace cleave::io {

/// The values of a source's options `FIELD=FIRST..LAST`, by field.
using ColumnRuns = std::map<std::string, std::string, std::less<>>;

/// Whether an option's value has the form `FIRST..LAST`.
bool is_column_run(std::string_view value);

/// The address's runs for these fields.
ColumnRuns column_runs(const Address& address, std::span<const ir::Field> fields);

/// With neither member, the table has nothing like the field's elements.
struct ElementColumns {
  std::vector<std::size_t> columns{};  ///< For each element in row-major order, its place among the names.
  std::string fault{};                 ///< Cause and cure, if the columns are too few, too many or ambiguous.
};

/// For an array field that has a run, or else no column of its own name. A run is taken in the order of the names.
/// Without one, the elements are the columns that have the field's name and then a number, or one for each dimension,
/// apart from those that other `fields` name.
ElementColumns find_element_columns(std::span<const std::string> names, const ir::Field& field,
                                    std::span<const ir::Field> fields, const ColumnRuns& runs);

/// A name such as `x_12` without its number and the marks around that. Nothing if it ends in no number.
std::optional<std::string_view> stem_of_numbered(std::string_view name);

}  // namespace cleave::io
