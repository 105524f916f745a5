#include "planner/graph/expression.hpp"

#include <algorithm>

namespace cleave::graph {

void walk(const Expr& expression, const std::function<void(const Expression&)>& visit) {
  visit(*expression);
  for (const Expr& operand : expression->operands) walk(operand, visit);
}

bool has_part(const Expr& expression, const std::function<bool(const Expression&)>& test) {
  return test(*expression) ||
         std::ranges::any_of(expression->operands, [&](const Expr& operand) { return has_part(operand, test); });
}

}  // namespace cleave::graph
