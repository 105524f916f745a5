#include "planner/lowering/doubts.hpp"

#include <algorithm>
#include <cstdint>
#include <variant>

#include "planner/ir/table_of.hpp"
#include "planner/passes/estimates/estimates.hpp"
#include "planner/passes/joins/stakes.hpp"

namespace cleave::planner {

void set_join_doubts(plan::Plan& plan, const ir::Graph& graph, const passes::Statistics& statistics, bool may_swap) {
  constexpr double tolerated_error = 4;
  if (may_swap && !passes::has_joins_worth_planning(graph, statistics)) return;
  const passes::Estimates estimates(graph, statistics);
  // Each Join became one stage, in the same order.
  auto stage = plan.stages.begin();
  for (ir::NodeId id = 0; id < graph.nodes.size(); ++id) {
    const ir::Node& node = graph.nodes[id];
    if (!std::holds_alternative<ir::Join>(node.op) || ir::table_of(graph, node.inputs[1])) continue;
    stage = std::find_if(stage, plan.stages.end(),
                         [](const plan::Stage& one) { return std::holds_alternative<plan::Join>(one.action); });
    ensure(stage != plan.stages.end(), "each join has a stage");
    std::uint64_t& doubt_rows = std::get<plan::Join>((stage++)->action).doubt_rows;
    if (!may_swap) {
      doubt_rows = UINT64_MAX;
    } else if (!node.loop && !node.live && estimates.is_known(id)) {
      const double fewer = std::min(estimates.rows(node.inputs[0]), estimates.rows(node.inputs[1]));
      doubt_rows = static_cast<std::uint64_t>(tolerated_error * fewer);
    }
  }
}

}  // namespace cleave::planner
