#include "planner/passes/loops/tables/choice.hpp"

#include <algorithm>
#include <tuple>
#include <utility>

#include "planner/ir/table_of.hpp"
#include "planner/passes/loops/tables/settling.hpp"
#include "planner/passes/loops/tables/whole_readers.hpp"

namespace cleave::passes {
namespace {

using namespace ir;
using CarriedColumns = std::vector<std::size_t>;

class TableChooser {
 public:
  TableChooser(const Graph& graph, const Lineage& lineage, const std::vector<std::vector<Reader>>& readers,
               const Course& course)
      : graph_(graph), lineage_(lineage), readers_(readers), course_(course) {}

  [[nodiscard]] std::variant<TableChoice, NoTable> choose() const {
    if (std::ranges::none_of(course_, &Chain::has_changing_input))
      return NoTable{"no stream brings changes to its rows"};
    if (key_columns().empty()) return NoTable{"its rows have no key that stays, and by which they are changed"};
    TableChoice choice{course_};
    for (std::size_t chain = 0; chain < course_.size(); ++chain) {
      const Reader entry = course_[chain].entry();
      for (const Reader reader : readers_[course_[chain].from.node]) {
        if (reader.node != entry.node || reader.port != entry.port) choice.uses.push_back(follow(chain, reader));
      }
    }
    choice.key = choose_key(choice);
    if (choice.key.empty()) return NoTable{"no step matches its rows by a key, and `union` alone moves none of them"};
    for (TableUse& use : choice.uses) use.way = way_of(use, choice.key);
    for (const Chain& chain : course_) {
      std::optional<Settles>& revises = choice.revises.emplace_back();
      if (is_edited(chain, choice.key)) continue;
      if (!chain.has_changing_input())
        return NoTable{name_step(graph_, chain.entry().node) + " makes all its rows anew"};
      const Settling settling = find_settling(graph_, lineage_, readers_, chain);
      if (!settling.obstacle.empty()) return NoTable{settling.obstacle};
      if (const std::optional<NodeId> late = find_late_step(chain)) {
        return NoTable{name_step(graph_, *late) + " must come after steps that need its changes"};
      }
      revises = settling.settles;
    }
    if (const std::optional<NodeId> step = find_unsettled_step(choice)) {
      return NoTable{name_step(graph_, *step) +
                     " may change rows that no stream names, and is not alone in changing them"};
    }
    for (const TableUse& use : choice.uses) {
      if (use.way == TableUse::Way::Replay &&
          leads_to_keyed_step(graph_, readers_, course_[use.chain].from.node, use.first)) {
        return NoTable{name_step(graph_, use.last.node) + " needs all its rows in every round", true};
      }
      if (use.way != TableUse::Way::Replay && !has_changing_side(use.last)) {
        return NoTable{name_step(graph_, use.last.node) + " matches it with all of a pinned stream in every round",
                       true};
      }
      if (choice.settles() == Settles::WhenSeen && use.way == TableUse::Way::Replay) {
        return NoTable{
            name_step(graph_, use.last.node) + " reads it whole in every round, and any of its rows may change", true};
      }
    }
    return choice;
  }

 private:
  [[nodiscard]] LoopId loop_of(NodeId id) const { return graph_.nodes[id].loop; }
  [[nodiscard]] NodeId other_side(Reader reader) const { return graph_.nodes[reader.node].inputs[1 - reader.port]; }
  [[nodiscard]] bool has_changing_side(Reader reader) const {
    return loop_of(other_side(reader)) >= loop_of(course_[0].from.node);
  }

  [[nodiscard]] bool has_link(auto test) const {
    return std::ranges::any_of(course_, [&](const Chain& chain) { return std::ranges::any_of(chain.links, test); });
  }

  /// Those that every chain allows.
  [[nodiscard]] CarriedColumns key_columns() const {
    CarriedColumns allowed = course_[0].key_columns;
    for (const Chain& chain : course_) {
      std::erase_if(allowed, [&](std::size_t column) { return std::ranges::count(chain.key_columns, column) == 0; });
    }
    return allowed;
  }

  [[nodiscard]] TableUse follow(std::size_t chain, Reader reader) const {
    TableUse use{chain, reader, {}, reader};
    const auto is_link = [&](NodeId id) { return has_link([&](const Link& link) { return link.node == id; }); };
    const auto can_pass = [&](NodeId id) {
      const Operator& op = graph_.nodes[id].op;
      return std::holds_alternative<Map>(op) && readers_[id].size() == 1 && !traits_of(op).may_fail;
    };
    for (; can_pass(use.last.node); use.last = readers_[use.last.node][0]) use.maps.push_back(use.last.node);
    const Node& node = graph_.nodes[use.last.node];
    const Match* const match = match_of(node.op);
    if (match == nullptr || (use.last.port == 0 && !drops_unmatched(node.op))) return use;
    NodeId other = other_side(use.last);
    if (table_of(graph_, other) || is_link(use.last.node)) return use;
    for (;; other = graph_.nodes[other].inputs[0]) {
      if (std::ranges::any_of(course_, [&](const Chain& one) { return one.from.node == other; })) return use;
      if (!std::holds_alternative<Map>(graph_.nodes[other].op)) break;
    }
    use.matched = lineage_.find(use.last.port == 0 ? match->left : match->right, course_[chain].from.columns);
    return use;
  }

  /// Whether every revision regroups by the table's key alone, so that a row which one has settled is so for all. A sum
  /// could still change the sign of a zero that another aggregate has kept.
  [[nodiscard]] bool regroups_alike(const TableChoice& choice) const {
    const auto has_other_key = [&](const Link& link) {
      const PortTraits port = traits_of(graph_.nodes[link.node].op).ports[0];
      return port.distribution == Distribution::ByKey && port.key.size() != choice.key.size();
    };
    const auto has_floats = [&](VariableId column) { return is_float(graph_[column].type.scalar); };
    const auto regroups = [](std::optional<Settles> one) { return !one || one == Settles::AfterOneRound; };
    return std::ranges::all_of(choice.revises, regroups) && !has_link(has_other_key) &&
           std::ranges::none_of(course_[0].from.columns, has_floats);
  }

  /// A table knows of one revision which keys it has settled. What a revision has seen to stay the same stays so only
  /// while nothing else changes those rows, or what it reads beside them.
  [[nodiscard]] std::optional<NodeId> find_unsettled_step(const TableChoice& choice) const {
    const Settles settles = choice.settles();
    if (settles == Settles::AtOnce || regroups_alike(choice)) return std::nullopt;
    const Chain& chain =
        course_[static_cast<std::size_t>(std::ranges::find(choice.revises, settles) - choice.revises.begin())];
    const bool is_alone =
        settles == Settles::WhenSeen
            ? std::ranges::count_if(course_, &Chain::has_changing_input) == 1 &&
                  loop_of(chain.from.node) == loop_of(course_[0].from.node)
            : std::ranges::count_if(choice.revises, [](std::optional<Settles> one) { return one.has_value(); }) == 1;
    return is_alone ? std::nullopt : std::optional(chain.entry().node);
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
        const VariableId carried = course_[use.chain].from.columns[column];
        return lineage_.root(one) == lineage_.root(carried) && graph_[one].name == graph_[carried].name;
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
    const CarriedColumns allowed = key_columns();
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
    // Rows that are only added to need no key, but only a table can give its changes to the readers that reduce them.
    const auto reduces = [&](const TableUse& use) { return is_reduced(graph_, readers_, use.first); };
    const bool is_summarised = keys.empty() && !choice.uses.empty() && std::ranges::all_of(choice.uses, reduces) &&
                               std::ranges::none_of(course_[0].from.columns,
                                                    [&](VariableId column) { return graph_[column].type.is_array(); });
    if (has_link(is_keyed) || is_summarised) keys.push_back(allowed);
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
    // Steps that only rename leave no node that could be a version with other columns.
    if (!chain.taker && !chain.has_changing_input() && chain.to.columns != chain.from.columns) return false;
    return chain.only_edits && std::ranges::all_of(chain.links, [&](const Link& link) {
             const Match* const match = match_of(graph_.nodes[link.node].op);
             if (readers_[link.node].size() != 1 && (chain.taker || link.node != chain.to.node)) return false;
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
      if (waits[id] ? std::ranges::count(awaited, id) != 0 || node.loop != loop_of(chain.from.node)
                    : may_have_failed && may_fail)
        return id;
      may_have_failed = may_have_failed || (waits[id] && may_fail);
    }
    return std::nullopt;
  }

  const Graph& graph_;
  const Lineage& lineage_;
  const std::vector<std::vector<Reader>>& readers_;
  const Course& course_;
};

}  // namespace

std::variant<TableChoice, NoTable> choose_table(const Graph& graph, const Lineage& lineage,
                                                const std::vector<std::vector<Reader>>& readers, NodeId carry,
                                                NodeId next) {
  std::optional<NoTable> reason;
  std::optional<std::size_t> reason_steps;
  for (const Course& course : find_courses(graph, lineage, readers, carry, next)) {
    std::variant<TableChoice, NoTable> choice = TableChooser(graph, lineage, readers, course).choose();
    if (std::holds_alternative<TableChoice>(choice)) return choice;
    // Of the shortest way, the course with the most versions has come the furthest.
    std::size_t steps = 0;
    for (const Chain& chain : course) steps += chain.links.size();
    if (reason_steps.value_or(steps) != steps) continue;
    reason_steps = steps;
    reason = std::get<NoTable>(std::move(choice));
  }
  return reason.value_or(NoTable{"each round makes its rows anew"});
}

std::map<NodeId, NodeId> find_carried(const Graph& graph) {
  std::map<std::size_t, NodeId> carries;
  std::map<NodeId, NodeId> nexts;
  for (NodeId id = 0; id < graph.nodes.size(); ++id) {
    if (const auto* carry = std::get_if<Carry>(&graph.nodes[id].op)) carries[carry->slot] = id;
    if (const auto* next = std::get_if<Next>(&graph.nodes[id].op); next != nullptr && carries.contains(next->slot)) {
      nexts[carries[next->slot]] = id;
    }
  }
  return nexts;
}

}  // namespace cleave::passes
