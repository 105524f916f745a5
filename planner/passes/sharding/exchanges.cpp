#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "planner/ir/analysis.hpp"
#include "planner/ir/rewriter.hpp"
#include "planner/ir/table_of.hpp"
#include "planner/ir/time_order.hpp"
#include "planner/passes/estimates/estimates.hpp"
#include "planner/passes/passes.hpp"
#include "planner/passes/sharding/grids.hpp"
#include "planner/passes/sharding/keys.hpp"
#include "planner/passes/sharding/placements.hpp"
#include "planner/passes/sharding/replication.hpp"
#include "planner/passes/sharding/sends.hpp"
#include "planner/passes/sharding/sizes.hpp"

namespace cleave::passes {
namespace {

using namespace ir;

struct CarriedKey {
  std::vector<std::size_t> indices;  ///< Among the stream's columns.
  Grid grid;
};

/// The nodes that give their order to a scan with expiries. A shard of that tells from a frontier how far time has
/// come, so their positions must start with the time. And the sorts before loops over spans, since a sample sort would
/// leave each span on one shard.
std::set<NodeId> find_clocks(const Graph& graph) {
  std::set<NodeId> clocks;
  for (const Node& node : graph.nodes) {
    if (std::holds_alternative<SpanRows>(node.op)) clocks.insert(node.inputs[0]);
    const auto* const scan = std::get_if<Scan>(&node.op);
    if (scan != nullptr && scan->emits_expiries()) clocks.insert(order_origin(graph, node.inputs[0]));
  }
  return clocks;
}

/// Decides where each node needs its rows, and has them moved if they are elsewhere.
class Placer {
 public:
  /// It reads `before`, and adds the nodes to `after`.
  Placer(const Graph& before, Graph& after, const Placing& placing)
      : graph_(before),
        after_(after),
        lineage_(before),
        estimates_(before, placing.statistics),
        keys_(before, lineage_, choose_grids(before, placing.statistics.input_bytes),
              placing.spread_keys ? std::optional(KeyDomains(before, lineage_, estimates_)) : std::nullopt),
        small_(find_small_streams(before, placing.statistics.input_bytes)),
        placing_(placing),
        live_(std::ranges::any_of(before.nodes, &Node::live)) {}

  NodeId add(NodeId id, Node node) {
    Placement placement = place(id, node);
    return placements_.record(append(after_, std::move(node)), std::move(placement));
  }

 private:
  Placement place(NodeId id, Node& node) {
    if (node.inputs.empty()) return {makes_blocks(node) ? Route::Blocks : Route::Any};
    if (const auto* write = std::get_if<Write>(&node.op)) place_output(node, graph_.outputs[write->output].name);
    if (auto* exchange = std::get_if<Exchange>(&node.op)) return sends_.route(id, *exchange);
    if (const auto* carry = std::get_if<Carry>(&node.op)) {
      carried_keys_[carry->slot] = choose_carried_key(id, node, *carry);
      place_carried(node, carry->slot, carry->from);
      return of_carried(carry->slot, carry->to);
    }
    if (const auto* leave = std::get_if<Leave>(&node.op)) return of_carried(leave->slot, leave->to);
    const Traits traits = traits_of(node.op);
    if (const auto* next = std::get_if<Next>(&node.op)) place_carried(node, next->slot, next->from);
    if (const std::optional<std::size_t> port = table_port_of(node, traits)) return place_at_table(node, traits, *port);
    if (const auto* halo = std::get_if<Halo>(&node.op)) return place_tiles(node, *halo);
    if (is_sample_sort(id, node)) return {Route::Blocks};
    if (std::holds_alternative<Sort>(node.op)) shorten_positions(node);
    if (deal_windows(node)) return {};
    spread_stacked(node);
    spread_span(node);
    switch (traits.ports[0].distribution) {
      case Distribution::Matched: place_pair(id, node, {traits.ports[0].key, traits.ports[1].key}); break;
      case Distribution::ByKey: place_keyed(id, node, traits); break;
      case Distribution::Any:
        if (node.inputs.size() > 1) return of_interleaved(node, traits);
    }
    const Placement& kept = placements_[node.inputs[0]];
    return kept.route == Route::Blocks && (node.loop || traits.order != RowOrder::Kept) ? Placement() : kept;
  }

  /// A window without keys is sharded by time instead. Its combiner makes the panes that are routed. Running totals
  /// need all the earlier panes.
  bool deal_windows(Node& node) {
    const auto* const window = std::get_if<Window>(&node.op);
    if (window == nullptr || !window->group.keys.empty() || window->since != 0 || node.loop) return false;
    if (!placing_.spread_keys || !placing_.combine || placements_[node.inputs[0]].route == Route::Gather) return false;
    placements_.move(node, 0,
                     {.route = Route::Hash,
                      .key = {window->time},
                      .combined = true,
                      .why = fmt::format("{} has no key, so each shard gets some of the windows", subject(node))});
    return true;
  }

  /// One shard makes the rows of a `stack`, but all share the work on them, which may also follow a match.
  void spread_stacked(Node& node) {
    if (!is_costly_map(node) || placements_[node.inputs[0]].route != Route::Gather) return;
    const Node* source = &after_.nodes[node.inputs[0]];
    while (!source->inputs.empty() && traits_of(source->op).ports[0].distribution != Distribution::ByKey &&
           source->route == Route::Gather && source->loop == node.loop) {
      source = &after_.nodes[source->inputs[0]];
    }
    if (!std::holds_alternative<Stack>(source->op)) return;
    placements_.move(node, 0, {.why = fmt::format("the shards share the work on the rows of {}", subject(*source))});
  }

  /// The rows of a span are neighbours in their input, so they mostly come on one shard.
  void spread_span(Node& node) {
    if (!node.loop || !is_costly_map(node) || placements_[node.inputs[0]].route == Route::Hash) return;
    const Node* source = &after_.nodes[node.inputs[0]];
    const auto passes_rows = []<class Kind>(const Kind&) { return is_one_of<Kind, Map, Assert, Lookup, Without>; };
    while (source->loop == node.loop && std::visit(passes_rows, source->op)) source = &after_.nodes[source->inputs[0]];
    if (source->loop != node.loop || !std::holds_alternative<SpanRows>(source->op)) return;
    placements_.move(node, 0, {.why = "the shards share the work on the rows of each span"});
  }

  /// The blocks of a range are sized by its length, which must therefore be known.
  static bool makes_blocks(const Node& source) {
    return !source.loop && traits_of(source.op).cardinality.of != Cardinality::Of::Nothing;
  }

  /// Whether a node is a sort that has all its rows at once, and gives each shard whole ranges of their order. Any
  /// other sorts each shard's rows where they are.
  [[nodiscard]] bool is_sample_sort(NodeId id, const Node& node) const {
    const auto* sort = std::get_if<Sort>(&node.op);
    if (sort == nullptr || sort->limit || node.streams || node.loop || live_ || clocks_.contains(id)) return false;
    return placements_[node.inputs[0]].route != Route::Gather || !small_[graph_.nodes[id].inputs[0]];
  }

  /// Whether the positions of an ordered stream fall into blocks of a useful size. Those that are sort keys need
  /// not, unless they start with a time.
  [[nodiscard]] bool has_blocks(NodeId stream) const {
    const Node& origin = after_.nodes[order_origin(after_, stream)];
    if (const auto* sort = std::get_if<Sort>(&origin.op)) {
      return origin.route == Route::Blocks || (origin.streams && is_temporal(graph_[sort->keys[0].column].type.scalar));
    }
    return std::visit([]<class Kind>(const Kind&) { return is_one_of<Kind, Read, Range, Scan, Stack, Window>; },
                      origin.op);
  }

  /// Gives each shard whole runs of an output's order, which it can write without a merge.
  void place_output(Node& node, const std::string& name) {
    const Route now = placements_[node.inputs[0]].route;
    if (live_ || !after_.nodes[node.inputs[0]].ordered || placing_.parted_outputs.contains(name)) return;
    if (now == Route::Blocks || now == Route::Gather) return;
    const bool by_blocks = has_blocks(node.inputs[0]);
    placements_.move(node, 0,
                     {.route = by_blocks ? Route::Blocks : Route::Gather,
                      .why = fmt::format("output `{}` is in order, so {}", name,
                                         by_blocks ? "each shard writes whole blocks of it" : "one shard merges it"),
                      .orders = true});
  }

  [[nodiscard]] CarriedKey choose_carried_key(NodeId id, const Node& node, const Carry& carry) const {
    if (table_of(after_, node.inputs[0])) {
      const Placement& table = placements_[node.inputs[0]];
      return {indices_in(carry.to, lineage_.translate(table.key, carry.from, carry.to)), table.grid};
    }
    const Columns key = carry.table ? keys_.narrow(key_of_table(carry), id) : keys_.preferred(id);
    return {indices_in(carry.to, key), keys_.grid_of(key)};
  }

  [[nodiscard]] Columns carried_key(std::size_t slot, const Columns& columns) const {
    Columns key;
    for (const std::size_t index : carried_keys_.at(slot).indices) key.push_back(columns[index]);
    return key;
  }

  [[nodiscard]] Placement of_carried(std::size_t slot, const Columns& columns) const {
    Columns key = carried_key(slot, columns);
    return {key.empty() ? Route::Any : Route::Hash, std::move(key), carried_keys_.at(slot).grid};
  }

  /// A carried stream starts each round hashed by the key that its readers prefer, so rows that keep their key never
  /// move.
  void place_carried(Node& node, std::size_t slot, const Columns& columns) {
    const Columns key = carried_key(slot, columns);
    const Grid& grid = carried_keys_.at(slot).grid;
    if (key.empty() || placements_[node.inputs[0]] == Placement{Route::Hash, lineage_.roots(key), grid}) return;
    placements_.move(node, 0,
                     {.route = Route::Hash,
                      .key = key,
                      .why = fmt::format("each round needs the carried rows of each {} together", names(graph_, key)),
                      .grid = grid});
  }

  /// Of a node that matches a stream with a table, the port of the table.
  [[nodiscard]] std::optional<std::size_t> table_port_of(const Node& node, const Traits& traits) const {
    for (std::size_t port = 0; node.inputs.size() == 2 && port < 2; ++port) {
      if (!traits.ports[port].key.empty() && table_of(after_, node.inputs[port])) return port;
    }
    return std::nullopt;
  }

  /// A table never moves, so the other input comes to it.
  Placement place_at_table(Node& node, const Traits& traits, std::size_t port) {
    const Placement table = placements_[node.inputs[port]];
    const Columns key = lineage_.translate(table.key, traits.ports[port].key, traits.ports[1 - port].key);
    if (placements_[node.inputs[1 - port]] != Placement{Route::Hash, lineage_.roots(key), table.grid}) {
      placements_.move(node, 1 - port,
                       {.route = Route::Hash,
                        .key = key,
                        .why = fmt::format("{} needs its rows on the shards that hold those of `{}`", subject(node),
                                           after_.nodes[node.inputs[port]].name),
                        .grid = table.grid});
    }
    if (!std::holds_alternative<TableEdit>(node.op)) return placements_[node.inputs[0]];
    return {Route::Hash, lineage_.roots(lineage_.translate(table.key, traits.ports[0].key, node.columns)), table.grid};
  }

  /// The edges are routed as the tiles are. If the grid wraps, that must be alike for keys that count as the same.
  Placement place_tiles(Node& node, const Halo& halo) {
    Placement wanted{Route::Hash, lineage_.roots(halo.keys),
                     halo.wrap.empty() ? keys_.grid_of(halo.keys) : Grid{halo.wrap}};
    if (placements_[node.inputs[0]] == wanted) return wanted;
    placements_.move(node, 0,
                     {.route = Route::Hash,
                      .key = halo.keys,
                      .why = fmt::format("{} needs neighbouring tiles together", subject(node)),
                      .grid = wanted.grid});
    return wanted;
  }

  /// Whether a node is a `number` or `take` without keys that passes on too many rows for one shard, and can do with a
  /// running sum of the sizes of their blocks. A `take` that ends its input reports from one shard how far it has come.
  [[nodiscard]] bool counts_by_blocks(NodeId id, const Node& node) const {
    const auto* number = std::get_if<Number>(&node.op);
    const auto* take = std::get_if<Take>(&node.op);
    const bool counts =
        number != nullptr ? number->keys.empty() : take != nullptr && take->keys.empty() && !take->ends_source;
    return counts && !small_[id] && !node.loop && !live_ && node.ordered && has_blocks(node.inputs[0]);
  }

  void place_keyed(NodeId id, Node& node, const Traits& traits) {
    const Columns& key = traits.ports[0].key;
    const Placement& now = placements_[node.inputs[0]];
    const bool stays_single = now.route == Route::Gather && (key.empty() || small_[graph_.nodes[id].inputs[0]]);
    if (stays_single || is_in_place(id, node, key)) return;
    if (counts_by_blocks(id, node)) {
      if (now.route == Route::Blocks) return;
      return placements_.move(
          node, 0, {.route = Route::Blocks, .why = fmt::format("{} counts whole blocks of the order", subject(node))});
    }
    Exchange exchange{.combined = placing_.combine && traits.combines};
    if (key.empty()) {
      exchange.route = Route::Gather;
      exchange.why = fmt::format("{} has no key, so one shard must see {}", subject(node),
                                 exchange.combined ? "what the others found" : "every row");
    } else {
      exchange.route = Route::Hash;
      exchange.key = keys_.narrow(key, id);
      exchange.grid = keys_.grid_of(exchange.key);
      exchange.why = fmt::format("{} needs the rows of each {} together", subject(node), names(graph_, key));
      if (exchange.key != key) exchange.why += "; this part of its key also serves what follows";
    }
    placements_.move(node, 0, std::move(exchange));
  }

  /// A sort breaks ties by its input's positions, so a position holds the keys of every earlier sort, and a chain of
  /// sorts would cost the square of its length. Where the rows are on one shard, a Renumber replaces their positions
  /// with a count. After `max_stacked_sorts` they are gathered for that purpose.
  void shorten_positions(Node& node) {
    constexpr std::size_t max_stacked_sorts = 4;
    const std::size_t stacked = placements_.stacked_sorts(node.inputs[0]);
    if (stacked >= max_stacked_sorts && placements_[node.inputs[0]].route != Route::Gather) {
      placements_.move(
          node, 0,
          {.route = Route::Gather,
           .why = fmt::format("{} breaks ties by many sorts before it, which one shard merges", subject(node))});
    }
    if (stacked == 0 || placements_[node.inputs[0]].route != Route::Gather) return;
    placements_.record(insert_before(after_, node, 0, Renumber{}, node.loop), {Route::Gather});
  }

  [[nodiscard]] bool copies_right_side(NodeId id, const Node& node) const {
    const NodeId right = graph_.nodes[id].inputs[1];
    const bool seems_small = small_[right] && !outlasts(node.inputs[0], node.inputs[1]);
    if (live_ || node.loop) return seems_small;
    return seems_small ? fits_every_shard(estimates_, right) : is_worth_replicating(graph_, estimates_, id);
  }

  /// Places both sides of a `join`, `lookup` or `without`. Only the right side is ever replicated, since every copy of
  /// a left row without a match could be emitted.
  void place_pair(NodeId id, Node& node, const Match& match) {
    const Placement left = placements_[node.inputs[0]];
    const Placement right = placements_[node.inputs[1]];
    const std::vector<NodeId>& original = graph_.nodes[id].inputs;
    if (right.route == Route::Replicate || (left.route == Route::Gather && right.route == Route::Gather)) return;

    Columns key;
    Grid grid;
    if (is_in_place(id, node, match.left)) {
      key = left.key;
      grid = left.grid;
    } else if (match.left.empty() || copies_right_side(id, node)) {
      const char* reason = match.left.empty() ? "has no key" : "has a small right side";
      if (std::holds_alternative<Sieve>(node.op)) reason = "needs all the keys of its right side";
      placements_.move(node, 1,
                       {.route = Route::Replicate,
                        .why = fmt::format("{} {}, so every shard gets a copy of that side and the left stays put",
                                           subject(node), reason)});
      return;
    } else if (placements_.is_hashed_within(node.inputs[1], match.right) &&
               !keys_.crowds(original[0], lineage_.translate(right.key, match.right, match.left), match.left)) {
      key = lineage_.translate(right.key, match.right, match.left);
      grid = right.grid;
    } else {
      key = keys_.narrow(match.left, id);
      grid = keys_.grid_of(key);
    }
    for (std::size_t port = 0; port < 2; ++port) {
      Columns side = lineage_.translate(key, match.left, port == 0 ? match.left : match.right);
      if (placements_[node.inputs[port]] == Placement{Route::Hash, lineage_.roots(side), grid}) continue;
      placements_.move(node, port,
                       {.route = Route::Hash,
                        .key = std::move(side),
                        .why = fmt::format("{} needs its {} side on the same shards as the rows that match it",
                                           subject(node), port == 0 ? "left" : "right"),
                        .grid = grid});
    }
  }

  /// The placement of the result of a `union`, which moves neither input: it has one only if both inputs agree.
  [[nodiscard]] Placement of_interleaved(const Node& node, const Traits& traits) const {
    const auto of_side = [&](std::size_t port) -> Placement {
      const Placement& side = placements_[node.inputs[port]];
      const std::vector<Copy>& copies = traits.ports[port].copies;
      if (side.route == Route::Gather) return side;
      if (!placements_.is_hashed_within(node.inputs[port], sources_of(copies))) return {};
      return {Route::Hash, lineage_.translate(side.key, sources_of(copies), targets_of(copies)), side.grid};
    };
    return of_side(0) == of_side(1) ? of_side(0) : Placement();
  }

  /// Whether `one` is outside a loop that `other` is in. Then `one` is exchanged once, and `other` in every round.
  [[nodiscard]] bool outlasts(NodeId one, NodeId other) const {
    return placing_.pin && after_.nodes[one].loop < after_.nodes[other].loop;
  }

  /// Whether the first input may stay where it is. Outside a loop it moves on from a part of the key that crowds it.
  [[nodiscard]] bool is_in_place(NodeId id, const Node& node, const Columns& key) const {
    if (!placements_.is_hashed_within(node.inputs[0], key)) return false;
    const Columns part = lineage_.translate(placements_[node.inputs[0]].key, key, key);
    return node.loop || !keys_.crowds(graph_.nodes[id].inputs[0], part, key);
  }

  [[nodiscard]] std::string subject(const Node& node) const { return name_step(graph_, node); }

  const Graph& graph_;
  Graph& after_;
  Lineage lineage_;
  Estimates estimates_;
  KeyChooser keys_;
  std::vector<bool> small_;
  const Placing& placing_;
  bool live_;
  std::set<NodeId> clocks_ = find_clocks(graph_);
  std::map<std::size_t, CarriedKey> carried_keys_;  ///< By slot.
  Placements placements_{graph_, after_, lineage_, placing_.pin};
  SendRouter sends_{graph_, lineage_, keys_, small_};
};

}  // namespace

Graph place_exchanges(Graph graph, const Placing& placing) {
  const Graph before = graph;
  Placer placer(before, graph, placing);
  rewrite_nodes(graph, [&](NodeId id, Node node) { return placer.add(id, std::move(node)); });
  return graph;
}

}  // namespace cleave::passes
