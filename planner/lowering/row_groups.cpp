#include "planner/lowering/row_groups.hpp"

#include <numeric>
#include <utility>

namespace cleave::planner {

/// Nothing reads a Write stage, so the count can take its place, and no other stage gets a new number.
void deal_row_groups(plan::Plan& plan, const std::set<std::string>& outputs) {
  for (plan::StageId id = 0, end = plan.stages.size(); id < end; ++id) {
    plan::Stage& count = plan.stages[id];
    const auto* const action = std::get_if<plan::Write>(&count.action);
    if (action == nullptr || !count.positioned || !outputs.contains(plan.outputs[action->output].name)) continue;
    if (!plan.recoverable && plan.locations[count.location].shards == 1) continue;
    plan::Stage write = count;

    plan::Port& rows = count.inputs[0];
    rows.columns.resize(plan.outputs[action->output].fields.size());
    rows.names.resize(rows.columns.size());
    count.action = plan::RunningCount{.weighs = true};
    count.fields = plan.fields(rows);
    count.origin = write.origin = id;
    count.title = "find the row groups";

    plan::Stage exchange = count;
    exchange.action =
        plan::Exchange{.route = plan::Route::Blocks, .why = "each shard encodes whole row groups", .orders = true};
    exchange.inputs = {{.stage = id, .columns = rows.columns, .names = rows.names}};
    std::iota(exchange.inputs[0].columns.begin(), exchange.inputs[0].columns.end(), 0);
    exchange.title = "exchange";
    exchange.note = write.note = "sharded by row group";

    write.inputs = exchange.inputs;
    write.inputs[0].stage = plan.stages.size();
    write.inputs[0].route = plan::Route::Blocks;
    write.fields.clear();
    plan.stages.push_back(std::move(exchange));
    plan.stages.push_back(std::move(write));
  }
}

}  // namespace cleave::planner
