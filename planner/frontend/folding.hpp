#pragma once

#include <cstdint>
#include <optional>
#include <utility>

#include "planner/ir/folding.hpp"

namespace cleave::frontend {

using ir::fold;

/// `fold`, which also computes the functions of times.
ir::Expr fold_call(ir::Expression expression);

inline ir::Expr constant(ir::Scalar scalar, ir::Constant value, ir::SourceSpan span) {
  return ir::make({.type = {scalar}, .span = span, .constant = std::move(value)});
}

/// The value of a constant bool, integer, time or duration.
inline std::optional<std::int64_t> integer_of(const ir::Expr& value) { return ir::constant_as<std::int64_t>(value); }
inline std::optional<double> float_of(const ir::Expr& value) { return ir::constant_as<double>(value); }

}  // namespace cleave::frontend
