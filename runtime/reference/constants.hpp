#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <vector>

#include "planner/ir/expression.hpp"

namespace cleave::reference {

/// The value of a scalar expression that has only functions and constants in it. Nothing if it faults.
std::optional<ir::Constant> evaluate_constant(const ir::Expr& expression);

/// The values of a scalar expression without loops or calls in so many rows, of which `columns` has what it reads. It
/// is null where it faults.
std::vector<ir::Constant> evaluate_rows(const ir::Expr& expression,
                                        const std::map<ir::VariableId, const std::vector<ir::Constant>*>& columns,
                                        std::size_t rows);

}  // namespace cleave::reference
