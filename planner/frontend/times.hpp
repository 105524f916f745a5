#pragma once

#include <string_view>

#include "planner/frontend/typing.hpp"

// The functions and operators whose meaning depends on whether they are given times, durations or texts.
namespace cleave::frontend {

/// Arithmetic where an operand is a time or a duration. Null if the operator has no rule of its own for those.
Expr apply_to_temporal(Op op, std::string_view name, const Values& operands, SourceSpan span);

/// `time`, with one to three arguments.
Expr time_from(const Values& arguments, SourceSpan span);

/// `truncate`, with two or three.
Expr truncated_time(const Values& arguments, SourceSpan span);

/// `str`, with two or three: a time in a format, or a number with so many digits.
Expr formatted_value(const Values& arguments, SourceSpan span);

}  // namespace cleave::frontend
