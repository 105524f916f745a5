#include "planner/passes/loops/tables/hold_tables.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "planner/ir/rewriter.hpp"
#include "planner/ir/sorting_nodes.hpp"
#include "planner/passes/loops/tables/choice.hpp"
#include "planner/passes/loops/tables/settling.hpp"

namespace cleave::passes {
namespace {

using namespace ir;

/// Rewrites one carried stream. It appends the new nodes, and puts them in their places at the end.
class TableMaker {
 public:
  TableMaker(Graph& graph, const Lineage& lineage, NodeId carry, NodeId next, const TableChoice& choice)
      : graph_(graph), lineage_(lineage), carry_(carry), next_(next), choice_(choice), order_(choice.key) {
    const Columns& carried = std::get<Carry>(graph.nodes[carry].op).to;
    for (std::size_t column = 0; column < carried.size(); ++column) {
      if (std::ranges::count(choice.key, column) == 0) order_.push_back(column);
    }
    columns_ = reordered(carried);
  }

  void run() && {
    const std::size_t old_nodes = graph_.nodes.size();
    const NodeId last_version = choice_.revises ? revise() : edit();
    for (const TableUse& use : choice_.uses) serve(use);

    auto& carry = std::get<Carry>(graph_.nodes[carry_].op);
    carry.from = reordered(carry.from);
    graph_.nodes[carry_].columns = carry.to = columns_;
    carry.table = Table{carry.slot, choice_.key.size(), choice_.revises.value_or(Settles::AtOnce)};
    std::get<Next>(graph_.nodes[next_].op).from = columns_;
    graph_.nodes[next_].inputs = {last_version};
    graph_.nodes[next_].columns.clear();
    for (Node& node : graph_.nodes) {
      if (auto* leave = std::get_if<Leave>(&node.op); leave != nullptr && leave->slot == carry.slot) {
        leave->to = reordered(leave->to);
      }
    }
    sort_nodes(graph_, old_nodes, dropped_);
  }

 private:
  /// Something for each carried column, in the order of the table's.
  template <class Items>
  [[nodiscard]] Columns reordered(const Items& items, std::size_t first = 0, std::size_t end = SIZE_MAX) const {
    Columns columns;
    for (std::size_t at = first; at < std::min(end, order_.size()); ++at) {
      columns.push_back(std::optional<VariableId>(items[order_[at]]).value());
    }
    return columns;
  }
  [[nodiscard]] Columns key_among(const auto& items) const { return reordered(items, 0, choice_.key.size()); }
  [[nodiscard]] Columns values_among(const auto& items) const { return reordered(items, choice_.key.size()); }
  [[nodiscard]] Columns key() const { return {columns_.begin(), columns_.begin() + std::ssize(choice_.key)}; }
  [[nodiscard]] NodeId other_input(NodeId id, std::size_t port) const { return graph_.nodes[id].inputs[1 - port]; }

  /// A node with the table's columns, which stands in the program where `like` does.
  [[nodiscard]] Node table_node(Operator op, std::vector<NodeId> inputs, NodeId like) const {
    const Node& carry = graph_.nodes[carry_];
    return {.op = std::move(op),
            .inputs = std::move(inputs),
            .columns = columns_,
            .location = carry.location,
            .span = graph_.nodes[like].span,
            .name = carry.name,
            .live = carry.live,
            .loop = carry.loop};
  }

  [[nodiscard]] NodeId before_renames(NodeId id) const {
    while (only_renames(graph_, graph_.nodes[id])) id = graph_.nodes[id].inputs[0];
    return id;
  }

  /// Whether a version erases the keys of just those rows, none of which can be null.
  [[nodiscard]] bool erases_keys_of(NodeId version, NodeId rows, const Columns& keys) const {
    const auto* const before = std::get_if<TableEdit>(&graph_.nodes[version].op);
    const auto is_optional = [&](VariableId column) { return graph_[column].type.optional; };
    return before != nullptr && before->edit == Edit::Erase && std::ranges::none_of(keys, is_optional) &&
           before_renames(graph_.nodes[version].inputs[1]) == before_renames(rows) &&
           lineage_.roots(before->match.right) == lineage_.roots(keys);
  }

  /// Turns each `without` and `union` into an edit, and gives the last version.
  NodeId edit() {
    NodeId version = carry_;
    for (const Link& link : choice_.chain.links) {
      if (!link.has_changing_input()) {
        dropped_.insert(link.node);
        continue;
      }
      const NodeId rows = other_input(link.node, link.port);
      TableEdit edit{Edit::Erase, {key(), key_among(link.partners)}};
      if (std::holds_alternative<Union>(graph_.nodes[link.node].op)) {
        edit.edit = erases_keys_of(version, rows, edit.match.right) ? Edit::Replace : Edit::Insert;
        edit.values = values_among(link.partners);
      }
      if (edit.edit == Edit::Replace) {
        dropped_.insert(version);
        version = graph_.nodes[version].inputs[0];
      }
      graph_.nodes[link.node] = table_node(std::move(edit), {version, rows}, link.node);
      version = link.node;
    }
    return version;
  }

  /// Has the chain work on the rows of the keys that its other inputs name, and gives the version with its results.
  NodeId revise() {
    std::vector<std::pair<NodeId, Columns>> named;
    for (const Link& link : choice_.chain.links) {
      if (!link.has_changing_input()) continue;
      std::pair keys(other_input(link.node, link.port), key_among(link.partners));
      if (std::ranges::count(named, keys) == 0) named.push_back(std::move(keys));
    }
    const Link& first = choice_.chain.links[0];
    auto [stream, keys] = named[0];
    for (std::size_t at = 1; at < named.size(); ++at) {
      Union both{keys, named[at].second, {}};
      for (std::size_t part = 0; part < keys.size(); ++part) {
        Variable merged = graph_[keys[part]];
        merged.type.optional = merged.type.optional || graph_[both.right[part]].type.optional;
        both.merged.push_back(graph_.add(std::move(merged)));
      }
      keys = both.merged;
      stream = append(graph_, table_node(std::move(both), {stream, named[at].first}, first.node));
      graph_.nodes[stream].columns = keys;
    }
    const NodeId fetch =
        append(graph_, table_node(TableFetch{{key(), keys}, Fetched::Revised}, {carry_, stream}, first.node));
    graph_.nodes[first.node].inputs[first.port] = fetch;
    const Columns made = std::get<Next>(graph_.nodes[next_].op).from;
    return append(graph_, table_node(TableEdit{Edit::Revise, {key(), key_among(made)}, values_among(made)},
                                     {carry_, graph_.nodes[next_].inputs[0]}, next_));
  }

  void serve(const TableUse& use) {
    if (use.way == TableUse::Way::Replay) {
      if (!replay_) replay_ = append(graph_, table_node(TableRows{}, {carry_}, carry_));
      // An edit may have taken the reader's place, with the rows of a `union` on its second port.
      const bool is_edit = std::holds_alternative<TableEdit>(graph_.nodes[use.first.node].op);
      graph_.nodes[use.first.node].inputs[is_edit ? 1 : use.first.port] = *replay_;
      return;
    }
    Node& reader = graph_.nodes[use.last.node];
    Match& match = *match_of(reader.op);
    Columns asked;
    for (const std::size_t column : choice_.key) {
      const auto at = std::ranges::find(use.matched, std::optional(column)) - use.matched.begin();
      asked.push_back((use.last.port == 0 ? match.right : match.left)[static_cast<std::size_t>(at)]);
    }
    if (use.way == TableUse::Way::Probe) {
      match = {std::move(asked), key()};
      std::visit([&](auto& op) { append_from_table(op); }, reader.op);
      reader.inputs[1] = carry_;
      dropped_.insert(use.maps.begin(), use.maps.end());
      return;
    }
    const bool repeats_fail = use.last.port == 1 && std::holds_alternative<Lookup>(reader.op);
    const TableFetch fetch{{key(), std::move(asked)}, repeats_fail ? Fetched::Repeated : Fetched::Matches};
    const NodeId rows =
        append(graph_, table_node(fetch, {carry_, other_input(use.last.node, use.last.port)}, use.last.node));
    graph_.nodes[use.first.node].inputs[use.first.port] = rows;
  }

  template <class Op>
  void append_from_table(Op& op) const {
    if constexpr (is_one_of<Op, Lookup, Join>) {
      for (Copy& copy : op.appended) copy.from = lineage_.root(copy.from);
    }
  }

  Graph& graph_;
  const Lineage& lineage_;
  NodeId carry_;
  NodeId next_;
  const TableChoice& choice_;
  std::vector<std::size_t> order_;  ///< For each of the table's columns, its place among the carried ones.
  Columns columns_;
  std::optional<NodeId> replay_;
  std::set<NodeId> dropped_;
};

Choice explain_table(const Graph& graph, const Node& carry, const TableChoice& choice) {
  Columns key;
  for (const std::size_t column : choice.key) key.push_back(std::get<Carry>(carry.op).to[column]);
  std::string why = "`next` only takes rows out and puts rows in";
  if (choice.revises) why = "`next` leaves a row as it is unless another stream has its key";
  if (choice.revises == Settles::AfterOneRound) why = "after the first round, " + why;
  if (choice.revises == Settles::WhenSeen) {
    why = "a row that one round has left as it was stays so until another stream has its key";
  }
  for (const TableUse& use : choice.uses) {
    if (use.way == TableUse::Way::Replay)
      why += fmt::format("; {} still reads all its rows", name_step(graph, use.first.node));
  }
  return {"incremental", carry.span,
          fmt::format("`{}` is held as a table by {}, and changed in place", carry.name, names(graph, key)), why};
}

}  // namespace

Graph hold_tables(Graph graph) {
  std::set<std::size_t> decided;
  // Each table renumbers the nodes, so the search then starts again.
  for (bool has_changed = !graph.loops.empty(); std::exchange(has_changed, false);) {
    const Lineage lineage(graph);
    const std::vector<std::vector<Reader>> all_readers = readers(graph);
    std::map<std::size_t, NodeId> nexts;
    for (NodeId id = 0; id < graph.nodes.size(); ++id) {
      if (const auto* next = std::get_if<Next>(&graph.nodes[id].op)) nexts[next->slot] = id;
    }
    for (NodeId id = 0; id < graph.nodes.size() && !has_changed; ++id) {
      const Node& node = graph.nodes[id];
      const auto* const carry = std::get_if<Carry>(&node.op);
      if (carry == nullptr || !decided.insert(carry->slot).second) continue;
      const NodeId next = nexts.at(carry->slot);
      const std::variant<TableChoice, std::string> choice = choose_table(graph, lineage, all_readers, id, next);
      if (const auto* reason = std::get_if<std::string>(&choice)) {
        graph.choices.push_back(
            {"incremental", node.span, fmt::format("`{}` is not held as a table", node.name), *reason});
        continue;
      }
      graph.choices.push_back(explain_table(graph, node, std::get<TableChoice>(choice)));
      TableMaker(graph, lineage, id, next, std::get<TableChoice>(choice)).run();
      has_changed = true;
    }
  }
  return graph;
}

}  // namespace cleave::passes
