// Adding one stage: its ports, and the traits and watermarks that the runtime goes by.

#include <algorithm>
#include <optional>

#include "planner/calendar/zone_database.hpp"
#include "planner/ir/period.hpp"
#include "planner/ir/watermarks.hpp"
#include "planner/lowering/lowering.hpp"

namespace cleave::planner {

using namespace ir;

namespace {

std::optional<std::size_t> watermarked_index(const Rows& rows, VariableId column) {
  const auto found = std::ranges::find(rows.port.watermarks, column, [&](std::size_t at) { return rows.columns[at]; });
  return found == rows.port.watermarks.end() ? std::nullopt : std::optional(*found);
}

/// A worker's host need not have the database of zones.
WatermarkSteps with_zone_rules(WatermarkSteps steps) {
  for (WatermarkStep& step : steps) {
    if (!step.zone.empty()) step.zone = calendar::zone_named(step.zone).rules();
  }
  return steps;
}

std::vector<plan::WatermarkFlow> forwarded_watermarks(const std::vector<Rows>& inputs, const Traits& traits,
                                                      const Columns& emitted) {
  std::vector<plan::WatermarkFlow> flows;
  if (std::ranges::all_of(inputs, [](const Rows& rows) { return rows.port.watermarks.empty(); })) return flows;
  for (std::size_t column = 0; column < emitted.size(); ++column) {
    const std::vector<WatermarkSource> sources = watermark_sources(traits, emitted[column]);
    plan::WatermarkFlow flow{column};
    for (const auto& [port, from, steps] : sources) {
      if (const auto index = watermarked_index(inputs[port], from))
        flow.sources.push_back({port, *index, with_zone_rules(steps)});
    }
    if (!sources.empty() && flow.sources.size() == sources.size()) flows.push_back(std::move(flow));
  }
  return flows;
}

/// Notes in the port which of its watermarks the operator asks for.
void ask_for_watermarks(Rows& rows, const PortTraits& traits) {
  for (const Release& release : traits.released_by) {
    rows.port.released_by = watermarked_index(rows, release.column);
    ensure(rows.port.released_by.has_value(), "the column that releases a stage has a watermark");
    rows.port.holding = release.holding;
    rows.port.bound = release.bound;
  }
  for (const VariableId column : traits.watched) {
    if (const auto index = watermarked_index(rows, column)) rows.port.watched.push_back(*index);
  }
}

/// The launcher is told how far the period of a partitioned output has come.
std::vector<plan::WatermarkFlow> period_watermark(const Output& output, const plan::Port& port) {
  const std::optional<std::size_t> period = period_among(output.fields);
  if (!period || std::ranges::count(port.watermarks, *period) == 0) return {};
  return {{*period, {{0, *period}}}};
}

}  // namespace

Columns including(Columns columns, const Columns& more) {
  VariableSet present(columns.begin(), columns.end());
  std::ranges::copy_if(more, std::back_inserter(columns), [&](VariableId one) { return present.insert(one).second; });
  return columns;
}

void prune_watermarks(plan::Plan& plan) {
  std::vector<std::set<std::size_t>> needed(plan.stages.size());
  for (plan::StageId id = plan.stages.size(); id-- > 0;) {
    plan::Stage& stage = plan.stages[id];
    if (std::holds_alternative<plan::Write>(stage.action) && !stage.watermarks.empty()) {
      needed[id].insert(stage.watermarks[0].column);
    }
    std::erase_if(stage.watermarks, [&](const plan::WatermarkFlow& flow) { return !needed[id].contains(flow.column); });
    ensure(stage.watermarks.size() == needed[id].size(), "a stream has each watermark that its readers wait for");
    std::vector<std::set<std::size_t>> used(stage.inputs.size());
    for (const plan::WatermarkFlow& flow : stage.watermarks) {
      for (const plan::WatermarkFlow::Source& source : flow.sources) used[source.port].insert(source.column);
    }
    for (std::size_t index = 0; index < stage.inputs.size(); ++index) {
      plan::Port& port = stage.inputs[index];
      if (port.released_by) used[index].insert(*port.released_by);
      used[index].insert(port.watched.begin(), port.watched.end());
      port.watermarks.assign(used[index].begin(), used[index].end());
      for (const std::size_t column : port.watermarks) needed[port.stage].insert(port.columns[column]);
    }
  }
}

void name_streams(plan::Plan& plan) {
  for (plan::StageId id = plan.stages.size(); id-- > 0;) {
    plan::Stage& stage = plan.stages[id];
    if (const auto* write = std::get_if<plan::Write>(&stage.action)) stage.stream = plan.outputs[write->output].name;
    for (const plan::Port& port : stage.inputs) {
      if (std::string& name = plan.stages[port.stage].stream; name.empty()) name = stage.stream;
    }
  }
}

Columns Lowering::passing(Columns leading) const {
  Columns passed = node().columns;
  std::erase_if(passed, [&](VariableId column) { return !input().indices.contains(column); });
  return including(std::move(leading), passed);
}

Rows Lowering::read(const Stream& stream, const Columns& columns) const {
  std::set<std::size_t> watermarked;
  for (const plan::WatermarkFlow& flow : plan_.stages[stream.stage].watermarks) watermarked.insert(flow.column);
  plan::Port port{stream.stage, {}};
  for (const VariableId column : columns) {
    const auto found = stream.indices.find(column);
    ensure(found != stream.indices.end(), "a stream lacks a column that is read from it");
    if (watermarked.contains(found->second)) port.watermarks.push_back(port.columns.size());
    port.columns.push_back(found->second);
    port.names.push_back(graph_[column].name);
  }
  set_route(port, stream.route, stream.route_key, stream.route_grid, columns);
  return {std::move(port), columns};
}

/// A checkpoint routes restored rows by the port's key. If the port lacks a part of the key, they may go to any shard.
/// So may rows that have no positions to tell their blocks by.
void Lowering::set_route(plan::Port& port, Route route, const Columns& key, const Grid& grid,
                         const Columns& columns) const {
  const bool tied = route == Route::Blocks ? plan_.stages[port.stage].positioned : lineage_.within(key, columns);
  port.route = tied ? route : Route::Any;
  port.key.clear();
  port.grid = tied ? grid : Grid();
  if (!tied) return;
  for (const std::optional<std::size_t> index : lineage_.find(key, columns)) port.key.push_back(*index);
}

Stream Lowering::add(plan::Action action, std::vector<Rows> inputs, const Columns& emitted, std::string title,
                     const Traits& traits) {
  Stream stream{plan_.stages.size()};
  const bool inherits = !inputs.empty() && traits.order == RowOrder::Kept && node().ordered;
  plan::Stage stage{.action = std::move(action),
                    .positioned = positioned_[id_],
                    .location = node().location,
                    .span = node().span,
                    .origin = inherits ? plan_.stages[inputs[0].port.stage].origin : stream.stage,
                    .title = std::move(title),
                    .note = node().note,
                    .loop = node().loop,
                    .kept_in = pin_ ? node().loop : LoopId(),
                    .interleaves = inputs.size() > 1 && traits.ports[0].distribution == Distribution::Any,
                    .stream = node().owner.empty() ? node().name : node().owner};
  // The stages that compute the bounds of a range or a loop have inputs that the traits do not describe.
  if (!traits.ports.empty()) {
    stage.watermarks = forwarded_watermarks(inputs, traits, emitted);
    for (std::size_t index = 0; index < inputs.size(); ++index) {
      const PortTraits& own = traits.ports[index];
      plan::Port& port = inputs[index].port;
      const bool never_ends = graph_.nodes[node().inputs[index]].live;
      port.blocking = own.blocking == Blocking::IfItEnds && never_ends ? Blocking::No : own.blocking;
      ask_for_watermarks(inputs[index], own);
      if (const Columns& sent_by = input(index).member_key; lineage_.within(sent_by, inputs[index].columns)) {
        for (const auto column : lineage_.find(sent_by, inputs[index].columns)) port.member_key.push_back(*column);
      }
      // A match's rows need not wait their turn unless something depends on it, if only which of them fails.
      const bool uses_order = stage.positioned || (own.needs_order && plan_.stages[port.stage].positioned);
      if (port.holding == Holding::InOrder && inputs.size() == 2 && !uses_order) port.holding = Holding::ByValue;
    }
  }
  if (const auto* write = std::get_if<plan::Write>(&stage.action)) {
    stage.watermarks = period_watermark(plan_.outputs[write->output], inputs[0].port);
    if (node().live && stage.watermarks.empty()) {
      stage.note += stage.note.empty() ? "" : "; ";
      stage.note += "with --checkpoint, a socket or pipe gets each row once the journal is synced";
    }
  }
  for (Rows& rows : inputs) stage.inputs.push_back(std::move(rows.port));
  for (const VariableId column : emitted) {
    stream.indices.emplace(column, stage.fields.size());
    stage.fields.push_back({graph_[column].name, graph_[column].type});
  }
  plan_.stages.push_back(std::move(stage));
  return stream;
}

}  // namespace cleave::planner
