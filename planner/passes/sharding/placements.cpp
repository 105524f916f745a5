#include "planner/passes/sharding/placements.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>
#include <variant>

#include "planner/ir/analysis.hpp"
#include "planner/ir/rewriter.hpp"
#include "planner/ir/source.hpp"

namespace cleave::passes {

using namespace ir;

namespace {

std::string explain_grid(const Grid& grid) {
  if (grid.listed.empty()) return grid.empty() ? "" : ", neighbours together";
  std::size_t keys = 1;
  for (const KeyValues& values : grid.listed) keys *= values.size();
  return fmt::format(", with {} likely values dealt out evenly", keys);
}

std::string explain_placement(const Graph& graph, const Placement& placement) {
  switch (placement.route) {
    case Route::Hash: return "sharded by " + names(graph, placement.key) + explain_grid(placement.grid);
    case Route::Replicate: return "copied to every shard";
    case Route::Gather: return "on one shard, since a step with no key had to see every row";
    case Route::Any:
    case Route::Blocks: break;
  }
  return "spread over the shards";
}

}  // namespace

bool Placements::is_hashed_within(NodeId stream, const Columns& key) const {
  return placements_[stream].route == Route::Hash && lineage_.within(placements_[stream].key, key);
}

NodeId Placements::record(NodeId id, Placement placement) {
  Node& node = after_.nodes[id];
  node.note = explain_placement(before_, placement);
  node.route = placement.route;
  node.route_key = placement.key;
  node.route_grid = placement.grid;
  stacked_sorts_.push_back(count_stacked_sorts(node));
  placements_.push_back(std::move(placement));
  return id;
}

void Placements::move(Node& reader, std::size_t port, Exchange exchange) {
  NodeId& input = reader.inputs[port];
  Placement placement{exchange.route, lineage_.roots(exchange.key), exchange.grid};
  const LoopId loop = pin_ && !exchange.combined ? after_.nodes[input].loop : reading_loop(before_, reader);
  const auto identity = std::tuple(input, loop, placement.route, placement.key, placement.grid);
  const bool shareable = !exchange.combined && !exchange.orders;
  if (const auto known = shared_.find(identity); shareable && known != shared_.end()) {
    input = known->second;
    return;
  }
  record(insert_before(after_, reader, port, std::move(exchange), loop), std::move(placement));
  if (shareable) shared_.emplace(identity, input);
}

std::size_t Placements::count_stacked_sorts(const Node& node) const {
  if (std::holds_alternative<Sort>(node.op)) {
    return node.route == Route::Blocks ? 0 : 1 + stacked_sorts_[node.inputs[0]];
  }
  if (std::holds_alternative<Emit>(node.op) || std::holds_alternative<Scan>(node.op)) {
    return stacked_sorts_[node.inputs[0]];
  }
  return node.ordered && traits_of(node.op).order == RowOrder::Kept ? stacked_sorts_[node.inputs[0]] : 0;
}

bool is_costly_map(const Node& node) {
  const auto costly = [](const Expression& part) {
    return is_loop_or_call(part) || op_row(part.op).cost >= costs::library;
  };
  const auto has_costly_part = [&](const RowStep& step) { return has_part(expression_of(step), costly); };
  const auto* const map = std::get_if<Map>(&node.op);
  return map != nullptr && std::ranges::any_of(map->steps, has_costly_part);
}

std::string name_step(const Graph& graph, const Node& node) {
  return fmt::format("`{}` on {}", traits_of(node.op).keyword, ir::name_line(graph.source, node.span.line));
}

}  // namespace cleave::passes
