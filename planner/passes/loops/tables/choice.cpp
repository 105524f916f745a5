#include "planner/passes/loops/tables/choice.hpp"

#include <algorithm>
#include <tuple>
#include <utility>

#include "planner/ir/table_of.hpp"
#include "planner/passes/loops/tables/settling.hpp"

namespace cleave::passes {
namespace {

using namespace ir;
using CarriedColumns = std::vector<std::size_t>;

class TableChooser {
 public:
  TableChooser(const Graph& graph, const Lineage& lineage, const std::vector<std::vector<Reader>>& readers,
               NodeId carry, NodeId next)
      : graph_(graph),
        lineage_(lineage),
        readers_(readers),
        carry_(carry),
        next_(next),
        carried_(std::get<Carry>(graph.nodes[carry].op).to) {}

  [[nodiscard]] std::variant<TableChoice, std::string> choose(Chain chain) const {
    if (std::ranges::none_of(chain.links, &Link::has_changing_input)) return "no stream brings changes to its rows";
    if (chain.key_columns.empty()) return "its rows have no key that stays, and by which they are changed";
    TableChoice choice{std::move(chain), {}};
    for (const Reader reader : readers_[carry_]) {
      const Link& first = choice.chain.links[0];
      if (reader.node != first.node || reader.port != first.port) choice.uses.push_back(follow(reader, choice.chain));
    }
    choice.key = choose_key(choice);
    if (choice.key.empty()) return "no step matches its rows by a key, and `union` alone moves none of them";
    for (TableUse& use : choice.uses) use.way = way_of(use, choice.key);
    if (!is_edited(choice.chain, choice.key)) {
      const Settling settling = find_settling(graph_, lineage_, readers_, carry_, next_, choice.chain);
      if (!settling.obstacle.empty()) return settling.obstacle;
      if (const std::optional<NodeId> late = find_late_step(choice.chain)) {
        return name_step(graph_, *late) + " must come after steps that need its changes";
      }
      choice.revises = settling.settles;
    }
    for (const TableUse& use : choice.uses) {
      if (use.way == TableUse::Way::Replay && leads_to_keyed_step(use.first)) {
        return name_step(graph_, use.last.node) + " needs all its rows in every round";
      }
      if (choice.revises == Settles::WhenSeen && (use.way == TableUse::Way::Replay || !has_changing_side(use.last))) {
        return name_step(graph_, use.last.node) + " reads it whole in every round, and any of its rows may change";
      }
    }
    return choice;
  }

 private:
  [[nodiscard]] bool is_in_body(NodeId id) const { return graph_.nodes[id].loop == graph_.nodes[carry_].loop; }
  [[nodiscard]] NodeId other_side(Reader reader) const { return graph_.nodes[reader.node].inputs[1 - reader.port]; }
  [[nodiscard]] bool has_changing_side(Reader reader) const { return is_in_body(other_side(reader)); }

  [[nodiscard]] TableUse follow(Reader reader, const Chain& chain) const {
    TableUse use{reader, {}, reader};
    const auto can_pass = [&](NodeId id) {
      const Operator& op = graph_.nodes[id].op;
      return std::holds_alternative<Map>(op) && is_in_body(id) && readers_[id].size() == 1 && !traits_of(op).may_fail;
    };
    for (; can_pass(use.last.node); use.last = readers_[use.last.node][0]) use.maps.push_back(use.last.node);
    const Node& node = graph_.nodes[use.last.node];
    const Match* const match = match_of(node.op);
    if (match == nullptr || !is_in_body(use.last.node) || (use.last.port == 0 && !drops_unmatched(node.op))) return use;
    NodeId other = other_side(use.last);
    if (table_of(graph_, other) || std::ranges::count(chain.links, use.last.node, &Link::node) != 0) return use;
    while (std::holds_alternative<Map>(graph_.nodes[other].op)) other = graph_.nodes[other].inputs[0];
    if (other != carry_) use.matched = lineage_.find(use.last.port == 0 ? match->left : match->right, carried_);
    return use;
  }

  [[nodiscard]] TableUse::Way way_of(const TableUse& use, const CarriedColumns& key) const {
    const auto is_matched = [&](std::size_t column) {
      return std::ranges::count(use.matched, std::optional(column)) != 0;
    };
    if (!std::ranges::all_of(key, is_matched)) return TableUse::Way::Replay;
    const Node& node = graph_.nodes[use.last.node];
    const auto renames = [&](NodeId id) { return only_renames(graph_, graph_.nodes[id]); };
    bool probes = use.last.port == 1 && use.matched.size() == key.size() && std::ranges::all_of(use.maps, renames);
    // The errors of a lookup name its keys in their order.
    if (const auto* lookup = std::get_if<Lookup>(&node.op)) {
      const auto is_named_so = [&](VariableId one, std::size_t column) {
        return lineage_.root(one) == carried_[column] && graph_[one].name == graph_[carried_[column]].name;
      };
      probes = probes && std::ranges::equal(lookup->match.right, key, is_named_so);
    }
    // A join indexes a pinned side once, and so does less than a probe for each of those rows would.
    if (probes && (has_changing_side(use.last) || !std::holds_alternative<Join>(node.op))) return TableUse::Way::Probe;
    // Ordered left rows that a failure has cut short must still be matched, since one of them may fail too.
    const bool can_wait = use.last.port == 0 || !graph_.nodes[node.inputs[0]].ordered;
    return has_changing_side(use.last) && can_wait ? TableUse::Way::Fetch : TableUse::Way::Replay;
  }

  /// Of the keys that the chain allows, the one that serves the most readers, and then the one that serves them best.
  [[nodiscard]] CarriedColumns choose_key(const TableChoice& choice) const {
    const CarriedColumns& allowed = choice.chain.key_columns;
    std::vector<CarriedColumns> keys;
    for (const TableUse& use : choice.uses) {
      CarriedColumns key;
      for (const std::optional<std::size_t> column : use.matched) {
        if (column && std::ranges::count(allowed, *column) > std::ranges::count(key, *column)) key.push_back(*column);
      }
      if (!key.empty()) keys.push_back(std::move(key));
    }
    const auto is_keyed = [&](const Link& link) {
      return traits_of(graph_.nodes[link.node].op).ports[0].distribution != Distribution::Any;
    };
    if (std::ranges::any_of(choice.chain.links, is_keyed)) keys.push_back(allowed);
    if (keys.empty()) return {};
    return std::ranges::min(keys, {}, [&](const CarriedColumns& key) {
      const auto count = [&](TableUse::Way way) {
        return std::ranges::count(choice.uses, way, [&](const TableUse& use) { return way_of(use, key); });
      };
      return std::tuple(count(TableUse::Way::Replay), -std::ssize(key), count(TableUse::Way::Fetch));
    });
  }

  /// Whether each step of the chain can become an edit.
  [[nodiscard]] bool is_edited(const Chain& chain, const CarriedColumns& key) const {
    return chain.only_edits && std::ranges::all_of(chain.links, [&](const Link& link) {
             const Match* const match = match_of(graph_.nodes[link.node].op);
             if (readers_[link.node].size() != 1) return false;
             return match == nullptr || match->left.size() == key.size();
           });
  }

  /// The chain's steps must wait for all the streams that name its keys. Gives one of those that needs them, or
  /// whose failure would be reported in place of theirs.
  [[nodiscard]] std::optional<NodeId> find_late_step(const Chain& chain) const {
    std::vector<bool> waits(graph_.nodes.size());
    std::vector<NodeId> awaited;
    for (const Link& link : chain.links) {
      waits[link.node] = true;
      if (link.has_changing_input()) awaited.push_back(other_side({link.node, link.port}));
    }
    bool may_have_failed = false;
    for (NodeId id = chain.links[0].node; id <= std::ranges::max(awaited); ++id) {
      const Node& node = graph_.nodes[id];
      waits[id] = waits[id] || std::ranges::any_of(node.inputs, [&](NodeId input) { return waits[input]; });
      const bool may_fail = traits_of(node.op).may_fail;
      if (waits[id] ? std::ranges::count(awaited, id) != 0 || !is_in_body(id) : may_have_failed && may_fail) return id;
      may_have_failed = may_have_failed || (waits[id] && may_fail);
    }
    return std::nullopt;
  }

  /// Whether the rows go to a match or a keyed step of this loop. A table would spare little beside that.
  [[nodiscard]] bool leads_to_keyed_step(Reader first) const {
    std::vector<bool> is_met(graph_.nodes.size());
    for (std::vector<Reader> open{first}; !open.empty();) {
      const Reader reader = open.back();
      open.pop_back();
      const PortTraits port = traits_of(graph_.nodes[reader.node].op).ports[reader.port];
      if (!is_in_body(reader.node) || is_met[reader.node]) continue;
      is_met[reader.node] = true;
      if (port.distribution != Distribution::Any && !port.key.empty()) return true;
      const auto* const map = std::get_if<Map>(&graph_.nodes[reader.node].op);
      const auto filters = [](const RowStep& step) { return std::holds_alternative<Filter>(step); };
      if (port.distribution == Distribution::ByKey || (map != nullptr && std::ranges::any_of(map->steps, filters)))
        continue;
      open.insert(open.end(), readers_[reader.node].begin(), readers_[reader.node].end());
    }
    return false;
  }

  const Graph& graph_;
  const Lineage& lineage_;
  const std::vector<std::vector<Reader>>& readers_;
  NodeId carry_;
  NodeId next_;
  const Columns& carried_;
};

}  // namespace

std::variant<TableChoice, std::string> choose_table(const Graph& graph, const Lineage& lineage,
                                                    const std::vector<std::vector<Reader>>& readers, NodeId carry,
                                                    NodeId next) {
  const TableChooser chooser(graph, lineage, readers, carry, next);
  std::optional<std::string> first_reason;
  for (Chain& chain : find_chains(graph, lineage, carry, next)) {
    std::variant<TableChoice, std::string> choice = chooser.choose(std::move(chain));
    if (std::holds_alternative<TableChoice>(choice)) return choice;
    if (!first_reason) first_reason = std::get<std::string>(std::move(choice));
  }
  return first_reason.value_or("each round makes its rows anew");
}

}  // namespace cleave::passes
