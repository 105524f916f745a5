#include "runtime/worker/topology.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include "planner/plan/in_step.hpp"

namespace cleave::worker {
namespace {

bool waits_for_right(const plan::Stage& stage) {
  return stage.inputs.size() == 2 && stage.inputs[1].blocking == ir::Blocking::Yes;
}

/// Whether it takes all of its second input before any of the first.
bool takes_right_first(const plan::Stage& stage) { return waits_for_right(stage) && !plan::takes_sides_in_step(stage); }

/// Whether a stage takes all of its first input before it emits anything, so that no back-pressure passes through it.
bool waits_for_the_end(const plan::Stage& stage) {
  return !stage.inputs.empty() && stage.inputs[0].blocking == ir::Blocking::Yes && !stage.inputs[0].released_by;
}

bool is_sieve(const plan::Stage& stage) { return std::holds_alternative<plan::Sieve>(stage.action); }

/// Such a join is meant to hold all of its right input, but may change its mind.
bool builds_on_right(const plan::Stage& stage) {
  return std::holds_alternative<plan::Join>(stage.action) && stage.inputs[1].blocking != ir::Blocking::No &&
         !stage.loop && !plan::takes_sides_in_step(stage);
}

/// Such a stage takes no rows until its table is ready, which may need another reader of those rows to end.
bool awaits_version(const plan::Stage& stage) {
  return std::holds_alternative<plan::TableEdit>(stage.action) ||
         std::holds_alternative<plan::TableFetch>(stage.action);
}

}  // namespace

Topology::Topology(const plan::Plan& plan) : plan_(plan), readers_(plan.stages.size()) {
  for (const plan::Stage& stage : plan.stages) {
    for (const plan::Port& port : stage.inputs) ++readers_[port.stage];
  }
  for (plan::StageId id = 0; id < plan.stages.size(); ++id) {
    const plan::Stage& stage = plan.stages[id];
    // Holding back what a loop emits would hold back all else that comes out of the loop.
    bool can = readers_[id] == 1 && !std::holds_alternative<plan::Emit>(stage.action);
    for (std::size_t port = 0; port < stage.inputs.size(); ++port) {
      if (passes_back_pressure(id, port)) can = can && can_hold_back_[stage.inputs[port].stage];
    }
    can_hold_back_.push_back(can);
    if (!is_sieve(stage)) continue;
    Stages stalled = upstream_of(stage.inputs[0].stage, true);
    if (!depends_on(right_input(id), stalled)) stalled_by_.emplace(id, std::move(stalled));
  }
}

/// A stage and those that feed it; or only those that stall when it does.
Topology::Stages Topology::upstream_of(plan::StageId id, bool by_back_pressure) const {
  Stages found(plan_.stages.size());
  found[id] = true;
  for (plan::StageId at = id + 1; at-- > 0;) {
    const plan::Stage& stage = plan_.stages[at];
    for (std::size_t port = 0; found[at] && port < stage.inputs.size(); ++port) {
      if (!by_back_pressure || passes_back_pressure(at, port)) found[stage.inputs[port].stage] = true;
    }
  }
  return found;
}

/// Whether a stage needs one of the stalled ones in order to end, also by way of a sieve that stalls what it needs.
bool Topology::depends_on(plan::StageId id, const Stages& stalled) const {
  std::set<plan::StageId> met;
  for (std::vector<plan::StageId> awaited{id}; !awaited.empty();) {
    const Stages needed = upstream_of(awaited.back(), false);
    awaited.pop_back();
    const auto needs_any = [&](const Stages& stages) {
      return !std::ranges::equal(needed, stages, [](bool one, bool other) { return !(one && other); });
    };
    if (needs_any(stalled)) return true;
    for (const auto& [sieve, stages] : stalled_by_) {
      if (needs_any(stages) && met.insert(sieve).second) awaited.push_back(right_input(sieve));
    }
  }
  return false;
}

bool Topology::piles_up(plan::StageId id, std::size_t port) const {
  const plan::Stage& stage = plan_.stages[id];
  if (std::holds_alternative<plan::SpanRows>(stage.action)) return !can_hold_back(stage.inputs[0].stage);
  if (stage.inputs.size() != 2 || can_hold_back(stage.inputs[port].stage)) return false;
  return port == 0 ? !is_sieve(stage) : builds_on_right(stage) || awaits_version(stage);
}

/// Whether a port is held back when the stage's own rows are.
bool Topology::passes_back_pressure(plan::StageId id, std::size_t port) const {
  const plan::Stage& stage = plan_.stages[id];
  return !waits_for_the_end(stage) && (port == 0 || !(takes_right_first(stage) || piles_up(id, port)));
}

std::optional<Topology::Field> Topology::sifted_field(plan::StageId id) const {
  // The key is the first column that a sieve takes, and it emits the others.
  for (std::size_t column = 0; sieve_waits(id); ++column) {
    const plan::Port& port = plan_.stages[id].inputs[0];
    column = port.columns[column];
    id = port.stage;
    if (readers_[id] != 1) break;
    if (std::holds_alternative<plan::Read>(plan_.stages[id].action)) return Field{id, column};
  }
  return std::nullopt;
}

std::vector<bool> Topology::waiting_for(plan::StageId id, bool from_right) const {
  std::vector<bool> downstream(plan_.stages.size());
  std::vector<bool> waiting(plan_.stages.size());
  downstream[id] = true;
  waiting[id] = from_right;
  // A loop over spans has no round if its stream fails, however many a watermark has let it run by then.
  std::set<ir::LoopId> without_rounds;
  for (plan::StageId later = id + 1; later < plan_.stages.size(); ++later) {
    const plan::Stage& stage = plan_.stages[later];
    const bool takes_spans = std::holds_alternative<plan::SpanRows>(stage.action) && stage.inputs[0].released_by;
    if (takes_spans && downstream[stage.inputs[0].stage]) without_rounds.insert(stage.loop);
    if (without_rounds.contains(stage.loop)) {
      downstream[later] = waiting[later] = true;
      if (const auto* inner = std::get_if<plan::Loop>(&stage.action)) without_rounds.insert(inner->loop);
    }
    // A sieve whose keys fail passes all its rows, and a commit goes ahead when a reader that it awaits has failed.
    const bool heeds_one = is_sieve(stage) || std::holds_alternative<plan::TableCommit>(stage.action);
    for (std::size_t port = 0; port < (heeds_one ? 1 : stage.inputs.size()); ++port) {
      const plan::StageId input = stage.inputs[port].stage;
      if (downstream[input]) downstream[later] = true;
      if (waiting[input] || (downstream[input] && port == 1 && waits_for_right(stage))) waiting[later] = true;
    }
  }
  return waiting;
}

}  // namespace cleave::worker
