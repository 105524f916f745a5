#include "planner/passes/joins/join_graph.hpp"

#include <algorithm>
#include <bit>
#include <utility>

#include "planner/ir/analysis.hpp"

namespace cleave::passes {
namespace {

using namespace ir;

class JoinFlattener {
 public:
  JoinFlattener(Graph& graph, const std::set<NodeId>& interior) : graph_(graph), interior_(interior) {}

  JoinGraph flatten(NodeId root) {
    // A key that is computed from several relations ties them together. They are then taken as one, in a new attempt.
    for (std::size_t tied = SIZE_MAX; std::exchange(tied, tied_.size()) != tied_.size();) {
      joins_ = {};
      const Part whole = take_apart(root);
      joins_.result = renamed(graph_.nodes[root].columns, whole.attributes);
    }
    return std::move(joins_);
  }

 private:
  struct Part {
    Relations relations = 0;
    Renames attributes{};  ///< By the stream's variables.
  };

  Part take_input(const Node& reader, std::size_t port) {
    const NodeId stream = reader.inputs[port];
    if (interior_.contains(stream) && !tied_.contains(stream)) return take_apart(stream);
    Part part{only(joins_.relations.size())};
    JoinGraph::Relation& relation = joins_.relations.emplace_back(JoinGraph::Relation{stream, reader.span});
    for (const VariableId column : graph_.nodes[stream].columns) {
      const VariableId attribute = part.attributes[column] = graph_.add(graph_[column]);
      relation.columns[attribute] = column;
      joins_.needs[attribute] = part.relations;
    }
    return part;
  }

  Part take_apart(NodeId id) {
    const Node& node = graph_.nodes[id];
    Part left = take_input(node, 0);
    if (const auto* const map = std::get_if<Map>(&node.op)) {
      for (const RowStep& step : map->steps) take_step(step, id, left);
      return left;
    }
    Relations right = only(joins_.relations.size());
    if (const auto* const without = std::get_if<Without>(&node.op)) {
      joins_.relations.push_back({node.inputs[1], node.span, {}, id, renamed(without->match.left, left.attributes)});
    } else {
      right = take_join(node, left);
    }
    joins_.written[left.relations | right] = left.relations;
    left.relations |= right;
    return left;
  }

  Relations take_join(const Node& node, Part& left) {
    const Join& join = std::get<Join>(node.op);
    const Part right = take_input(node, 1);
    for (const Copy& pair :
         pair_up(renamed(join.match.left, left.attributes), renamed(join.match.right, right.attributes))) {
      if (!std::has_single_bit(joins_.needs.at(pair.from))) tied_.insert(node.inputs[0]);
      if (!std::has_single_bit(joins_.needs.at(pair.to))) tied_.insert(node.inputs[1]);
      equate(pair.from, pair.to);
    }
    for (const Copy& copy : join.appended) left.attributes[copy.to] = right.attributes.at(copy.from);
    return right.relations;
  }

  void take_step(const RowStep& step, NodeId map, Part& part) {
    if (std::holds_alternative<Filter>(step) && expression_of(step)->op == Op::And) {
      for (const Expr& conjunct : expression_of(step)->operands) take_step(Filter{conjunct}, map, part);
      return;
    }
    const Expr value = renamed(expression_of(step), part.attributes);
    VariableSet reads;
    add_reads(value, reads);
    Relations needs = 0;
    for (const VariableId read : reads) {
      if (const auto found = joins_.needs.find(read); found != joins_.needs.end()) needs |= found->second;
    }
    if (needs == 0) needs = only(std::countr_zero(part.relations));
    const auto* const define = std::get_if<Define>(&step);
    if (define == nullptr) {
      joins_.filters.push_back({value, needs, map});
    } else if (as_copy(graph_, *define)) {
      part.attributes[define->targets[0]] = value->variables[0];
    } else {
      const VariableId attribute = part.attributes[define->targets[0]] = graph_.add(graph_[define->targets[0]]);
      joins_.needs[attribute] = needs;
      joins_.computed[attribute] = value;
    }
  }

  void equate(VariableId one, VariableId other) {
    VariableSet merged{one, other};
    std::erase_if(joins_.classes, [&](const Columns& equal) {
      const bool overlaps = std::ranges::count(equal, one) + std::ranges::count(equal, other) != 0;
      if (overlaps) merged.insert(equal.begin(), equal.end());
      return overlaps;
    });
    joins_.classes.emplace_back(merged.begin(), merged.end());
  }

  Graph& graph_;
  const std::set<NodeId>& interior_;
  std::set<NodeId> tied_;
  JoinGraph joins_;
};

}  // namespace

Columns JoinGraph::members_in(const Columns& equal, Relations set) const {
  Columns members = equal;
  std::erase_if(members, [&](VariableId member) { return !includes(set, needs.at(member)); });
  return members;
}

std::optional<VariableId> JoinGraph::stand_in(VariableId attribute, Relations set) const {
  if (includes(set, needs.at(attribute))) return attribute;
  for (const Columns& equal : classes) {
    if (std::ranges::count(equal, attribute) == 0) continue;
    if (const Columns members = members_in(equal, set); !members.empty()) return members.front();
  }
  return {};
}

JoinGraph flatten_joins(Graph& graph, NodeId root, const std::set<NodeId>& interior) {
  return JoinFlattener(graph, interior).flatten(root);
}

}  // namespace cleave::passes
