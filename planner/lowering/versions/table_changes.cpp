#include "planner/lowering/versions/table_changes.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstddef>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "planner/lowering/changes/forms.hpp"
#include "planner/lowering/changes/weighted_stage.hpp"
#include "planner/lowering/versions/stage_order.hpp"
#include "planner/lowering/versions/table_uses.hpp"
#include "planner/passes/loops/tables/whole_readers.hpp"

namespace cleave::planner {
namespace {

using plan::Stage;
using plan::StageId;

bool is_match(const Stage& stage) {
  return std::visit(
      []<class Kind>(const Kind&) { return ir::is_one_of<Kind, plan::Join, plan::Lookup, plan::Without>; },
      stage.action);
}

/// Whether a stage is there to leave fewer rows than it takes, so that keeping them may cost less than a replay.
bool reduces_rows(const Stage& stage) {
  if (const auto* compute = std::get_if<plan::Compute>(&stage.action)) return compute->filters;
  return !is_dropped_combiner(stage) &&
         std::visit(
             []<class Kind>(const Kind&) { return ir::is_one_of<Kind, plan::Group, plan::Distinct, plan::Without>; },
             stage.action);
}

/// In a job that skips them. Then it needs all the rows of each round.
bool counts_failing_rows(const Stage& stage) {
  if (const auto* compute = std::get_if<plan::Compute>(&stage.action)) return compute->shown.has_value();
  const auto* const explode = std::get_if<plan::Explode>(&stage.action);
  return explode != nullptr && ir::Explode{.pieces = explode->pieces, .arguments = {}}.traits().may_fail;
}

class ChangeReaders {
 public:
  ChangeReaders(plan::Plan& plan, bool skips_failures)
      : plan_(plan),
        skips_failures_(skips_failures),
        count_(plan.stages.size()),
        holds_(find_holds(plan)),
        readers_(count_) {
    for (StageId id = 0; id < count_; ++id) {
      for (const plan::Port& port : plan.stages[id].inputs) readers_[port.stage].push_back(id);
    }
  }

  void run(const ir::Graph& graph) {
    if (holds_.empty()) return;
    refuse_short_loops(graph);
    // A table that is replayed for one reader costs as much in every round, whatever its other readers do.
    do {
      find_capable();
      choose_forms();
    } while (refuse_replayed());
    std::vector<StageId> order;
    for (StageId id = 0; id < count_; ++id) {
      if (forms_[id].changes) add_changes(id, order);
      if (forms_[id].kept) replace_with_kept_rows(id);
      if (forms_[id].whole) order.push_back(id);
    }
    arrange_stages(plan_, order);
  }

 private:
  struct Forms {
    bool whole = false;    ///< Something takes all its rows.
    bool changes = false;  ///< Something takes their changes.
    bool kept = false;     ///< All its rows are made from their changes.
  };

  void refuse_short_loops(const ir::Graph& graph) {
    for (StageId id = 0; id < count_; ++id) {
      const Stage& stage = plan_.stages[id];
      const auto* const replay = std::get_if<plan::TableRows>(&stage.action);
      if (replay == nullptr || !passes::has_few_rounds(graph, stage.loop, plan_.stages[holds_.at(replay->table)].loop))
        continue;
      refused_.insert(id);
      note_replay(id, stage, "the loop has too few rounds to pay for keeping results");
    }
  }

  void find_capable() {
    lasts_.assign(count_, std::nullopt);
    for (StageId id = 0; id < count_; ++id) {
      const Stage& stage = plan_.stages[id];
      if (const auto* replay = std::get_if<plan::TableRows>(&stage.action)) {
        if (!refused_.contains(id)) lasts_[id] = plan_.stages[holds_.at(replay->table)].loop;
      } else if (!stage.inputs.empty() && can_take_changes(stage)) {
        lasts_[id] = lasts_[stage.inputs[0].stage];
      }
    }
  }

  /// An `assert` shows whole rows. A match is linear in its left side if its right side stands as long as the table.
  [[nodiscard]] bool can_take_changes(const Stage& stage) const {
    const ir::LoopId lasts = lasts_[stage.inputs[0].stage];
    const StageKind kind = kind_of(stage);
    if (!lasts || (kind != StageKind::Linear && kind != StageKind::Keyed)) return false;
    if (skips_failures_ && counts_failing_rows(stage)) return false;
    if (is_match(stage)) return stage.kept_port == 1 && stage.kept_in <= lasts;
    return !std::holds_alternative<plan::Assert>(stage.action) &&
           std::ranges::all_of(stage.inputs, [&](const plan::Port& port) { return lasts_[port.stage] == lasts; });
  }

  /// The changes go as far as the last stage that reduces the rows.
  void choose_forms() {
    forms_.assign(count_, {});
    for (StageId id = count_; id-- > 0;) {
      const Stage& stage = plan_.stages[id];
      Forms& own = forms_[id];
      own.whole = own.whole || readers_[id].empty();
      own.kept = own.whole && lasts_[id] && reduces_rows(stage);
      own.changes = own.changes || own.kept;
      for (const plan::Port& port : stage.inputs) {
        Forms& taken = forms_[port.stage];
        taken.whole = taken.whole || (own.whole && !own.kept) || (own.changes && !lasts_[port.stage]);
        taken.changes = taken.changes || (own.changes && lasts_[port.stage]);
      }
    }
  }

  bool refuse_replayed() {
    const std::size_t known = refused_.size();
    for (StageId id = 0; id < count_; ++id) {
      if (!std::holds_alternative<plan::TableRows>(plan_.stages[id].action) || !forms_[id].whole) continue;
      if (refused_.insert(id).second) blame_reader(id);
    }
    return refused_.size() != known;
  }

  void blame_reader(StageId replay) {
    StageId needs_all = replay;
    while (lasts_[needs_all]) {
      const auto takes_all = [this](StageId reader) { return forms_[reader].whole && !forms_[reader].kept; };
      needs_all = *std::ranges::find_if(readers_[needs_all], takes_all);
    }
    const Stage& stage = plan_.stages[needs_all];
    const bool counts = kind_of(stage) == StageKind::Counted;
    note_replay(replay, stage,
                fmt::format("`{}` {}", stage.title,
                            counts ? "reads the counter" : "takes its rows, and nothing before reduces them"));
  }

  void note_replay(StageId replay, const Stage& cause, std::string why) {
    plan_.choices.push_back(
        {"incremental", cause.span, fmt::format("`{}` is replayed in every round", name_of(replay)), std::move(why)});
  }

  void add_changes(StageId id, std::vector<StageId>& order) {
    Stage stage = plan_.stages[id];
    const StageId made = plan_.stages.size();
    if (is_dropped_combiner(stage)) {
      changes_[id] = taken(stage.inputs[0]);
      return;
    }
    if (const auto* replay = std::get_if<plan::TableRows>(&stage.action)) {
      plan_.choices.push_back(
          {"incremental", stage.span, fmt::format("only the changes of `{}` are read", name_of(id)),
           "the steps that take all its rows reduce them, and keep their results while few change"});
      stage.title = "changes of " + name_of(id);
      stage.action = plan::TableChanges{replay->table};
      changes_[id] = add_weight(stage, made, stage.fields.size());
    } else if (is_match(stage)) {
      const ChangeStream left = taken(stage.inputs[0]);
      const ir::Blocking blocking = stage.inputs[0].blocking;
      stage.inputs[0] = left.port(plan_);
      stage.inputs[0].blocking = blocking;
      stage.inputs[0].names.back().clear();
      changes_[id] = add_weight(stage, made, left.columns.size());
    } else {
      std::vector<ChangeStream> inputs;
      inputs.reserve(stage.inputs.size());
      for (const plan::Port& port : stage.inputs) inputs.push_back(taken(port));
      changes_[id] = put_on_changes(plan_, stage, made, inputs);
    }
    if (!std::holds_alternative<plan::TableChanges>(stage.action)) stage.title += ", by changes";
    if (!stage.kept_port) stage.kept_in = lasts_[id];
    order.push_back(append_unordered(plan_, std::move(stage)));
  }

  [[nodiscard]] ChangeStream taken(const plan::Port& port) const {
    const ChangeStream& stream = changes_.at(port.stage);
    return emits_accumulators(plan_.stages, port.stage) ? stream : stream.chosen_by(port);
  }

  void replace_with_kept_rows(StageId id) {
    Stage& stage = plan_.stages[id];
    stage.action = plan::ToWhole{};
    stage.inputs = {changes_.at(id).port(plan_)};
    stage.title = "keep the rows, and emit them all";
    stage.kept_in = lasts_[id];
    stage.kept_port.reset();
  }

  [[nodiscard]] const std::string& name_of(StageId replay) const {
    return plan_.stages[holds_.at(std::get<plan::TableRows>(plan_.stages[replay].action).table)].stream;
  }

  plan::Plan& plan_;
  bool skips_failures_;
  const std::size_t count_;  ///< The stages that the plan had.
  const std::map<std::size_t, StageId> holds_;
  std::vector<std::vector<StageId>> readers_;
  std::set<StageId> refused_;
  /// For each stage that can work on the changes of a table, the loop that holds the table.
  std::vector<ir::LoopId> lasts_;
  std::vector<Forms> forms_;
  std::map<StageId, ChangeStream> changes_;
};

}  // namespace

void read_table_changes(plan::Plan& plan, const ir::Graph& graph) {
  ChangeReaders(plan, graph.failing_rows != ir::FailingRows::Stop).run(graph);
}

}  // namespace cleave::planner
