#include "planner/passes/loops/products.hpp"

#include <algorithm>
#include <iterator>
#include <set>
#include <utility>
#include <variant>

#include "planner/ir/analysis.hpp"
#include "planner/ir/lineage.hpp"
#include "planner/ir/table_of.hpp"
#include "planner/passes/estimates/estimates.hpp"

namespace cleave::passes {
namespace {

using namespace ir;

class ProductFinder {
 public:
  ProductFinder(const Graph& graph, const Statistics& statistics, const std::vector<std::size_t>& shards)
      : graph_(graph), shards_(shards), lineage_(graph), readers_(readers(graph)), estimates_(graph, statistics) {}

  [[nodiscard]] std::optional<Product> starting_at(NodeId pin) const {
    std::optional<Product> product = follow(pin);
    if (!product) return std::nullopt;
    const Node& match = graph_.nodes[product->match];
    const Traits grouping = traits_of(graph_.nodes[product->group].op);
    const Columns keys = traits_of(match.op).ports[0].key;
    const Columns& group_keys = grouping.ports[0].key;
    if (keys.empty() || group_keys.empty() || grouping.ports[0].needs_order ||
        !lineage_.within(group_keys, graph_.nodes[pin].columns)) {
      return std::nullopt;
    }
    // A version of a table has no rows of its own.
    const bool reads_table = table_of(graph_, pin) || table_of(graph_, match.inputs[1]);
    if (reads_table || std::holds_alternative<Pin>(graph_.nodes[match.inputs[1]].op)) return std::nullopt;
    const auto* const lookup = std::get_if<Lookup>(&match.op);
    const bool drops = lookup == nullptr || lookup->unmatched == Unmatched::Drop;
    if (drops && !is_dense(match.inputs[1], product->source)) return std::nullopt;
    if (!product->exchange) return product;

    if (hash_exchange(product->source) != nullptr && readers_[product->source].size() == 1) {
      product->entry.push_back(product->source);
      product->source = graph_.nodes[product->source].inputs[0];
    }
    return would_crowd(*product) ? std::nullopt : product;
  }

 private:
  [[nodiscard]] const Exchange* hash_exchange(NodeId id) const {
    const auto* const exchange = std::get_if<Exchange>(&graph_.nodes[id].op);
    return exchange != nullptr && !exchange->send && exchange->route == Route::Hash ? exchange : nullptr;
  }

  /// The nodes from a Pin to a group, if they have the shape of a product.
  [[nodiscard]] std::optional<Product> follow(NodeId pin) const {
    Product product{graph_.nodes[pin].inputs[0], {pin}};
    for (NodeId id = pin; readers_[id].size() == 1 && readers_[id][0].port == 0;) {
      const bool is_first = id == pin;
      id = readers_[id][0].node;
      const Operator& op = graph_.nodes[id].op;
      if (graph_.nodes[id].loop != graph_.nodes[pin].loop) break;
      if (is_first) {
        if (!std::holds_alternative<Lookup>(op) && !std::holds_alternative<Join>(op)) break;
        product.match = id;
      } else if (std::holds_alternative<Group>(op)) {
        product.group = id;
        return product;
      } else if (!product.exchange && hash_exchange(id) != nullptr) {
        product.exchange = id;
      } else if (!product.exchange && std::holds_alternative<Map>(op) && !traits_of(op).may_fail) {
        product.maps.push_back(id);
      } else {
        break;
      }
    }
    return std::nullopt;
  }

  /// The streams that a node's rows come from, in this round or the one before.
  [[nodiscard]] std::vector<NodeId> parents_of(const Node& node) const {
    std::vector<NodeId> parents = node.inputs;
    if (std::holds_alternative<Lookup>(node.op)) parents.pop_back();
    const auto* const carry = std::get_if<Carry>(&node.op);
    for (NodeId other = 0; carry != nullptr && other < graph_.nodes.size(); ++other) {
      const auto* const next = std::get_if<Next>(&graph_.nodes[other].op);
      if (next != nullptr && next->slot == carry->slot) parents.push_back(other);
    }
    return parents;
  }

  static bool may_thin_out(const Operator& op) {
    const auto is_filter = [](const RowStep& step) { return std::holds_alternative<Filter>(step); };
    if (const auto* map = std::get_if<Map>(&op)) return std::ranges::any_of(map->steps, is_filter);
    if (const auto* group = std::get_if<Group>(&op)) return group->keys.empty();
    return !std::visit(
        []<class Kind>(const Kind&) {
          return is_one_of<Kind, Lookup, Join, Union, Distinct, Exchange, Pin, Carry, Next, Leave, Assert>;
        },
        op);
  }

  /// Whether most edges are likely to have a value in every round: the values come from the edges or from other large
  /// streams, by steps that drop few rows. If not, a match that drops edges does better to start from the values.
  [[nodiscard]] bool is_dense(NodeId values, NodeId edges) const {
    constexpr double most_edges_a_value = 128;
    std::set<NodeId> met{edges};
    for (NodeId id = edges; !graph_.nodes[id].inputs.empty();) met.insert(id = graph_.nodes[id].inputs[0]);
    for (std::vector<NodeId> open{values}; !open.empty();) {
      const NodeId id = open.back();
      open.pop_back();
      if (!met.insert(id).second) continue;
      const Node& node = graph_.nodes[id];
      const bool is_sized = !node.loop && estimates_.is_known(id) && estimates_.is_known(edges);
      if (is_sized && estimates_.rows(id) * most_edges_a_value >= estimates_.rows(edges)) continue;
      if (node.inputs.empty() || may_thin_out(node.op)) return false;
      std::ranges::copy(parents_of(node), std::back_inserter(open));
    }
    return true;
  }

  /// Whether a few shards would have most of many edges, which combiners would have spared.
  [[nodiscard]] bool would_crowd(const Product& product) const {
    constexpr double few_edges = 1 << 16;
    constexpr double fewest_groups_a_shard = 64;
    constexpr double largest_group = 1.5;  // In even shares of a shard.
    const NodeId edges = product.source;
    const auto shards = static_cast<double>(shards_[graph_.nodes[edges].location]);
    if (shards == 1 || !estimates_.is_known(edges) || estimates_.rows(edges) <= few_edges) return false;
    const Columns& columns = graph_.nodes[edges].columns;
    const Columns key = lineage_.translate(hash_exchange(*product.exchange)->key, columns, columns);
    return estimates_.distinct(edges, key) < fewest_groups_a_shard * shards ||
           !estimates_.frequent(edges, key, largest_group / shards).empty();
  }

  const Graph& graph_;
  const std::vector<std::size_t>& shards_;
  Lineage lineage_;
  std::vector<std::vector<Reader>> readers_;
  Estimates estimates_;
};

}  // namespace

std::vector<Product> find_products(const Graph& graph, const Statistics& statistics,
                                   const std::vector<std::size_t>& shards) {
  std::vector<Product> products;
  if (graph.loops.empty()) return products;
  const ProductFinder finder(graph, statistics, shards);
  for (NodeId id = 0; id < graph.nodes.size(); ++id) {
    if (!std::holds_alternative<Pin>(graph.nodes[id].op)) continue;
    if (std::optional<Product> product = finder.starting_at(id)) products.push_back(std::move(*product));
  }
  return products;
}

}  // namespace cleave::passes
