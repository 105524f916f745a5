#pragma once

#include <optional>
#include <string>
#include <vector>

#include "runtime/io/schema/survey.hpp"

namespace cleave::schema {

/// The files at an address that have one format.
struct Part {
  Survey survey;
  std::vector<std::string> paths{};  ///< Of those that are not blank.
};

/// A type that takes the values of both, unless only `str` would.
std::optional<ir::Type> common_type(const ir::Type& one, const ir::Type& other);

/// The first part's survey, with the columns of all and those of their `name=value` folders. One that some file lacks
/// is optional. Throws a RunError if no type suits all the files that have a column.
Survey merge_parts(std::vector<Part> parts);

}  // namespace cleave::schema
