#include "planner/lowering/changes/differentiate.hpp"

#include <cstddef>
#include <map>
#include <numeric>
#include <optional>
#include <utility>
#include <variant>

#include "planner/lowering/changes/forms.hpp"
#include "planner/lowering/changes/weighted_stage.hpp"

namespace cleave::planner {
namespace {

using plan::Stage;
using plan::StageId;

/// Makes the stages of the second body as its sinks ask for them, each as changes or as whole rows.
class Differentiator {
 public:
  Differentiator(plan::Plan& plan, const std::vector<StageId>& body)
      : plan_(plan), first_(plan.stages), by_changes_(find_differentiable(plan, body)), loop_(plan.loops.size() - 1) {}

  void add_sink(StageId id) {
    Stage sink = first_[id];
    plan::Port& port = sink.inputs[0];
    auto* const next = std::get_if<plan::Next>(&sink.action);
    if (next != nullptr && (next->slot || by_changes_[port.stage])) {
      next->weighted = true;
      ChangeStream stream = taken(port);
      if (!next->slot) stream.columns.clear();
      port = stream.port(plan_);
    } else {
      port.stage = whole(port.stage, next == nullptr);
      if (next == nullptr) sink.action = plan::EmitThrough{id};
    }
    sink.positioned = false;
    append(std::move(sink));
  }

 private:
  [[nodiscard]] StageId next_id() const { return plan_.stages.size(); }

  StageId append(Stage stage, std::optional<StageId> origin = {}) {
    stage.loop = stage.kept_in = loop_;
    stage.origin = origin.value_or(next_id());
    stage.title += ", by changes";
    plan_.stages.push_back(std::move(stage));
    return next_id() - 1;
  }

  /// Appends a stage that emits its fields and then a weight.
  ChangeStream append_weighted(Stage stage) {
    ChangeStream stream = add_weight(stage, next_id(), stage.fields.size());
    append(std::move(stage));
    return stream;
  }

  /// A stage with the fields and the place of one in the first body.
  [[nodiscard]] Stage in_place_of(StageId id, plan::Action action, std::vector<plan::Port> inputs = {}) const {
    Stage stage = first_[id];
    stage.action = std::move(action);
    stage.inputs = std::move(inputs);
    for (plan::Port& port : stage.inputs) port.blocking = ir::Blocking::Yes;
    stage.positioned = stage.interleaves = false;
    stage.kept_port.reset();
    return stage;
  }

  [[nodiscard]] const plan::Pin* as_pin(StageId id) const { return std::get_if<plan::Pin>(&first_[id].action); }

  Stage play(plan::PlayBuffer action) {
    if (auto* pin = std::get_if<plan::Pin>(&plan_.stages[action.stage].action)) pin->replayed = true;
    return in_place_of(action.stage, action);
  }

  /// The stage that has all the rows of this one in every round. A failure is reported by a whole round, so rows keep
  /// their positions only where results depend on them.
  StageId whole(StageId id, bool in_order) {
    const StageKind kind = kind_of(first_[id]);
    const bool is_row_wise = kind == StageKind::Linear || kind == StageKind::Counted;
    in_order = first_[id].positioned && (in_order || !(is_row_wise || by_changes_[id]));
    if (const auto known = wholes_.find({id, in_order}); known != wholes_.end()) return known->second;
    return wholes_[{id, in_order}] = make_whole(id, in_order, is_row_wise);
  }

  StageId make_whole(StageId id, bool in_order, bool is_row_wise) {
    if (by_changes_[id] && !in_order) return append(in_place_of(id, plan::ToWhole{}, {changes(id).port(plan_)}));
    const plan::Pin* const pin = as_pin(id);
    Stage copy = pin != nullptr ? play({id, pin->once}) : first_[id];
    copy.positioned = in_order;
    if (auto* exchange = std::get_if<plan::Exchange>(&copy.action)) exchange->extends_positions &= in_order;
    for (plan::Port& port : copy.inputs) port.stage = whole(port.stage, in_order || !is_row_wise);
    if (copy.origin == id || !in_order) return append(std::move(copy));
    const StageId origin = pin != nullptr ? copy.origin : plan_.stages[copy.inputs[0].stage].origin;
    return append(std::move(copy), origin);
  }

  ChangeStream changes(StageId id) {
    if (const auto known = changes_.find(id); known != changes_.end()) return known->second;
    return changes_[id] = make_changes(id);
  }

  ChangeStream make_changes(StageId id) {
    Stage stage = first_[id];
    if (kind_of(stage) == StageKind::Source) return append_weighted(play({id, as_pin(id) != nullptr, true}));
    if (!by_changes_[id]) {
      plan::Port all{whole(id, false), std::vector<std::size_t>(stage.fields.size())};
      std::iota(all.columns.begin(), all.columns.end(), 0);
      for (const ir::Field& field : stage.fields) all.names.push_back(field.name);
      return append_weighted(in_place_of(id, plan::ToChanges{}, {std::move(all)}));
    }
    std::vector<ChangeStream> inputs;
    inputs.reserve(stage.inputs.size());
    for (const plan::Port& port : stage.inputs) inputs.push_back(taken(port));
    if (is_dropped_combiner(stage)) return inputs[0];
    ChangeStream stream = put_on_changes(plan_, stage, next_id(), inputs);
    if (auto* match = std::get_if<plan::MatchChanges>(&stage.action)) {
      match->left_fixed = as_pin(first_[id].inputs[0].stage) != nullptr;
      match->right_fixed = as_pin(first_[id].inputs[1].stage) != nullptr;
    }
    append(std::move(stage));
    return stream;
  }

  /// The changes of what a port of the first body takes; in place of accumulators, of the rows that they are made from.
  ChangeStream taken(const plan::Port& port) {
    return emits_accumulators(first_, port.stage) ? changes(port.stage) : changes(port.stage).chosen_by(port);
  }

  plan::Plan& plan_;
  const std::vector<Stage> first_;  ///< The plan's stages, before those of this body.
  const std::vector<bool> by_changes_;
  const std::size_t loop_;
  std::map<StageId, ChangeStream> changes_;
  std::map<std::pair<StageId, bool>, StageId> wholes_;
};

}  // namespace

void differentiate(plan::Plan& plan, const plan::ChangeBody& changes, const std::vector<StageId>& body) {
  plan.loops.push_back({.span = plan.loops[changes.of].span, .changes = changes});
  Differentiator differentiator(plan, body);
  for (const StageId id : body) {
    if (kind_of(plan.stages[id]) == StageKind::Sink) differentiator.add_sink(id);
  }
}

}  // namespace cleave::planner
