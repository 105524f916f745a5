#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "planner/ir/type.hpp"
#include "runtime/io/formats/arrow/array.hpp"

namespace cleave::io::arrow {

/// The columns that an input's fields are read from.
struct Match {
  std::vector<Column> columns;  ///< One for each field, or one for each element of an array that has numbered columns.
  std::vector<std::uint64_t> ends;  ///< Of each field's, among those.
};

/// By the rules for a Parquet file. Throws a ProgramError that names the input, and the column or the field.
Match match_fields(const std::string& input, const std::vector<Column>& columns, const std::vector<ir::Field>& fields);

/// The places, in order, of the names that give the same match as all do. A field may be a member of any column, so if
/// one has no column of its own they are all.
std::vector<std::size_t> matched_names(const std::vector<std::string>& names, const std::vector<ir::Field>& fields);

}  // namespace cleave::io::arrow
