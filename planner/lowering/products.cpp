// The stages of a product: see planner/plan/product_actions.hpp.

#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <ranges>
#include <utility>

#include "planner/ir/source.hpp"
#include "planner/lowering/lowering.hpp"
#include "planner/passes/loops/pinning.hpp"

namespace cleave::planner {

using namespace ir;

namespace {

std::vector<std::size_t> places_of_copies(const Lineage& lineage, const Columns& columns, const Columns& among) {
  std::vector<std::size_t> places;
  for (const std::optional<std::size_t> place : lineage.find(columns, among)) places.push_back(place.value());
  return places;
}

/// All that a stage emits.
plan::Port all_of_stage(const plan::Plan& plan, plan::StageId id) {
  plan::Port port{id, std::vector<std::size_t>(plan.stages[id].fields.size())};
  std::iota(port.columns.begin(), port.columns.end(), 0);
  for (const Field& field : plan.stages[id].fields) port.names.push_back(field.name);
  return port;
}

bool must_match(const Operator& match) {
  const auto* const lookup = std::get_if<Lookup>(&match);
  return lookup != nullptr && lookup->unmatched == Unmatched::Fail;
}

/// What a product does to each term.
struct TermWork {
  std::vector<Aggregate> aggregates;  ///< An argument that is a copy of a matched row's column is that column.
  codegen::Routine routine{};         ///< Without its inputs. It has only the steps that something needs.
  VariableSet reads{};
};

TermWork work_on_terms(const Graph& graph, const Lineage& lineage, const passes::Product& product) {
  const Columns& matched = graph.nodes[product.match].columns;
  TermWork work{std::get<Group>(graph.nodes[product.group].op).aggregates};
  for (Aggregate& aggregate : work.aggregates) {
    for (VariableId& argument : aggregate.arguments) {
      const std::optional<std::size_t> copied = lineage.find({argument}, matched)[0];
      if (copied) argument = matched[*copied];
      if (!copied) work.routine.outputs = including(std::move(work.routine.outputs), {argument});
      work.reads.insert(argument);
    }
  }
  const auto is_read = [&](VariableId variable) { return work.reads.contains(variable); };
  for (const NodeId map : product.maps | std::views::reverse) {
    for (const RowStep& step : std::get<Map>(graph.nodes[map].op).steps | std::views::reverse) {
      const auto* const define = std::get_if<Define>(&step);
      if (define != nullptr && std::ranges::none_of(define->targets, is_read)) continue;
      add_reads(expression_of(step), work.reads);
      work.routine.steps.push_back(step);
    }
  }
  std::ranges::reverse(work.routine.steps);
  return work;
}

}  // namespace

const passes::Product* Lowering::product_here() const {
  const auto has_node = [this](const passes::Product& product) {
    return std::ranges::count(product.entry, id_) + std::ranges::count(product.maps, id_) != 0 ||
           id_ == product.match || id_ == product.exchange || id_ == product.group;
  };
  const auto found = std::ranges::find_if(products_, has_node);
  return found == products_.end() ? nullptr : &*found;
}

plan::Port Lowering::add_to_product(plan::Action action, std::vector<plan::Port> inputs, std::vector<Field> fields,
                                    std::string title) {
  plan_.stages.push_back({.action = std::move(action),
                          .inputs = std::move(inputs),
                          .fields = std::move(fields),
                          .location = node().location,
                          .span = node().span,
                          .origin = plan_.stages.size(),
                          .title = std::move(title),
                          .loop = node().loop,
                          .kept_in = node().loop});
  return all_of_stage(plan_, plan_.stages.size() - 1);
}

/// The edges, on the shards of their groups. They move once, outside the loop.
plan::Port Lowering::place_edges(const passes::Product& product, const Columns& columns) {
  const Stream& source = streams_[product.source];
  plan::Port edges = read(source, columns).port;
  if (!product.exchange) return edges;
  const Node& group = graph_.nodes[product.group];
  const auto& wanted = std::get<Exchange>(graph_.nodes[*product.exchange].op);
  const std::vector<std::size_t> key = places_of_copies(lineage_, wanted.key, columns);
  if (edges.route == Route::Hash && edges.key == key && edges.grid == wanted.grid) return edges;

  const plan::StageId origin = plan_.stages[source.stage].origin;
  plan::Port moved = add_to_product(plan::Exchange{.key = key, .why = wanted.why, .grid = wanted.grid}, {edges},
                                    plan_.fields(edges), "exchange");
  plan::Stage& stage = plan_.stages.back();
  stage.positioned = positioned_[product.entry[0]];
  if (stage.positioned) stage.origin = origin;
  stage.loop = stage.kept_in = graph_.nodes[product.source].loop;
  stage.note = group.note;
  moved.route = Route::Hash;
  moved.key = key;
  moved.grid = wanted.grid;
  return moved;
}

/// The current node is the match. Gives the number of each key that the edges have, with each of its values.
plan::Port Lowering::answer_asks(const passes::Product& product, const plan::Port& edges, std::vector<Field> keys) {
  const LoopId kept_in = plan_.stages[edges.stage].kept_in;
  const std::size_t count = keys.size();
  plan::Port values = read(input(1), traits_.ports[1].key + traits_.ports[1].reads).port;
  values.blocking = Blocking::Yes;
  const bool travels = is_sharded() && product.exchange && values.route != Route::Replicate;

  std::vector<Field> fields = std::move(keys);
  fields.insert(fields.end(), {{"key number", {Scalar::I32}}, {"asker", {Scalar::I32}}});
  plan::Port asks = add_to_product(plan::AskForValues{}, {edges}, fields, "list the edges' keys, at first");
  plan_.stages.back().kept_in = kept_in;
  if (travels) {
    const std::string why = fmt::format("each shard asks once for the rows that `{}` on {} needs", traits_.keyword,
                                        ir::name_line(graph_.source, node().span.line));
    asks = add_to_product(plan::Exchange{.route = values.route, .key = values.key, .why = why, .grid = values.grid},
                          {asks}, fields, "exchange");
  }
  asks = add_to_product(plan::KeepAsks{}, {asks}, fields, "keep the keys that were asked for");
  plan_.stages.back().kept_in = kept_in;

  // The Product finds the edges that have no match.
  plan::Action action = plan::Lookup{count, Unmatched::Drop};
  const auto* const lookup = std::get_if<Lookup>(&node().op);
  if (lookup == nullptr) action = plan::Join{count, std::get<Join>(node().op).matched.has_value()};
  if (lookup != nullptr && lookup->unmatched == Unmatched::Flag) action = plan::Lookup{count, Unmatched::Flag};
  for (const VariableId column : traits_.binds) fields.push_back({graph_[column].name, graph_[column].type});
  plan::Port answers = add_to_product(std::move(action), {asks, values}, fields, title());
  plan_.stages.back().note = graph_.nodes[node().inputs[1]].note;
  answers.columns = {count};
  for (std::size_t column = count + 2; column < fields.size(); ++column) answers.columns.push_back(column);
  answers.names.clear();
  if (!travels) return answers;
  fields = plan_.fields(answers);
  answers.columns.push_back(count + 1);
  return add_to_product(
      plan::Exchange{.route = Route::Any, .why = "the edges stay with their groups", .addressed = true}, {answers},
      fields, "exchange");
}

/// The match makes all the stages, and its stream is that of the group.
Stream Lowering::lower_product(const passes::Product& product) {
  if (id_ != product.match) return input();
  const Node& pin = graph_.nodes[product.entry[0]];
  const Node& group = graph_.nodes[product.group];
  const Traits grouping = traits_of(group.op);
  const Columns& keys = traits_.ports[0].key;
  const Columns columns = passing(keys);
  TermWork work = work_on_terms(graph_, lineage_, product);
  Columns kept = including({}, columns);
  std::erase_if(kept, [&](VariableId column) { return !work.reads.contains(column); });

  const plan::Port placed = place_edges(product, columns);
  const std::string by = names(graph_, grouping.ports[0].key);
  const plan::Port edges =
      add_to_product(plan::IndexEdges{keys.size(), places_of_copies(lineage_, grouping.ports[0].key, columns),
                                      indices_in(columns, kept), must_match(node().op)},
                     {placed}, {}, fmt::format("index once {}{}by {}", pin.name, pin.name.empty() ? "" : " ", by));
  plan_.stages.back().origin = plan_.stages[placed.stage].origin;
  plan_.stages.back().note = group.note;
  plan_.stages.back().kept_in = passes::outermost_entered(graph_, graph_.nodes[product.source].loop, node().loop);
  std::vector<Field> key_fields = plan_.fields(placed);
  key_fields.resize(keys.size());
  const plan::Port answers = answer_asks(product, edges, std::move(key_fields));

  work.routine.inputs = kept + traits_.binds;
  plan::Product action{{0, plan::aggregates_for(work.aggregates, graph_, work.routine.inputs + work.routine.outputs)},
                       std::holds_alternative<Join>(node().op)};
  for (const VariableId column : work.routine.outputs)
    action.made.push_back({graph_[column].name, graph_[column].type});
  if (!work.routine.steps.empty()) {
    const auto is_filter = [](const RowStep& step) { return std::holds_alternative<Filter>(step); };
    action.compute = plan::Compute{.filters = std::ranges::any_of(work.routine.steps, is_filter)};
    routines_.push_back(std::move(work.routine));
  }
  Stream stream{plan_.stages.size()};
  std::vector<Field> fields;
  for (const VariableId column : grouping.ports[0].key + grouping.binds) {
    stream.indices.emplace(column, fields.size());
    fields.push_back({graph_[column].name, graph_[column].type});
  }
  add_to_product(std::move(action), {edges, answers}, std::move(fields), "group by " + by + ", along the edges");
  plan::Stage& stage = plan_.stages.back();
  stage.inputs[0].blocking = Blocking::Yes;
  stage.note = group.note;
  stage.stream = group.name;
  return stream;
}

}  // namespace cleave::planner
