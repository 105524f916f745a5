#include "planner/passes/sharding/hot_keys.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "planner/ir/analysis.hpp"
#include "planner/ir/lineage.hpp"
#include "planner/ir/rewriter.hpp"
#include "planner/passes/estimates/estimates.hpp"

namespace cleave::passes {
namespace {

using namespace ir;

/// What would follow if a stream were no longer hashed.
struct Fallout {
  std::vector<NodeId> heirs{};    ///< The stream, and those that have their placement from it.
  std::vector<Reader> reliant{};  ///< Each would need an exchange.
};

class HotKeyPlanner {
 public:
  HotKeyPlanner(Graph& graph, const Statistics& statistics, bool combine)
      : graph_(graph), lineage_(graph), readers_(readers(graph)), estimates_(graph, statistics), combine_(combine) {}

  void run() {
    for (NodeId id = 0; id < graph_.nodes.size(); ++id) {
      const Node& node = graph_.nodes[id];
      if (node.loop || !is_match(node) || node.route != Route::Hash) continue;
      // The owner of a key answers only once its right side is whole.
      if (node.streams && graph_.nodes[node.inputs[1]].live) continue;
      if (Exchange* right = own_exchange({id, 1}); right != nullptr && std::holds_alternative<Without>(node.op)) {
        right->splits_hot_keys = true;
      }
      split_left(id);
    }
    rewrite_nodes(graph_, [this](NodeId id, Node node) { return append_with_exchange(id, std::move(node)); });
  }

 private:
  static bool is_match(const Node& node) {
    return std::visit([]<class Kind>(const Kind&) { return is_one_of<Kind, Join, Lookup, Without>; }, node.op);
  }

  /// The exchange that hashes rows for this port alone, by all of its key; or null.
  Exchange* own_exchange(Reader reader) {
    const NodeId input = graph_.nodes[reader.node].inputs[reader.port];
    const auto planned = reader.port == 0 ? added_.find(reader.node) : added_.end();
    Exchange* exchange = planned != added_.end() ? &planned->second : nullptr;
    if (exchange == nullptr && readers_[input].size() == 1) exchange = std::get_if<Exchange>(&graph_.nodes[input].op);
    if (exchange == nullptr || exchange->send || exchange->route != Route::Hash) return nullptr;
    const Traits traits = traits_of(graph_.nodes[reader.node].op);
    return lineage_.within(traits.ports[reader.port].key, exchange->key) ? exchange : nullptr;
  }

  void split_left(NodeId id) {
    Exchange* const exchange = own_exchange({id, 0});
    const std::optional<Fallout> fallout = exchange != nullptr ? fallout_of(id) : std::nullopt;
    if (!fallout) return;
    const Node& node = graph_.nodes[id];
    const Traits traits = traits_of(node.op);
    std::string why = "no later step needs its rows by that key";
    if (!fallout->reliant.empty()) {
      const std::vector<FrequentKey> hot = estimates_.frequent(node.inputs[0], traits.ports[0].key, least_hot_share);
      if (hot.empty()) return;
      why = fmt::format("one has {:.0f}% of a sample, which is worth another exchange after it", 100 * hot[0].share);
    }
    exchange->splits_hot_keys = true;
    graph_.choices.push_back({"spread-keys", node.span,
                              fmt::format("`{}` leaves the rows of a hot {} where they are", traits.keyword,
                                          names(graph_, traits.ports[0].key)),
                              std::move(why)});
    for (const Reader reader : fallout->reliant) plan_exchange(reader);
    for (const NodeId heir : fallout->heirs) {
      Node& spread = graph_.nodes[heir];
      if (spread.route == Route::Hash) spread.note += ", but for hot keys";
      spread.route = Route::Any;
      spread.route_key.clear();
      spread.route_grid = {};
    }
  }

  /// Nothing if the rows of a hot key would only have to meet again, whole.
  [[nodiscard]] std::optional<Fallout> fallout_of(NodeId stream) const {
    Fallout fallout{{stream}};
    for (std::size_t next = 0; next < fallout.heirs.size(); ++next) {
      for (const Reader reader : readers_[fallout.heirs[next]]) {
        const Node& node = graph_.nodes[reader.node];
        const bool is_sample_sort = std::holds_alternative<Sort>(node.op) && node.route == Route::Blocks;
        if (is_sample_sort || std::holds_alternative<Exchange>(node.op)) continue;
        if (node.loop || std::holds_alternative<Halo>(node.op)) return std::nullopt;
        if (reader.port == 0 && added_.contains(reader.node)) continue;
        const Traits traits = traits_of(node.op);
        const Distribution needs = traits.ports[reader.port].distribution;
        const bool has_copy = needs == Distribution::Matched && graph_.nodes[node.inputs[1]].route == Route::Replicate;
        if (needs == Distribution::Any || has_copy) {
          // A union whose inputs disagree has no placement to lose.
          const bool is_new = std::ranges::count(fallout.heirs, reader.node) == 0;
          if (node.route == Route::Hash && is_new) fallout.heirs.push_back(reader.node);
        } else if (needs == Distribution::Matched ? reader.port == 0 : combine_ && traits.combines) {
          fallout.reliant.push_back(reader);
        } else {
          return std::nullopt;
        }
      }
    }
    return fallout;
  }

  /// It puts the rows where the reader was to find them.
  void plan_exchange(Reader reader) {
    const Node& node = graph_.nodes[reader.node];
    const Node& input = graph_.nodes[node.inputs[reader.port]];
    const Traits traits = traits_of(node.op);
    const Columns& key = traits.ports[reader.port].key;
    added_[reader.node] = {
        .route = Route::Hash,
        .key = lineage_.translate(input.route_key, key, key),
        .combined = traits.combines,
        .why = fmt::format("`{}` needs the rows of a hot {} together again", traits.keyword, names(graph_, key)),
        .grid = input.route_grid};
  }

  NodeId append_with_exchange(NodeId id, Node node) {
    if (const auto planned = added_.find(id); planned != added_.end()) {
      const Exchange& exchange = planned->second;
      Node& moved = graph_.nodes[insert_before(graph_, node, 0, exchange, node.loop)];
      moved.note = "sharded by " + names(graph_, exchange.key);
      moved.route = Route::Hash;
      moved.route_key = lineage_.roots(exchange.key);
      moved.route_grid = exchange.grid;
    }
    return append(graph_, std::move(node));
  }

  Graph& graph_;
  Lineage lineage_;
  std::vector<std::vector<Reader>> readers_;
  Estimates estimates_;
  bool combine_;
  std::map<NodeId, Exchange> added_;  ///< By the node whose first port is to read each.
};

}  // namespace

Graph split_hot_keys(Graph graph, const Statistics& statistics, bool combine) {
  HotKeyPlanner(graph, statistics, combine).run();
  return graph;
}

}  // namespace cleave::passes
