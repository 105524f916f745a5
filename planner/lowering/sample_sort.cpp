// A sort that gives each shard whole ranges of the order:
//
//   rows -> SampleKeys -> gather -> ChooseSplitters -> replicate
//     |                                                    |
//     +--------------------> LabelBuckets <----------------+
//                                 |
//                          hash by bucket -> SortBuckets

#include <algorithm>
#include <numeric>

#include "planner/lowering/lowering.hpp"

namespace cleave::planner {

using namespace ir;

namespace {

/// Whatever extends positions makes bytes of them, and so do a scan that emits expiries and the operators that use
/// their keys as positions.
Type type_of_positions(const plan::Plan& plan, plan::StageId id) {
  for (; id != plan.stages[id].origin; id = plan.stages[id].inputs[0].stage) {
    if (std::holds_alternative<plan::Explode>(plan.stages[id].action)) return {Scalar::Str};
    const auto* const exchange = std::get_if<plan::Exchange>(&plan.stages[id].action);
    if (exchange != nullptr && exchange->extends_positions) return {Scalar::Str};
  }
  const auto* const compute = std::get_if<plan::Compute>(&plan.stages[id].action);
  if (compute != nullptr && compute->deadlines && compute->deadlines->emits) return {Scalar::Str};
  const auto uses_keys = []<class Kind>(const Kind&) { return is_one_of<Kind, plan::Sort, plan::Emit, plan::Window>; };
  return {std::visit(uses_keys, plan.stages[id].action) ? Scalar::Str : Scalar::I64};
}

}  // namespace

/// Adds a stage whose columns are no variables and whose rows have no order. Gives a port that reads all of it.
plan::Port Lowering::add_helper(plan::Action action, std::vector<plan::Port> inputs, std::vector<Field> fields,
                                std::string title, std::string note) {
  plan::Port port{plan_.stages.size(), std::vector<std::size_t>(fields.size())};
  std::iota(port.columns.begin(), port.columns.end(), 0);
  for (const Field& field : fields) port.names.push_back(field.name);
  plan_.stages.push_back({.action = std::move(action),
                          .inputs = std::move(inputs),
                          .fields = std::move(fields),
                          .location = node().location,
                          .span = node().span,
                          .origin = port.stage,
                          .title = std::move(title),
                          .note = std::move(note),
                          .loop = node().loop,
                          .kept_in = pin_ ? node().loop : LoopId()});
  return port;
}

/// A single shard needs no exchange.
plan::Port Lowering::add_ordering_exchange(plan::Port rows, plan::Exchange exchange, const std::string& note) {
  exchange.orders = true;
  if (is_sharded()) rows = add_helper(exchange, {rows}, plan_.fields(rows), "exchange", note);
  rows.route = exchange.route;
  rows.key = exchange.key;
  return rows;
}

Stream Lowering::add_sample_sort(const Sort& sort) {
  const Columns columns = passing(traits_.ports[0].key);
  const std::vector<std::uint8_t> descending = plan::descending_of(sort);
  const std::string spread = graph_.nodes[node().inputs[0]].note;
  const std::string gathered = "on one shard";
  const auto blocking = [](plan::Port port) {
    port.blocking = Blocking::Yes;
    return port;
  };
  const plan::Port rows = blocking(read(input(), columns).port);

  plan::Port samples = add_helper(plan::SampleKeys{descending}, {rows},
                                  {{"key", {Scalar::Str}}, {"weight", {Scalar::I64}}}, title() + ", sampling", spread);
  samples = add_ordering_exchange(samples, {.route = Route::Gather, .why = "one shard divides the order into buckets"},
                                  gathered);

  const auto writes = [&](Reader reader) { return std::holds_alternative<Write>(graph_.nodes[reader.node].op); };
  plan::Port splitters =
      add_helper(plan::ChooseSplitters{!std::ranges::all_of(readers_[id_], writes)}, {blocking(samples)},
                 {{"key", {Scalar::Str}}, {"bucket", {Scalar::I64}}}, title() + ", choosing buckets", gathered);
  splitters.route = Route::Gather;
  splitters = add_ordering_exchange(
      splitters, {.route = Route::Replicate, .why = "every shard needs to know where the buckets start"},
      "copied to every shard");

  std::vector<Field> fields = plan_.fields(rows);
  if (plan_.stages[rows.stage].positioned) fields.push_back({"position", type_of_positions(plan_, rows.stage)});
  fields.push_back({"bucket", {Scalar::I64}});
  plan::Port labelled =
      add_helper(plan::LabelBuckets{descending}, {rows, splitters}, fields, title() + ", each shard's part", spread);
  labelled = add_ordering_exchange(
      labelled, {.route = Route::Hash, .key = {fields.size() - 1}, .why = "each shard sorts whole buckets"},
      "sharded by bucket");

  return add(plan::SortBuckets{descending}, {{labelled, columns}}, columns, title());
}

}  // namespace cleave::planner
