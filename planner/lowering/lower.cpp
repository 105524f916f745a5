#include "planner/lowering/lower.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "planner/ir/spans.hpp"
#include "planner/ir/watermarks.hpp"
#include "planner/lowering/lowering.hpp"

namespace cleave::planner {

using namespace ir;

namespace {

/// For each node, whether its rows must carry positions: something downstream uses their order.
std::vector<bool> find_positioned(const Graph& graph) {
  std::vector<bool> positioned(graph.nodes.size());
  for (NodeId id = graph.nodes.size(); id-- > 0;) {
    const Node& node = graph.nodes[id];
    const Traits traits = traits_of(node.op);
    if (std::holds_alternative<Write>(node.op)) positioned[id] = graph.nodes[node.inputs[0]].ordered;
    for (std::size_t port = 0; port < node.inputs.size(); ++port) {
      const bool keeps_positions = traits.order == RowOrder::Kept || std::holds_alternative<Emit>(node.op);
      const bool passes_on = port == 0 && positioned[id] && keeps_positions;
      const NodeId input = node.inputs[port];
      if (graph.nodes[input].ordered && (passes_on || traits.ports[port].needs_order)) positioned[input] = true;
    }
  }
  return positioned;
}

/// Whether a signal may end a stream, even one that has waited for that end and so is not live itself.
bool comes_from_live(const Graph& graph, NodeId stream) {
  std::vector<bool> feeds(stream + 1);
  feeds[stream] = true;
  for (NodeId id = stream + 1; id-- > 0;) {
    if (!feeds[id]) continue;
    const Node& node = graph.nodes[id];
    if (node.live) return true;
    for (const NodeId input : node.inputs) feeds[input] = true;
    if (const std::optional<NodeId> spans = span_rows_behind(graph, node); spans && *spans < id) feeds[*spans] = true;
  }
  return false;
}

}  // namespace

Lowering::Lowering(const Graph& graph, const std::vector<std::size_t>& shards, bool pin, bool recoverable,
                   std::vector<passes::Product> products)
    : graph_(graph),
      pin_(pin),
      products_(std::move(products)),
      readers_(readers(graph)),
      positioned_(find_positioned(graph)),
      streams_(graph.nodes.size()),
      plan_{graph.source, {}, graph.inputs, graph.outputs, graph.externs} {
  follow_watermarks(graph_, true);
  find_fused();
  plan_.recoverable = recoverable;
  for (std::size_t at = 0; at < shards.size(); ++at) {
    plan_.locations.push_back({graph.locations[at].name, graph.locations[at].members, shards[at]});
  }
  for (const Loop& loop : graph.loops) plan_.loops.push_back({loop.span, loop.pinned});
  for (const Node& node : graph.nodes) {
    if (std::holds_alternative<Repeat>(node.op)) plan_.loops[*node.loop].repeats = true;
    if (!std::holds_alternative<SpanRows>(node.op)) continue;
    plan_.loops[*node.loop].every = graph.loops[*node.loop].every;
    plan_.loops[*node.loop].live = !graph.loops[*node.loop].parent && comes_from_live(graph, node.inputs[0]);
  }
}

template <class Op>
Stream Lowering::lower(const Op& op) {
  const Columns& key = traits_.ports[0].key;
  const Columns passed = passing(key);
  std::vector<Rows> inputs;
  for (std::size_t port = 0; port < traits_.ports.size(); ++port) {
    Columns columns = traits_.ports[port].key + traits_.ports[port].reads;
    if (port == 0) columns.insert(columns.end(), passed.begin() + std::ssize(key), passed.end());
    inputs.push_back(read(input(port), columns));
  }
  if constexpr (requires { plan::combiner_for(op); }) {
    if (combined_exchange() != nullptr) inputs[0] = thin_out(plan::combiner_for(op), std::move(inputs[0]));
  } else {
    ensure(!traits_.combines, "an operator that combines has a combiner");
  }
  const plan::Site site{graph_, inputs[0].columns, node().live, scattered_.contains(id_),
                        node().route == Route::Blocks && is_sharded()};
  plan::Action action = in_place(plan::action_for(op, site));
  Stream stream = add(std::move(action), std::move(inputs), passed + traits_.binds, title());
  note_kept_port();
  if (const std::optional<VariableId> counter = watermarked_counter(graph_, node())) {
    plan_.stages.back().watermarks = {{stream.indices.at(*counter)}};
  }
  return stream;
}

plan::Plan Lowering::run(const codegen::Options& options) && {
  for (id_ = 0; id_ < graph_.nodes.size(); ++id_) {
    traits_ = released_traits(node());
    const passes::Product* const product = product_here();
    streams_[id_] = product != nullptr ? lower_product(*product)
                                       : std::visit([this](const auto& op) { return lower(op); }, node().op);
    streams_[id_].route = node().route;
    streams_[id_].route_key = node().route_key;
    streams_[id_].route_grid = node().route_grid;
    streams_[id_].member_key = member_key();
  }
  prune_watermarks(plan_);
  limit_range_blocks(plan_);
  name_streams(plan_);
  if (!routines_.empty()) attach_code(options);
  return std::move(plan_);
}

Columns Lowering::member_key() const {
  if (const auto* exchange = std::get_if<Exchange>(&node().op); exchange != nullptr && exchange->send) {
    return exchange->send->keys;
  }
  const bool mixes = std::holds_alternative<Union>(node().op) || std::holds_alternative<Carry>(node().op);
  return node().inputs.empty() || mixes ? Columns() : input().member_key;
}

void Lowering::attach_code(const codegen::Options& options) {
  codegen::Module module = codegen::generate(graph_, routines_, options);
  auto function = module.functions.begin();
  for (plan::Stage& stage : plan_.stages) {
    auto* compute = std::get_if<plan::Compute>(&stage.action);
    auto* const product = std::get_if<plan::Product>(&stage.action);
    if (product != nullptr && product->compute) compute = &*product->compute;
    if (compute != nullptr) {
      compute->symbol = function->symbol;
      compute->state = function->state;
      compute->knows_skipping = true;
      compute->fails_after_scan = function->fails_after_scan;
      compute->may_spoil_state = function->may_spoil_state;
      for (const std::string& note : function->notes) stage.note += (stage.note.empty() ? "" : "; ") + note;
      compute->scratch_bytes = function++->scratch_bytes;
    }
  }
  plan_.code = std::move(module.code);
  plan_.kernels = std::move(module.kernels);
}

/// The stage's title in `cleave plan`. By default it is the operator's keyword and its key.
std::string Lowering::title() const {
  const Columns& key = traits_.ports[0].key;
  const bool matches = traits_.ports[0].distribution == Distribution::Matched;
  const std::string keys = key.empty() ? "" : (matches ? " on " : " by ") + names(graph_, key);
  using Title = std::string;
  const auto by_interval = [&](const MatchInterval& interval) -> Title {
    return fmt::format("{}{} {} near {}", traits_.keyword, key.empty() ? " on" : keys + ",", graph_[interval.left].name,
                       graph_[interval.right].name);
  };
  return std::visit(
      Overloaded{
          [&](const Take& take) -> Title { return fmt::format("take {}{}", take.count, keys); },
          [&](const Rolling& rolling) -> Title {
            return "rolling " + (rolling.time ? graph_[*rolling.time].name : fmt::to_string(rolling.size)) + keys;
          },
          [&](const Explode& explode) -> Title { return "explode " + graph_[explode.element].name; },
          [&](const Join& join) -> Title { return (join.matched ? "left join" : "join") + keys; },
          [&](const IntervalJoin& join) -> Title { return by_interval(join.interval); },
          [&](const IntervalWithout& without) -> Title { return by_interval(without.interval); },
          [&](const SieveKeys& codes) -> Title { return "keys of " + graph_[codes.key].name + ", for a sieve"; },
          [&](const Sieve& sieve) -> Title { return "sieve by " + graph_[sieve.key].name; },
          [&](const AsOfLookup& lookup) -> Title {
            return fmt::format("lookup{} as of {}", keys, graph_[lookup.left_time].name);
          },
          [&](const Window& window) -> Title { return (window.since != 0 ? "running window" : "window") + keys; },
          [&](const Distinct&) -> Title { return "distinct"; },
          [&](const Sort& sort) -> Title {
            return "sort " + names(graph_, key) +
                   (sort.limit ? fmt::format(", keeping the top {} on each shard", sort.limit->count) : "");
          },
          [&](const Renumber&) -> Title { return "count the rows, to break ties"; },
          [&](const SpanRows&) -> Title { return "one span of " + node().name; },
          [&](const Leave&) -> Title { return "after the loop, " + node().name; },
          [&](const Emit&) -> Title { return "after each round, " + node().name; },
          [&](const Stack& stack) -> Title { return fmt::format("stack {}", stack.size); },
          [&](const Write& write) -> Title { return "output " + graph_.outputs[write.output].name; },
          [&](const auto&) -> Title { return traits_.keyword + keys; },
      },
      node().op);
}

Stream Lowering::lower(const Read& op) {
  const Input& source = graph_.inputs[op.input];
  Stream stream = add(plan::Read{op.input}, {}, op.fields, "input " + source.name);
  if (source.watermark) plan_.stages.back().watermarks = {{source.watermark->field}};
  return stream;
}

/// A combined exchange gets no stage here: its reader adds that, after its combiner. Nor does one that only
/// orders the rows of a single shard.
Stream Lowering::lower(const Exchange& exchange) {
  if (exchange.combined || (exchange.orders && !is_sharded())) return input();
  const Columns sender = traits_.binds;
  Columns taken = including(node().columns, exchange.key);
  if (!sender.empty()) std::erase(taken, sender[0]);
  const Columns emitted = taken + sender;
  plan::Exchange action{exchange.route, indices_in(emitted, exchange.key), false, exchange.why};
  action.appends_sender = !sender.empty();
  action.orders = exchange.orders;
  action.grid = exchange.grid;
  action.splits_hot_keys = exchange.splits_hot_keys;
  action.extends_positions = exchange.send && exchange.send->extends_positions && positioned_[id_];
  if (exchange.send) action.audience = exchange.send->member ? plan::Audience::Named : plan::Audience::All;
  if (action.audience == plan::Audience::Named) taken.push_back(*exchange.send->member);
  const std::string& from = graph_.locations[graph_.nodes[node().inputs[0]].location].name;
  std::string title = exchange.send ? "receive from " + from : "exchange";
  if (exchange.send && exchange.send->in_order) title += ", in order";
  return add(std::move(action), {read(input(), taken)}, emitted, std::move(title));
}

/// A sort that the planner has distributed by blocks is a sample sort, unless nothing uses its order. That of an
/// `emit` is then left out.
Stream Lowering::lower(const Sort& sort) {
  const auto emits = [this](Reader reader) { return std::holds_alternative<Emit>(graph_.nodes[reader.node].op); };
  if (!positioned_[id_] && std::ranges::all_of(readers_[id_], emits)) return input();
  return node().route == Route::Blocks && positioned_[id_] ? add_sample_sort(sort) : lower<Sort>(sort);
}

plan::Plan lower(const Graph& graph, const std::vector<std::size_t>& shards, bool pin, bool recoverable,
                 const codegen::Options& options, std::vector<passes::Product> products) {
  return Lowering(graph, shards, pin, recoverable, std::move(products)).run(options);
}

}  // namespace cleave::planner
