#include "planner/passes/loops/tables/courses.hpp"

#include <algorithm>
#include <cstddef>
#include <optional>
#include <utility>
#include <variant>

#include "planner/ir/table_of.hpp"

namespace cleave::passes {
namespace {

using namespace ir;
using Way = std::vector<Link>;

/// By how many of its ports the carried rows may come to a node of a chain.
std::size_t chain_ports(const Graph& graph, const Node& node) {
  if (std::holds_alternative<Union>(node.op)) return 2;
  if (match_of(node.op) != nullptr) return table_of(graph, node.inputs[1]) ? 0 : 1;
  const auto has_one = []<class Kind>(const Kind&) {
    return is_one_of<Kind, Map, Group, Distinct, Carry, Next, Leave>;
  };
  return std::visit(has_one, node.op) ? 1 : 0;
}

/// Of a way back from a Next, that of the innermost loop which the way is in.
NodeId innermost_next(const Graph& graph, NodeId next, const Way& way) {
  std::vector<NodeId> nexts{next};
  for (const Link& link : way) {
    const Node& passed = graph.nodes[link.node];
    if (std::holds_alternative<Leave>(passed.op)) nexts.push_back(passed.inputs[0]);
    if (std::holds_alternative<Carry>(passed.op)) nexts.pop_back();
  }
  return nexts.back();
}

/// A way back stays in the loop of a Next until it comes to the Carry of the same stream.
bool can_go_on(const Graph& graph, const Node& next, const Node& node) {
  const auto* const carry = std::get_if<Carry>(&node.op);
  if (carry != nullptr && carry->slot != std::get<Next>(next.op).slot) return false;
  return node.loop == next.loop && chain_ports(graph, node) != 0;
}

/// The ways from a Carry to its Next, shortest first. Unions can make very many, so the search has a limit.
std::vector<Way> find_ways(const Graph& graph, NodeId carry, NodeId next) {
  constexpr std::size_t most_ways = 8;
  constexpr std::size_t most_steps = 4096;
  std::vector<Way> ways;
  Way way;
  NodeId at = graph.nodes[next].inputs[0];
  for (std::size_t step = 0; step < most_steps && ways.size() < most_ways; ++step) {
    const NodeId innermost = innermost_next(graph, next, way);
    if (at == carry && innermost == next) {
      ways.emplace(std::ranges::upper_bound(ways, way.size(), {}, std::ranges::size), way.rbegin(), way.rend());
    }
    if (at != carry && can_go_on(graph, graph.nodes[innermost], graph.nodes[at])) {
      way.push_back({at});
    } else {
      while (!way.empty() && ++way.back().port == chain_ports(graph, graph.nodes[way.back().node])) way.pop_back();
      if (way.empty()) break;
    }
    at = graph.nodes[way.back().node].inputs[way.back().port];
  }
  return ways;
}

/// Cuts a way into chains.
class CourseCutter {
 public:
  CourseCutter(const Graph& graph, const std::vector<std::vector<Reader>>& readers, NodeId carry)
      : graph_(graph),
        readers_(readers),
        carried_(std::get<Carry>(graph.nodes[carry].op).to),
        chain_{{carry, carried_}} {}

  /// With `at_readers`, also wherever other steps read the rows. Nothing if an inner loop carries other columns.
  std::optional<Course> cut(const Way& way, NodeId next, bool at_readers) && {
    std::vector<std::vector<std::size_t>> orders{indices_in(carried_, carried_)};
    for (const Link& link : way) {
      const Node& node = graph_.nodes[link.node];
      if (const auto* carry = std::get_if<Carry>(&node.op)) {
        const std::optional<Columns> columns = as_carried(carry->to);
        if (!columns) return std::nullopt;
        orders.push_back(indices_in(carry->to, *columns));
        end_at(link.node, chosen(carry->from, orders.back()));
        chain_.from = {link.node, *columns};
      } else if (const auto* inner_next = std::get_if<Next>(&node.op)) {
        end_at(link.node, chosen(inner_next->from, orders.back()));
      } else if (const auto* leave = std::get_if<Leave>(&node.op)) {
        chain_.from = {link.node, chosen(leave->to, orders.back())};
        orders.pop_back();
      } else {
        chain_.links.push_back(link);
        if (at_readers && readers_[link.node].size() > 1) cut_after(link.node);
      }
    }
    end_at(next, std::get<Next>(graph_.nodes[next].op).from);
    return std::move(course_);
  }

 private:
  static Columns chosen(const Columns& columns, const std::vector<std::size_t>& order) {
    Columns some;
    for (const std::size_t index : order) some.push_back(columns[index]);
    return some;
  }

  /// The columns in the order of the carried ones, if they have the same names and types.
  [[nodiscard]] std::optional<Columns> as_carried(const Columns& columns) const {
    if (columns.size() != carried_.size()) return std::nullopt;
    Columns ordered;
    for (const VariableId wanted : carried_) {
      const auto found = std::ranges::find_if(columns, [&](VariableId column) {
        return graph_[column].name == graph_[wanted].name && graph_[column].type == graph_[wanted].type;
      });
      if (found == columns.end()) return std::nullopt;
      ordered.push_back(*found);
    }
    return ordered;
  }

  void cut_after(NodeId id) {
    const std::optional<Columns> columns = as_carried(graph_.nodes[id].columns);
    if (!columns) return;
    chain_.to = {id, *columns};
    course_.push_back(std::exchange(chain_, {{id, *columns}}));
  }

  void end_at(NodeId taker, Columns columns) {
    chain_.to = {graph_.nodes[taker].inputs[0], std::move(columns)};
    chain_.taker = taker;
    course_.push_back(std::exchange(chain_, {}));
  }

  const Graph& graph_;
  const std::vector<std::vector<Reader>>& readers_;
  const Columns& carried_;
  Chain chain_;
  Course course_;
};

}  // namespace

std::vector<Course> find_courses(const Graph& graph, const Lineage& lineage,
                                 const std::vector<std::vector<Reader>>& readers, NodeId carry, NodeId next) {
  std::vector<Course> courses;
  for (const Way& way : find_ways(graph, carry, next)) {
    std::size_t fewest = 0;
    for (const bool at_readers : {false, true}) {
      std::optional<Course> course = CourseCutter(graph, readers, carry).cut(way, next, at_readers);
      if (!course || std::exchange(fewest, course->size()) == course->size()) continue;
      for (Chain& chain : *course) trace_columns(graph, lineage, chain);
      courses.push_back(std::move(*course));
    }
  }
  return courses;
}

}  // namespace cleave::passes
