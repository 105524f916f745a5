#pragma once

#include <cstddef>
#include <span>
#include <string>

#include "planner/codegen/body.hpp"

// Filters that only compare values at hand. It is cheaper to compute them all than to branch on each.
namespace cleave::codegen {

/// How many of the leading steps are such filters.
std::size_t count_plain_filters(std::span<const ir::RowStep> steps);

/// Evaluates such filters, and gives C that is 1 if a row passes them all, or else 0.
std::string write_plain_filters(Body& body, std::span<const ir::RowStep> filters);

}  // namespace cleave::codegen
