#include "runtime/checkpoint/upgrade/side_tables.hpp"

#include <algorithm>
#include <numeric>
#include <variant>

namespace cleave::checkpoint::upgrade {

SideTables::SideTables(const plan::Plan& plan, const std::vector<bool>& reads_files) : of_stage(plan.stages.size()) {
  const std::size_t count = plan.stages.size();
  std::vector<bool> is_fixed(count);
  std::vector<plan::StageId> leaders(count);
  std::iota(leaders.begin(), leaders.end(), 0);
  const auto leader_of = [&](plan::StageId id) {
    while (leaders[id] != id) id = leaders[id] = leaders[leaders[id]];
    return id;
  };
  for (plan::StageId id = 0; id < count; ++id) {
    const plan::Stage& stage = plan.stages[id];
    const bool may_be_fixed =
        std::visit(ir::Overloaded{[&](const plan::Read& read) -> bool { return reads_files.at(read.input); },
                                  []<class Action>(const Action&) {
                                    return !ir::is_one_of<Action, plan::Write, plan::Carry, plan::Hold, plan::SpanRows,
                                                          plan::Emit, plan::Next, plan::PlayBuffer>;
                                  }},
                   stage.action);
    is_fixed[id] = may_be_fixed && std::ranges::all_of(stage.inputs, [&](const plan::Port& port) -> bool {
                     return is_fixed.at(port.stage);
                   });
    if (!is_fixed[id]) continue;
    for (const plan::Port& port : stage.inputs) leaders[leader_of(port.stage)] = leader_of(id);
  }
  for (plan::StageId id = 0; id < count; ++id) {
    if (!is_fixed[id]) continue;
    std::optional<std::size_t>& table = of_stage[leader_of(id)];
    if (!table) {
      table = all.size();
      all.emplace_back();
    }
    of_stage[id] = table;
    if (const auto* read = std::get_if<plan::Read>(&plan.stages[id].action)) all[*table].inputs.push_back(read->input);
  }
  for (plan::StageId id = 0; id < count; ++id) {
    const std::vector<plan::Port>& ports = plan.stages[id].inputs;
    for (std::size_t port = 0; !is_fixed[id] && port < ports.size(); ++port) {
      if (const std::optional<std::size_t> table = of_stage[ports[port].stage]) all[*table].exits.push_back({id, port});
    }
  }
}

}  // namespace cleave::checkpoint::upgrade
