#include "runtime/reference/constants.hpp"

#include "runtime/reference/evaluator.hpp"

namespace cleave::reference {

std::optional<ir::Constant> evaluate_constant(const ir::Expr& expression) try {
  const ir::Graph empty;
  const Value value = Evaluator(empty).evaluate(expression);
  if (value.is_integer()) return value.integer();
  if (value.is_real()) return value.real();
  return value.is_text() ? ir::Constant(value.text()) : ir::Constant();
} catch (const Stop&) {
  return std::nullopt;
}

}  // namespace cleave::reference
