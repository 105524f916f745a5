#include <algorithm>
#include <utility>

#include "planner/ir/analysis.hpp"
#include "planner/passes/passes.hpp"

namespace cleave::passes {
namespace {

using namespace ir;

/// The variables that are read after one node. A wide graph has too many for a tree of them at each node.
class LiveVariables {
 public:
  explicit LiveVariables(const Graph& graph) : marks_(graph.variables.size()) {}

  void assign(const Columns& variables) {
    ++mark_;
    for (const VariableId variable : variables) insert(variable);
  }
  void insert(VariableId variable) { marks_[static_cast<std::size_t>(variable)] = mark_; }
  [[nodiscard]] bool contains(VariableId variable) const { return marks_[static_cast<std::size_t>(variable)] == mark_; }

 private:
  std::vector<std::size_t> marks_;  ///< By variable. It is live while this equals `mark_`.
  std::size_t mark_ = 0;
};

void prune_steps(Map& map, LiveVariables& live) {
  std::vector<RowStep> kept;
  for (auto step = map.steps.rbegin(); step != map.steps.rend(); ++step) {
    const auto* define = std::get_if<Define>(&*step);
    const auto is_live = [&](VariableId target) { return live.contains(target); };
    if (define != nullptr && std::ranges::none_of(define->targets, is_live) && !may_fault(*step)) continue;
    walk(expression_of(*step), [&](const Expression& part) {
      if (part.op == Op::Variable) live.insert(part.variables[0]);
    });
    kept.push_back(*step);
  }
  map.steps.assign(kept.rbegin(), kept.rend());
}

void prune_union(Union& both, const LiveVariables& live) {
  Union kept;
  for (std::size_t column = 0; column < both.merged.size(); ++column) {
    if (!live.contains(both.merged[column])) continue;
    kept.left.push_back(both.left[column]);
    kept.right.push_back(both.right[column]);
    kept.merged.push_back(both.merged[column]);
  }
  both = std::move(kept);
}

void prune_stack(Stack& stack, const LiveVariables& live) {
  const Columns values = std::exchange(stack.values, {});
  const Columns arrays = std::exchange(stack.arrays, {});
  for (std::size_t column = 0; column < arrays.size(); ++column) {
    if (!live.contains(arrays[column])) continue;
    stack.values.push_back(values[column]);
    stack.arrays.push_back(arrays[column]);
  }
}

/// Removes an operator's work for columns that are not `live`. One that is not listed computes them all, which is safe.
void prune_operator(Operator& op, LiveVariables& live) {
  const auto is_dead = [&](const Copy& copy) { return !live.contains(copy.to); };
  const auto prune_aggregates = [&](std::vector<Aggregate>& aggregates) {
    std::erase_if(aggregates, [&](const Aggregate& one) { return !live.contains(one.result); });
  };
  std::visit(Overloaded{
                 [&](Map& map) { prune_steps(map, live); },
                 [&](Group& group) { prune_aggregates(group.aggregates); },
                 [&](Window& window) { prune_aggregates(window.group.aggregates); },
                 [&](Rolling& rolling) { prune_aggregates(rolling.aggregates); },
                 [&](Quorum& quorum) { prune_aggregates(quorum.aggregates); },
                 [&](Join& join) { std::erase_if(join.appended, is_dead); },
                 [&](IntervalJoin& join) { std::erase_if(join.appended, is_dead); },
                 [&](Lookup& lookup) { std::erase_if(lookup.appended, is_dead); },
                 [&](AsOfLookup& lookup) { std::erase_if(lookup.appended, is_dead); },
                 [&](Union& both) { prune_union(both, live); },
                 [&](Stack& stack) { prune_stack(stack, live); },
                 [](auto&) {},
             },
             op);
}

}  // namespace

Graph prune_columns(Graph graph) {
  std::vector<Columns> needed(graph.nodes.size());
  LiveVariables live(graph);
  for (NodeId id = graph.nodes.size(); id-- > 0;) {
    Node& node = graph.nodes[id];
    live.assign(std::exchange(needed[id], {}));
    // The columns of an edit stand for the table's, in their order.
    if (!std::holds_alternative<TableEdit>(node.op)) {
      std::erase_if(node.columns, [&](VariableId column) { return !live.contains(column); });
    }
    prune_operator(node.op, live);
    const Traits traits = traits_of(node.op);
    for (std::size_t port = 0; port < node.inputs.size(); ++port) {
      Columns& wanted = needed[node.inputs[port]];
      wanted = std::move(wanted) + traits.ports[port].key + traits.ports[port].reads;
      if (port == 0) wanted = std::move(wanted) + node.columns;
    }
  }
  return graph;
}

}  // namespace cleave::passes
