#include "planner/passes/loops/tables/hold_tables.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>

#include "planner/ir/rewriter.hpp"
#include "planner/ir/sorting_nodes.hpp"
#include "planner/ir/table_of.hpp"
#include "planner/passes/loops/tables/choice.hpp"
#include "planner/passes/loops/tables/settling.hpp"
#include "planner/passes/loops/tables/whole_readers.hpp"
#include "planner/passes/loops/tables/wide_rounds.hpp"

namespace cleave::passes {
namespace {

using namespace ir;

/// Rewrites one carried stream. It appends the new nodes, and puts them in their places at the end.
class TableMaker {
 public:
  TableMaker(Graph& graph, const Lineage& lineage, const TableChoice& choice)
      : graph_(graph), lineage_(lineage), choice_(choice), order_(choice.key) {
    for (std::size_t column = 0; column < choice.course[0].from.columns.size(); ++column) {
      if (std::ranges::count(choice.key, column) == 0) order_.push_back(column);
    }
  }

  void run() && {
    const std::size_t old_nodes = graph_.nodes.size();
    const Course& course = choice_.course;
    find_versions();
    for (const TableUse& use : choice_.uses) serve(use);
    for (std::size_t at = 0; at < course.size(); ++at) {
      choice_.revises[at] ? revise(course[at], starts_[at], ends_[at]) : edit(course[at], starts_[at]);
    }
    const NodeId owner = course[0].from.node;
    auto& carry = std::get<Carry>(graph_.nodes[owner].op);
    carry.from = reordered(carry.from);
    carry.table = Table{carry.slot, choice_.key.size(), choice_.settles()};
    for (Node& node : graph_.nodes) {
      if (auto* leave = std::get_if<Leave>(&node.op); leave != nullptr && leave->slot == carry.slot) {
        leave->to = reordered(leave->to);
      }
    }
    for (std::size_t at = 0; at < course.size(); ++at) pass_on(course[at], starts_[at], ends_[at]);
    sort_nodes(graph_, old_nodes, dropped_);
  }

 private:
  /// A node that is or will be a version, and its columns in the table's order.
  struct Version {
    NodeId node = 0;
    Columns columns;
    std::string name;
    std::optional<NodeId> replay{};
  };

  /// The last edit of a chain has the columns of its end, which the readers there know.
  void find_versions() {
    for (const Chain& chain : choice_.course) {
      const bool goes_on = !ends_.empty() && !choice_.course[ends_.size() - 1].taker;
      starts_.push_back(
          goes_on ? ends_.back()
                  : Version{chain.from.node, reordered(chain.from.columns), graph_.nodes[chain.from.node].name});
      Version& end = ends_.emplace_back(starts_.back());
      if (!chain.has_changing_input()) continue;
      end.columns = reordered(chain.to.columns);
      if (const std::string& name = graph_.nodes[chain.to.node].name; !chain.taker && !name.empty()) end.name = name;
      end.node = choice_.revises[ends_.size() - 1]
                     ? append(graph_, graph_.nodes[chain.to.node])
                     : std::ranges::find_if(chain.links.rbegin(), chain.links.rend(), &Link::has_changing_input)->node;
    }
  }

  /// Gives the nodes at the edge of a loop their versions, with the columns in the table's order.
  void pass_on(const Chain& chain, const Version& start, const Version& end) {
    Node& first = graph_.nodes[start.node];
    if (auto* carry = std::get_if<Carry>(&first.op)) first.columns = carry->to = start.columns;
    if (auto* leave = std::get_if<Leave>(&first.op)) first.columns = leave->to = start.columns;
    graph_.nodes[end.node].columns = end.columns;
    graph_.nodes[end.node].name = end.name;
    if (!chain.taker) return;
    Node& taker = graph_.nodes[*chain.taker];
    taker.inputs = {end.node};
    if (auto* next = std::get_if<Next>(&taker.op)) {
      next->from = end.columns;
      taker.columns.clear();
    } else {
      std::get<Carry>(taker.op).from = end.columns;
    }
  }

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
  [[nodiscard]] Columns key_of(const Version& version) const {
    return {version.columns.begin(), version.columns.begin() + std::ssize(choice_.key)};
  }
  [[nodiscard]] NodeId other_input(NodeId id, std::size_t port) const { return graph_.nodes[id].inputs[1 - port]; }

  /// A node with the table's columns, which stands in the program where `like` does.
  [[nodiscard]] Node table_node(const Version& version, Operator op, std::vector<NodeId> inputs, NodeId like) const {
    const Node& source = graph_.nodes[version.node];
    return {.op = std::move(op),
            .inputs = std::move(inputs),
            .columns = version.columns,
            .location = source.location,
            .span = graph_.nodes[like].span,
            .name = version.name,
            .live = source.live,
            .loop = source.loop};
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

  /// Turns each `without` and `union` into an edit.
  void edit(const Chain& chain, const Version& start) {
    NodeId version = start.node;
    for (const Link& link : chain.links) {
      if (!link.has_changing_input()) {
        dropped_.insert(link.node);
        continue;
      }
      const NodeId rows = other_input(link.node, link.port);
      TableEdit edit{Edit::Erase, {key_of(start), key_among(link.partners)}};
      if (std::holds_alternative<Union>(graph_.nodes[link.node].op)) {
        edit.edit =
            version != start.node && erases_keys_of(version, rows, edit.match.right) ? Edit::Replace : Edit::Insert;
        edit.values = values_among(link.partners);
      }
      if (edit.edit == Edit::Replace) {
        dropped_.insert(version);
        version = graph_.nodes[version].inputs[0];
      }
      graph_.nodes[link.node] = table_node(start, std::move(edit), {version, rows}, link.node);
      version = link.node;
    }
  }

  /// Has the chain work on the rows of the keys that its other inputs name, and makes a version of its results.
  void revise(const Chain& chain, const Version& start, const Version& end) {
    std::vector<std::pair<NodeId, Columns>> named;
    for (const Link& link : chain.links) {
      if (!link.has_changing_input()) continue;
      std::pair keys(other_input(link.node, link.port), key_among(link.partners));
      if (std::ranges::count(named, keys) == 0) named.push_back(std::move(keys));
    }
    const Link& first = chain.links[0];
    auto [stream, keys] = named[0];
    for (std::size_t at = 1; at < named.size(); ++at) {
      Union both{keys, named[at].second, {}};
      for (std::size_t part = 0; part < keys.size(); ++part) {
        Variable merged = graph_[keys[part]];
        merged.type.optional = merged.type.optional || graph_[both.right[part]].type.optional;
        both.merged.push_back(graph_.add(std::move(merged)));
      }
      keys = both.merged;
      stream = append(graph_, table_node(start, std::move(both), {stream, named[at].first}, first.node));
      graph_.nodes[stream].columns = keys;
    }
    const NodeId fetch = append(graph_, table_node(start, TableFetch{{key_of(start), keys}, Fetched::Revised},
                                                   {start.node, stream}, first.node));
    graph_.nodes[first.node].inputs[first.port] = fetch;
    const Columns& made = chain.to.columns;
    graph_.nodes[end.node] =
        table_node(start, TableEdit{Edit::Revise, {key_of(start), key_among(made)}, values_among(made)},
                   {start.node, chain.to.node}, chain.taker.value_or(chain.to.node));
  }

  void serve(const TableUse& use) {
    Version& version = starts_[use.chain];
    if (use.way == TableUse::Way::Replay) {
      if (!version.replay)
        version.replay = append(graph_, table_node(version, TableRows{}, {version.node}, version.node));
      graph_.nodes[use.first.node].inputs[use.first.port] = *version.replay;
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
      match = {std::move(asked), key_of(version)};
      std::visit([&](auto& op) { append_from_table(op, version); }, reader.op);
      reader.inputs[1] = version.node;
      dropped_.insert(use.maps.begin(), use.maps.end());
      return;
    }
    const bool repeats_fail = use.last.port == 1 && std::holds_alternative<Lookup>(reader.op);
    const TableFetch fetch{{key_of(version), std::move(asked)}, repeats_fail ? Fetched::Repeated : Fetched::Matches};
    const NodeId rows = append(
        graph_, table_node(version, fetch, {version.node, other_input(use.last.node, use.last.port)}, use.last.node));
    // An inner loop fetches anew in each of its rounds.
    const LoopId loop = graph_.nodes[rows].loop = graph_.nodes[use.last.node].loop;
    for (const NodeId map : use.maps) graph_.nodes[map].loop = loop;
    graph_.nodes[use.first.node].inputs[use.first.port] = rows;
  }

  template <class Op>
  void append_from_table(Op& op, const Version& version) const {
    if constexpr (is_one_of<Op, Lookup, Join>) {
      for (Copy& copy : op.appended)
        copy.from = lineage_.translate({copy.from}, version.columns, version.columns).at(0);
    }
  }

  Graph& graph_;
  const Lineage& lineage_;
  const TableChoice& choice_;
  std::vector<std::size_t> order_;  ///< For each of the table's columns, its place among the carried ones.
  std::vector<Version> starts_;     ///< Of each chain,
  std::vector<Version> ends_;       ///< and what it makes of that.
  std::set<NodeId> dropped_;
};

Choice explain_table(const Graph& graph, const Node& carry, const TableChoice& choice) {
  Columns key;
  for (const std::size_t column : choice.key) key.push_back(std::get<Carry>(carry.op).to[column]);
  std::string why = "`next` only takes rows out and puts rows in";
  if (std::ranges::max(choice.revises)) why = "`next` leaves a row as it is unless another stream has its key";
  if (choice.settles() == Settles::AfterOneRound) why = "after the first round, " + why;
  if (choice.settles() == Settles::WhenSeen) {
    why = "a row that one round has left as it was stays so until another stream has its key";
  }
  for (const Chain& chain : choice.course) {
    if (!chain.taker) why += fmt::format("; the round also reads it as {} leaves it", name_step(graph, chain.to.node));
  }
  return {"incremental", carry.span,
          fmt::format("`{}` is held as a table by {}, and changed in place", carry.name, names(graph, key)), why};
}

}  // namespace

Graph hold_tables(Graph graph, const Statistics& statistics) {
  const std::map<std::size_t, std::string> wide_loops = find_wide_loops(graph, statistics);
  std::set<std::size_t> decided;
  // Each table renumbers the nodes, so the search then starts again.
  for (bool has_changed = !graph.loops.empty(); std::exchange(has_changed, false);) {
    const Lineage lineage(graph);
    const std::vector<std::vector<Reader>> all_readers = readers(graph);
    const std::map<NodeId, NodeId> nexts = find_carried(graph);
    for (NodeId id = 0; id < graph.nodes.size() && !has_changed; ++id) {
      const Node& node = graph.nodes[id];
      const auto* const carry = std::get_if<Carry>(&node.op);
      if (carry == nullptr || !decided.insert(carry->slot).second) continue;
      if (table_of(graph, id)) {
        graph.choices.push_back({"incremental", node.span,
                                 fmt::format("`{}` takes over the table of `{}`, and hands it back", node.name,
                                             graph.nodes[node.inputs[0]].name),
                                 "the outer loop carries on what this one leaves, so no row is copied"});
        continue;
      }
      std::variant<TableChoice, NoTable> choice = choose_table(graph, lineage, all_readers, id, nexts.at(id));
      if (std::holds_alternative<TableChoice>(choice) && wide_loops.contains(*node.loop)) {
        choice = NoTable{wide_loops.at(*node.loop) + ", and without tables the loop can go by changes once that pays"};
      }
      if (const auto* reason = std::get_if<NoTable>(&choice)) {
        graph.choices.push_back(
            {"incremental", node.span, fmt::format("`{}` is not held as a table", node.name), reason->why});
        continue;
      }
      graph.choices.push_back(explain_table(graph, node, std::get<TableChoice>(choice)));
      TableMaker(graph, lineage, std::get<TableChoice>(choice)).run();
      has_changed = true;
    }
  }
  part_counter_steps(graph);
  return graph;
}

}  // namespace cleave::passes
