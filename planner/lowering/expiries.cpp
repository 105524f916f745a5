#include "planner/lowering/expiries.hpp"

#include <algorithm>
#include <variant>

namespace cleave::planner {
namespace {

/// Whether the condition is false wherever the flag is, and cannot fail there.
bool needs_flag(const ir::Expr& condition, ir::VariableId flag) {
  if (condition->op == ir::Op::Variable) return condition->variables[0] == flag;
  if (condition->op != ir::Op::And) return false;
  const ir::Expr& left = condition->operands[0];
  return needs_flag(left, flag) || (!may_fault(left) && needs_flag(condition->operands[1], flag));
}

}  // namespace

bool all_filter_by(const ir::Graph& graph, std::span<const ir::Reader> readers, ir::VariableId flag) {
  return std::ranges::all_of(readers, [&](ir::Reader reader) {
    const auto* const map = std::get_if<ir::Map>(&graph.nodes[reader.node].op);
    if (map == nullptr) return false;
    for (const ir::RowStep& step : map->steps) {
      const auto* const filter = std::get_if<ir::Filter>(&step);
      if (filter != nullptr && needs_flag(filter->condition, flag)) return true;
      if (may_fault(step)) break;
    }
    return false;
  });
}

}  // namespace cleave::planner
