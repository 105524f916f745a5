// The stages by which rows enter a loop, and the one that runs its rounds.

#include <fmt/format.h>

#include <span>

#include "planner/ir/table_of.hpp"
#include "planner/lowering/driven_matches.hpp"
#include "planner/lowering/lowering.hpp"
#include "planner/passes/loops/pinning.hpp"
#include "planner/passes/sharding/clustering.hpp"

namespace cleave::planner {

using namespace ir;

/// Adds a Loop stage at every location. Every worker then votes at the end of each round, so none needs a list of
/// voters.
void Lowering::start_loop(std::size_t index) {
  const Loop& loop = graph_.loops[index];
  for (std::size_t location = 0; location < plan_.locations.size(); ++location) {
    if (plan_.locations[location].shards == 0) continue;
    const std::size_t first = plan_.stages.size();
    add_bounded(plan::Loop{index}, loop.begin, loop.end, {}, "loop");
    for (plan::Stage& stage : std::span(plan_.stages).subspan(first)) {
      stage.location = location;
      stage.span = loop.span;
      stage.loop = loop.parent;
      stage.kept_in.reset();
      stage.note.clear();
    }
  }
}

Stream Lowering::lower(const Carry& carry) {
  if (started_loops_.insert(*node().loop).second) start_loop(*node().loop);
  Rows rows = read(input(), carry.from);
  set_route(rows.port, node().route, node().route_key, node().route_grid, carry.to);
  if (const std::optional<Table>& table = carry.table) {
    return add(plan::Hold{carry.slot, table->id, table->keys, table->settles}, {std::move(rows)}, carry.to,
               fmt::format("hold {} by {}", node().name, names(graph_, key_of_table(carry))));
  }
  const std::string title = table_of(graph_, id_) ? "take the table over as " : "carry ";
  return add(plan::Carry{carry.slot}, {std::move(rows)}, carry.to, title + node().name);
}

Stream Lowering::lower(const Pin& pin) {
  const LoopId kept_in = passes::outermost_entered(graph_, graph_.nodes[node().inputs[0]].loop, node().loop);
  if (table_of(graph_, id_)) {
    // A version keeps the table's fields, by which its readers name their columns.
    const Stream version = add(plan::Pin{}, {read(input(), {})}, {}, "read in place " + node().name);
    plan_.stages.back().fields = plan_.stages[input().stage].fields;
    plan_.stages.back().kept_in = kept_in;
    return {version.stage, input().indices};
  }
  const std::string title = fmt::format("{} {}", pin_verb(pin.once), node().name);
  const auto clustering = pin_ ? passes::find_clustering(graph_, lineage_, readers_, id_) : passes::Clustering();
  scattered_.insert(clustering.path.begin(), clustering.path.end());
  Stream stream = add(plan::Pin{pin.once, indices_in(node().columns, clustering.key)}, {read(input(), node().columns)},
                      node().columns, title);
  plan_.stages.back().kept_in = kept_in;
  return stream;
}

/// If the stage just added reads a Pin that emits only once, it must keep those rows for as long as the Pin would have.
void Lowering::note_kept_port() {
  plan::Stage& stage = plan_.stages.back();
  for (std::size_t port = 0; port < stage.inputs.size(); ++port) {
    const plan::Stage& source = plan_.stages[stage.inputs[port].stage];
    if (const auto* pin = std::get_if<plan::Pin>(&source.action); pin != nullptr && pin->once) {
      stage.kept_port = port;
      stage.kept_in = source.kept_in;
    }
  }
}

}  // namespace cleave::planner
