#include "planner/passes/loops/counter_steps.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <utility>
#include <variant>

#include "planner/ir/analysis.hpp"
#include "planner/ir/rewriter.hpp"

namespace cleave::passes {
namespace {

using namespace ir;

/// Row-wise steps, parted into those that do not depend on the counter and those that are to follow them.
struct PartedSteps {
  std::vector<RowStep> early{};
  std::vector<RowStep> late{};
  bool is_movable = true;  ///< The late steps neither drop rows nor fail.
};

bool is_filter_step(const RowStep& step) { return std::holds_alternative<Filter>(step); }

bool shares_any(const Columns& one, const Columns& other) {
  return std::ranges::find_first_of(one, other) != one.end();
}

PartedSteps part_by_counter(const std::vector<RowStep>& steps, LoopId loop) {
  PartedSteps parted;
  Columns counted;
  for (const RowStep& step : steps) {
    const StepEffects effects = effects_of({step});
    if (parted.is_movable && !reads_counter({step}, loop) && !shares_any(effects.reads, counted)) {
      parted.early.push_back(step);
      continue;
    }
    parted.late.push_back(step);
    parted.is_movable = parted.is_movable && !is_filter_step(step) && !effects.may_fault;
    counted = std::move(counted) + effects.binds;
  }
  return parted;
}

class CounterSinker {
 public:
  explicit CounterSinker(Graph& graph) : before_(graph), graph_(graph), readers_(readers(graph)) {
    for (const Node& node : graph.nodes) {
      const auto* const carry = std::get_if<Carry>(&node.op);
      if (carry != nullptr && carry->table) with_tables_.insert(node.loop);
    }
  }

  NodeId add(NodeId id, Node node) {
    auto waiting = node.inputs.empty() ? decltype(waiting_)::node_type() : waiting_.extract(node.inputs[0]);
    std::vector<RowStep> steps = waiting ? std::move(waiting.mapped()) : std::vector<RowStep>();
    auto* const map = std::get_if<Map>(&node.op);
    if (map != nullptr) steps.insert(steps.end(), map->steps.begin(), map->steps.end());
    const bool shows_rows = map != nullptr && !map->shown.empty();
    if (!node.loop || with_tables_.contains(node.loop) || shows_rows || !reads_counter(steps, node.loop))
      return append(graph_, std::move(node));

    PartedSteps parted = part_by_counter(steps, node.loop);
    const StepEffects late = effects_of(parted.late);
    const bool goes_on = parted.is_movable && meets_filter(id, late.binds);
    if (!waiting && !goes_on && std::ranges::none_of(parted.early, is_filter_step)) {
      return append(graph_, std::move(node));
    }
    Node last = node;
    if (map != nullptr) map->steps = std::move(parted.early);
    VariableSet kept(node.columns.begin(), node.columns.end());
    kept.insert(late.reads.begin(), late.reads.end());
    node.columns = graph_.nodes[node.inputs[0]].columns + traits_of(node.op).binds;
    std::erase_if(node.columns, [&](VariableId column) { return !kept.contains(column); });
    const NodeId early = append(graph_, std::move(node));
    if (goes_on) {
      waiting_.emplace(early, std::move(parted.late));
      return early;
    }
    last.op = Map{std::move(parted.late), true};
    last.inputs = {early};
    return append(graph_, std::move(last));
  }

 private:
  /// Whether the node's rows go only to a step that drops some, and does so without these columns.
  [[nodiscard]] bool meets_filter(NodeId id, const Columns& counted) const {
    while (readers_[id].size() == 1 && readers_[id][0].port == 0) {
      const Node& reader = before_.nodes[readers_[id][0].node];
      if (reader.loop != before_.nodes[id].loop) break;
      if (shares_any(traits_of(reader.op).ports[0].key, counted)) break;
      if (std::holds_alternative<Without>(reader.op)) return true;
      const auto* const map = std::get_if<Map>(&reader.op);
      if (map == nullptr || !map->shown.empty()) break;
      const auto drops_rows = [&](const RowStep& step) {
        return is_filter_step(step) && !shares_any(effects_of({step}).reads, counted);
      };
      if (std::ranges::any_of(map->steps, drops_rows)) return true;
      id = readers_[id][0].node;
    }
    return false;
  }

  const Graph before_;
  Graph& graph_;
  std::vector<std::vector<Reader>> readers_;
  std::set<LoopId> with_tables_;                    ///< No round of theirs goes by changes.
  std::map<NodeId, std::vector<RowStep>> waiting_;  ///< For a new node, the steps that its one reader is to take over.
};

}  // namespace

bool reads_counter(const std::vector<RowStep>& steps, LoopId loop) {
  const auto is_counter = [&](const Expression& part) { return part.op == Op::Counter && part.callee == loop; };
  return std::ranges::any_of(steps, [&](const RowStep& step) { return has_part(expression_of(step), is_counter); });
}

Graph sink_counter_steps(Graph graph) {
  if (graph.loops.empty()) return graph;
  CounterSinker sinker(graph);
  rewrite_nodes(graph, [&](NodeId id, Node node) { return sinker.add(id, std::move(node)); });
  return graph;
}

}  // namespace cleave::passes
