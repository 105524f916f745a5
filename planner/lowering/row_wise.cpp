// The stages that run generated code.

#include <fmt/format.h>

#include <algorithm>
#include <ranges>
#include <utility>

#include "planner/ir/watermarks.hpp"
#include "planner/lowering/expiries.hpp"
#include "planner/lowering/lowering.hpp"
#include "planner/passes/loops/tables/whole_readers.hpp"
#include "planner/passes/passes.hpp"
#include "planner/passes/relational/failing_rows.hpp"

namespace cleave::planner {

using namespace ir;

namespace {

/// How the watermarks of the columns that a run of nodes emits follow from those that it takes.
std::vector<Derived> derived_through(const std::vector<const Node*>& run) {
  std::vector<Derived> derived;
  for (const VariableId column : run.back()->columns) derived.push_back({column, column});
  for (const Node* part : run | std::views::reverse) {
    const Traits traits = released_traits(*part);
    for (const Derived& later : std::exchange(derived, {})) {
      for (WatermarkSource& source : watermark_sources(traits, later.from)) {
        source.steps.insert(source.steps.end(), later.steps.begin(), later.steps.end());
        derived.push_back({source.column, later.to, std::move(source.steps)});
      }
    }
  }
  return derived;
}

}  // namespace

void Lowering::find_fused() {
  fused_.resize(graph_.nodes.size());
  std::vector<std::size_t> run_weights(graph_.nodes.size());
  for (NodeId id = 0; id < graph_.nodes.size(); ++id) {
    const auto* map = std::get_if<Map>(&graph_.nodes[id].op);
    if (map == nullptr) continue;
    const NodeId input = graph_.nodes[id].inputs[0];
    const Operator& before = graph_.nodes[input].op;
    const std::size_t weight = passes::weight_of(*map);
    const auto* const scan = std::get_if<Scan>(&before);
    // Only a row that enters a stage can be listed.
    const bool lists_rows = graph_.failing_rows == FailingRows::List && passes::may_skip(graph_, graph_.nodes[id]);
    fused_[input] = (std::holds_alternative<Map>(before) || (scan != nullptr && !scan->emits_expiries())) &&
                    !map->stands_apart && !lists_rows && readers_[input].size() == 1 &&
                    run_weights[input] + weight <= passes::heaviest_run;
    run_weights[id] = weight + (fused_[input] ? run_weights[input] : 0);
  }
}

/// Adds the stage of a range or a loop, after the stages that compute its bounds as one row on every shard.
Stream Lowering::add_bounded(plan::Action action, const Expr& begin, const Expr& end, const Columns& emitted,
                             std::string title) {
  const Columns bounds{graph_.add({"begin", begin->type}), graph_.add({"end", end->type})};
  const Traits none{.order = RowOrder::Made};
  Stream unit = add(plan::Unit{}, {}, {}, "start", none);
  unit.route = Route::Replicate;
  routines_.push_back({.steps = {Define{{bounds[0]}, begin}, Define{{bounds[1]}, end}}, .outputs = bounds});
  Stream row = add(plan::Compute{}, {read(unit, {})}, bounds, "compute the bounds", none);
  row.route = Route::Replicate;
  plan_.stages[unit.stage].positioned = plan_.stages[row.stage].positioned = false;
  return add(std::move(action), {read(row, bounds)}, emitted, std::move(title), none);
}

Stream Lowering::lower(const Range& range) {
  plan::Range action;
  if (node().route == Route::Blocks && positioned_[id_]) {
    action.block_bits = range_block_bits(plan_, node().location, traits_.cardinality.times);
  }
  return add_bounded(action, range.begin, range.end, {range.value}, "range " + graph_[range.value].name);
}

Stream Lowering::lower(const Map&) { return fused_[id_] ? Stream{} : lower_run(); }
Stream Lowering::lower(const Scan&) { return fused_[id_] ? Stream{} : lower_run(); }

/// Lowers the run of fused row-wise nodes that ends at the current node. Only the first of them can be a Scan.
Stream Lowering::lower_run() {
  std::vector<const Node*> run{&node()};
  while (std::holds_alternative<Map>(run.back()->op) && fused_[run.back()->inputs[0]]) {
    run.push_back(&graph_.nodes[run.back()->inputs[0]]);
  }
  std::ranges::reverse(run);
  const Scan* const scan = std::get_if<Scan>(&run.front()->op);
  codegen::Routine routine;
  Traits traits = released_traits(*run.front());
  traits.ports[0].watermarks = Watermarks::OnlyDerived;
  traits.ports[0].derived = derived_through(run);
  VariableSet used;
  if (scan != nullptr) {
    routine = {scan->keys, scan->states, scan->steps.size(), {scan->steps.begin(), scan->steps.end()}};
  }
  for (const Node* part : run) {
    const PortTraits own = traits_of(part->op).ports[0];
    used.insert(own.key.begin(), own.key.end());
    used.insert(own.reads.begin(), own.reads.end());
    if (const auto* map = std::get_if<Map>(&part->op)) {
      routine.steps.insert(routine.steps.end(), map->steps.begin(), map->steps.end());
    }
  }

  // A copy of an input column is that column, so a run that only renames needs no stage.
  const Stream& source = streams_[run.front()->inputs[0]];
  Stream aliased = source;
  plan::Compute compute{.scans = scan != nullptr, .keys = routine.inputs.size()};
  compute.reads_counter = passes::reads_changing_counter(graph_, routine.steps, node().loop);
  bool computes = compute.scans;
  for (const RowStep& step : routine.steps) {
    const auto* define = std::get_if<Define>(&step);
    const auto copy = define != nullptr ? as_copy(graph_, *define) : std::nullopt;
    if (copy && aliased.indices.contains(copy->from)) {
      aliased.indices[copy->to] = aliased.indices[copy->from];
    } else {
      computes = true;
      compute.filters |= define == nullptr;
    }
  }
  if (!computes) return aliased;

  used.insert(node().columns.begin(), node().columns.end());
  Columns needed = graph_.nodes[run.front()->inputs[0]].columns;
  std::erase_if(needed, [&](VariableId column) { return !used.contains(column); });
  routine.inputs = including(std::move(routine.inputs), needed);
  if (std::ranges::any_of(run, [&](const Node* part) { return passes::may_skip(graph_, *part); })) {
    compute.shown = indices_in(routine.inputs, scan != nullptr ? scan->shown : std::get<Map>(run.front()->op).shown);
  }
  Rows inputs = read(source, routine.inputs);
  std::map<std::size_t, std::size_t> input_of_index;
  for (std::size_t at = 0; at < inputs.port.columns.size(); ++at) input_of_index.emplace(inputs.port.columns[at], at);
  const Until* const until = scan != nullptr && scan->until ? &*scan->until : nullptr;
  const Columns last =
      until != nullptr && until->expiries ? Columns{until->expiries->time, until->expiries->flag} : Columns{};
  Columns passed;
  for (const VariableId column : node().columns) {
    if (std::ranges::count(last, column) != 0) continue;
    const auto alias = aliased.indices.find(column);
    (alias == aliased.indices.end() ? routine.outputs : passed).push_back(column);
    if (alias == aliased.indices.end()) continue;
    compute.passed.push_back(input_of_index.at(alias->second));
  }
  std::string title = title_of_run(scan, routine.outputs, compute.filters);
  const Columns emitted = passed + routine.outputs + last;
  if (until != nullptr) compute.deadlines = lower_deadlines(*until, routine);
  if (compute.deadlines && compute.deadlines->only_expiries) title += "; emit only the expiries";
  Stream stream = add(std::move(compute), {std::move(inputs)}, emitted, std::move(title), traits);
  plan_.stages.back().span = run.front()->span;
  if (scan != nullptr) plan_.stages.back().stream = run.front()->owner;
  routines_.push_back(std::move(routine));
  return stream;
}

/// Has the routine of a scan go by its deadlines. One that emits expiries is the current node.
plan::Deadlines Lowering::lower_deadlines(const Until& until, codegen::Routine& routine) const {
  routine.clock = until.time;
  const std::size_t time = indices_in(routine.inputs, {until.time})[0];
  if (!until.expiries) return {time};
  routine.outputs.push_back(routine.states.back().next);
  return {time, true, all_filter_by(graph_, readers_[id_], until.expiries->flag), until.expiries->offset};
}

std::string Lowering::title_of_run(const Scan* scan, const Columns& made, bool filters) const {
  std::vector<std::string> parts;
  if (scan != nullptr) parts.push_back(scan->keys.empty() ? "scan" : "scan by " + names(graph_, scan->keys));
  if (scan != nullptr && scan->until) parts.back() += ", with deadlines on " + graph_[scan->until->time].name;
  if (!made.empty() || (scan == nullptr && !filters)) parts.push_back("compute " + names(graph_, made));
  if (filters) parts.emplace_back("filter");
  return fmt::format("{}", fmt::join(parts, "; "));
}

}  // namespace cleave::planner
