// Operators that do part of their work before the exchange that feeds them.

#include <algorithm>
#include <numeric>

#include "planner/lowering/lowering.hpp"

namespace cleave::planner {

using namespace ir;

/// The combined exchange that feeds the current node, or null.
const Exchange* Lowering::combined_exchange() const {
  const auto* exchange = std::get_if<Exchange>(&graph_.nodes[node().inputs[0]].op);
  return exchange != nullptr && exchange->combined ? exchange : nullptr;
}

/// With one shard a combiner only repeats its reader's work, so it is left out.
bool Lowering::runs_combiner() const { return combined_exchange() != nullptr && is_sharded(); }

/// A combiner never waits for the end, and passes on the watermarks that its reader waits for.
Rows Lowering::add_combiner(plan::Action combiner, const Rows& rows, const Columns& emitted, bool positioned) {
  Traits traits = traits_;
  traits.ports[0].blocking = Blocking::No;
  traits.ports[0].watermarks = Watermarks::Forwarded;
  traits.ports[0].derived.clear();
  const Stream stream = add(std::move(combiner), {rows}, emitted, title() + ", each shard's part", traits);
  plan_.stages.back().positioned = positioned;
  plan_.stages.back().note = graph_.nodes[graph_.nodes[node().inputs[0]].inputs[0]].note;
  return read(stream, emitted);
}

Rows Lowering::add_combined_exchange(const Rows& rows, bool positioned) {
  const Exchange& exchange = *combined_exchange();
  const plan::StageId id = plan_.stages.size();
  plan::Port moved{id, {}, rows.port.names, exchange.route, indices_in(rows.columns, exchange.key)};
  moved.grid = exchange.grid;
  moved.watermarks = rows.port.watermarks;
  for (std::size_t column = 0; column < rows.port.columns.size(); ++column) moved.columns.push_back(column);
  plan::Stage stage{
      .action =
          plan::Exchange{
              .route = exchange.route, .key = moved.key, .combined = true, .why = exchange.why, .grid = exchange.grid},
      .inputs = {rows.port},
      .fields = plan_.fields(rows.port),
      .positioned = positioned,
      .location = node().location,
      .span = node().span,
      .origin = positioned ? plan_.stages[rows.port.stage].origin : id,
      .title = "exchange",
      .note = node().note,
      .loop = node().loop};
  for (const std::size_t column : moved.watermarks) stage.watermarks.push_back({column, {{0, column}}});
  plan_.stages.push_back(std::move(stage));
  return {std::move(moved), rows.columns};
}

/// The combiner and the exchange of an operator whose combiner only drops rows.
Rows Lowering::thin_out(plan::Action combiner, Rows rows) {
  const bool positioned = plan_.stages[input().stage].positioned && traits_.order == RowOrder::Kept;
  if (runs_combiner()) rows = add_combiner(std::move(combiner), rows, rows.columns, positioned);
  return add_combined_exchange(rows, positioned);
}

/// Whether a combiner may pass its rows on as they came. They lose their positions. Rows that are keys alone go as
/// groups of one.
bool Lowering::may_pass_rows(const plan::Group& group) const {
  const auto is_plain = [](const plan::Aggregate& aggregate) {
    return !needs_order(aggregate.reducer) && std::ranges::none_of(aggregate.argument_types, &Type::is_array);
  };
  const auto reads_only_keys = [&](const plan::Aggregate& aggregate) {
    return std::ranges::all_of(aggregate.arguments, [&](std::size_t column) { return column < group.keys; });
  };
  return std::holds_alternative<Group>(node().op) && group.keys != 0 &&
         !std::ranges::all_of(group.aggregates, reads_only_keys) && std::ranges::all_of(group.aggregates, is_plain);
}

/// Whether the current node is a window without keys whose blocks of windows are dealt out to the shards.
bool Lowering::deals_windows() const {
  const auto* const window = std::get_if<Window>(&node().op);
  return window != nullptr && window->group.keys.empty() && runs_combiner() &&
         combined_exchange()->route == Route::Hash;
}

/// The combiner, which was added last, makes each pane's block. That is hashed, and leads the rows that this gives.
Rows Lowering::route_by_block(Rows panes) {
  const Field block{"block of windows", {Scalar::I64}};
  const std::size_t last = panes.port.columns.size();
  panes.port.columns.push_back(last);
  // A plan says that the exchange is by time, as it does on one shard.
  plan_.stages.back().fields.push_back({panes.port.names[0], block.type});
  Rows moved = add_combined_exchange(panes, false);
  std::get<plan::Exchange>(plan_.stages.back().action).key = {last};
  std::ranges::rotate(moved.port.columns, moved.port.columns.end() - 1);
  moved.port.names.insert(moved.port.names.begin(), block.name);
  moved.port.key = {0};
  for (std::size_t& column : moved.port.watermarks) ++column;
  moved.columns.insert(moved.columns.begin(), graph_.add({block.name, block.type}));
  return moved;
}

/// `make` wraps each phase of the aggregation as the action of a stage.
Stream Lowering::lower_aggregation(const Columns& keys, const std::vector<Aggregate>& aggregates,
                                   const std::function<plan::Action(const plan::Group&)>& make) {
  const Columns columns = including(keys, arguments_of(aggregates));
  plan::Group group{keys.size(), plan::aggregates_for(aggregates, graph_, columns)};
  Rows rows = read(input(), columns);
  std::vector<Field> uncombined;
  if (runs_combiner()) {
    if (may_pass_rows(group)) uncombined = plan_.fields(rows.port);
    group.phase = plan::Phase::Partial;
    rows = add_combiner(make(group), rows, keys, false);
    std::iota(rows.port.columns.begin(), rows.port.columns.end(), 0);
    std::vector<Field>& fields = plan_.stages.back().fields;
    for (const plan::Aggregate& aggregate : group.aggregates) {
      for (const Type& type : plan::partial_types(aggregate)) {
        rows.port.columns.push_back(fields.size());
        fields.push_back({"accumulator", type});
      }
    }
    group.phase = plan::Phase::Final;
  }
  if (deals_windows()) {
    rows = route_by_block(std::move(rows));
    ++group.keys;
    return add(make(group), {rows}, Columns{rows.columns[0]} + traits_.binds, title());
  }
  if (combined_exchange() != nullptr) {
    rows = add_combined_exchange(rows, !runs_combiner() && positioned_[node().inputs[0]]);
    std::get<plan::Exchange>(plan_.stages.back().action).uncombined = std::move(uncombined);
  }
  return add(make(group), {rows}, traits_.ports[0].key + traits_.binds, title());
}

Stream Lowering::lower(const Group& group) {
  const auto make = [this](const plan::Group& phase) -> plan::Action {
    if (phase.phase == plan::Phase::Partial) return plan::GroupCombiner{phase, may_pass_rows(phase)};
    return phase;
  };
  return lower_aggregation(group.keys, group.aggregates, make);
}

Stream Lowering::lower(const Window& window) {
  // Some aggregates keep every value. Up to this many overlapping windows, a copy for each window is
  // cheaper than one ordered copy for each key.
  constexpr std::int64_t max_copied_overlap = 32;
  const bool slides = window.size / window.every > max_copied_overlap &&
                      std::ranges::any_of(window.group.aggregates, keeps_every_value, &Aggregate::reducer);
  // A pane near the start of a block is needed by the one before too. That is so for under a quarter of them.
  const std::int64_t further_windows = std::min((window.size - 1) / window.every, std::int64_t{1} << 60);
  const std::int64_t block_windows = deals_windows() ? 4 * further_windows + 1 : 0;
  const auto make = [&](const plan::Group& phase) -> plan::Action {
    return plan::Window{phase, window.every, window.size, slides, block_windows, window.since};
  };
  return lower_aggregation(window.group.keys + Columns{window.time}, window.group.aggregates, make);
}

}  // namespace cleave::planner
