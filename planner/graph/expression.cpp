#include "planner/graph/expression.hpp"

namespace cleave::graph {

void walk(const Expr& expression, const std::function<void(const Expression&)>& visit) {
  visit(*expression);
  for (const Expr& operand : expression->operands) walk(operand, visit);
}

}  // namespace cleave::graph
