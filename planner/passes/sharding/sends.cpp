#include "planner/passes/sharding/sends.hpp"

#include <fmt/format.h>

#include <variant>

#include "planner/passes/relational/failing_rows.hpp"

namespace cleave::passes {

using namespace ir;

std::optional<Reader> SendRouter::sole_reader(NodeId id) const {
  while (readers_[id].size() == 1) {
    const Reader reader = readers_[id][0];
    const Operator& op = graph_.nodes[reader.node].op;
    if (!std::holds_alternative<Map>(op) && !std::holds_alternative<Assert>(op)) return reader;
    id = reader.node;
  }
  return std::nullopt;
}

bool SendRouter::has_step_before(NodeId id, Reader reader, const auto& test) const {
  for (id = readers_[id][0].node; id != reader.node; id = readers_[id][0].node) {
    if (test(graph_.nodes[id])) return true;
  }
  return false;
}

Placement SendRouter::route(NodeId id, Exchange& exchange) const {
  const std::optional<Reader> reader = sole_reader(id);
  const Node* const next = reader ? &graph_.nodes[reader->node] : nullptr;
  const auto needs = reader ? std::optional(traits_of(next->op).ports[reader->port]) : std::nullopt;
  const bool matches = needs && needs->distribution == Distribution::Matched;
  const bool needs_all = needs && needs->distribution != Distribution::Any && needs->key.empty();
  // Every shard would count a failing row of a replicated stream.
  const auto skips = [&](const Node& step) { return may_skip(graph_, step); };
  if (matches && reader->port == 1 && (needs_all || small_[next->inputs[1]]) && !has_step_before(id, *reader, skips)) {
    exchange.route = Route::Replicate;
    exchange.why = fmt::format("every shard needs the right side of {}", name_step(graph_, *next));
  } else if (!matches && needs_all && !has_step_before(id, *reader, is_costly_map)) {
    exchange.route = Route::Gather;
    exchange.why = fmt::format("{} has no key, so one shard must see every row", name_step(graph_, *next));
  } else if (exchange.key = keys_.preferred(id); !exchange.key.empty()) {
    exchange.route = Route::Hash;
    exchange.grid = keys_.grid_of(exchange.key);
    exchange.why = fmt::format("what follows the send needs the rows of each {} together", names(graph_, exchange.key));
  } else {
    exchange.why = "what follows the send needs no key that the rows have yet";
  }
  return {exchange.route, lineage_.roots(exchange.key), exchange.grid};
}

}  // namespace cleave::passes
