#include <fmt/format.h>

#include <algorithm>
#include <cstddef>
#include <span>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "planner/ir/analysis.hpp"
#include "planner/kernels/analysis/queries.hpp"
#include "planner/kernels/transforms/rewriting.hpp"
#include "planner/passes/sharing/passes.hpp"

namespace cleave::passes {
namespace {

using namespace ir;

/// Only so many steps are searched for each value, and only so many values of a step, to keep planning linear.
constexpr std::size_t search_reach = 32;

/// The C compiler finds repeated arithmetic itself, but not repeated calls.
bool is_costly_call(const Expression& part) {
  if (part.type.is_array()) return false;
  return part.op == Op::CallKernel || part.op == Op::Matches || part.op == Op::Contains ||
         (is_function(part.op) && info(part.op).cost >= costs::library);
}

/// Adds the costly parts that could be computed just before the step, outer ones first: the step always computes them,
/// and if they fault, then that is its first fault. Gives whether something may have faulted once it is computed.
bool add_early_parts(const Expr& expression, bool after_fault, std::vector<Expr>& found) {
  const bool faults = may_fault(expression);
  if (found.size() >= search_reach) return true;
  if (is_costly_call(*expression) && !(faults && after_fault)) found.push_back(expression);
  const std::size_t outside_bindings = expression->operands.size() - (expression->op == Op::Let ? 1 : 0);
  bool faulted = after_fault;
  for (std::size_t at = 0; at < outside_bindings && kernels::always_evaluates(*expression, at); ++at) {
    faulted = add_early_parts(expression->operands[at], faulted, found);
  }
  return after_fault || faults;
}

bool has_costly_call(const RowStep& step) { return has_part(expression_of(step), is_costly_call); }

/// Maps of which each but the last is read by the next alone.
class RunOfMaps {
 public:
  RunOfMaps(Graph& graph, std::span<const NodeId> nodes) : graph_(graph), nodes_(nodes) {}

  void share() {
    for (std::size_t node = 0; node < nodes_.size(); ++node) {
      for (std::size_t step = 0; step < steps_of(node).size();) {
        if (!has_costly_call(steps_of(node)[step]) || !share_one({node, step})) ++step;
      }
    }
  }

 private:
  struct Place {
    std::size_t node = 0;
    std::size_t step = 0;
  };

  std::vector<RowStep>& steps_of(std::size_t node) { return std::get<Map>(graph_.nodes[nodes_[node]].op).steps; }

  /// Null for a call with several results, which cannot be replaced.
  Expr* value_at(Place place) {
    RowStep& step = steps_of(place.node)[place.step];
    auto* const define = std::get_if<Define>(&step);
    if (define == nullptr) return &std::get<Filter>(step).condition;
    return define->targets.size() == 1 ? &define->value : nullptr;
  }

  std::vector<Place> places_from(Place place) {
    std::vector<Place> places;
    for (; place.node < nodes_.size() && places.size() < search_reach; place = {place.node + 1, 0}) {
      for (; place.step < steps_of(place.node).size() && places.size() < search_reach; ++place.step) {
        if (value_at(place) != nullptr) places.push_back(place);
      }
    }
    return places;
  }

  std::size_t count_uses(const Expr& value, const Expr& part) {
    if (kernels::same(value, part)) return 1;
    std::size_t uses = 0;
    for (const Expr& operand : value->operands) uses += count_uses(operand, part);
    return uses;
  }

  /// If a part of this step is computed again, gives it a step of its own in this one's place.
  bool share_one(Place first) {
    if (value_at(first) == nullptr) return false;
    std::vector<Expr> parts;
    add_early_parts(*value_at(first), false, parts);
    const std::vector<Place> places = places_from(first);
    for (const Expr& part : parts) {
      std::size_t uses = 0;
      std::size_t last_node = first.node;
      for (const Place place : places) {
        const std::size_t here = count_uses(*value_at(place), part);
        uses += here;
        if (here != 0) last_node = place.node;
      }
      if (uses < 2) continue;
      const std::string name =
          part->op == Op::CallKernel ? graph_.kernels[part->callee].name : std::string(info(part->op).name);
      const VariableId shared = graph_.add({name + "(...)", part->type});
      const auto read = [&](const Expr& other) {
        return kernels::same(other, part) ? graph_.read(shared, other->span) : nullptr;
      };
      for (const Place place : places) *value_at(place) = kernels::replace_parts(*value_at(place), read);
      for (std::size_t node = first.node; node < last_node; ++node)
        graph_.nodes[nodes_[node]].columns.push_back(shared);
      std::vector<RowStep>& steps = steps_of(first.node);
      steps.insert(steps.begin() + static_cast<std::ptrdiff_t>(first.step), Define{{shared}, part});
      graph_.choices.push_back({"share", part->span, fmt::format("`{}` is computed once for each row", name),
                                fmt::format("the steps have the same call {} times", uses)});
      return true;
    }
    return false;
  }

  Graph& graph_;
  std::span<const NodeId> nodes_;
};

}  // namespace

Graph share_expressions(Graph graph) {
  const auto read_by = readers(graph);
  std::vector<bool> seen(graph.nodes.size());
  const auto is_map = [&](NodeId id) { return std::holds_alternative<Map>(graph.nodes[id].op); };
  for (NodeId id = 0; id < graph.nodes.size(); ++id) {
    if (seen[id] || !is_map(id)) continue;
    std::vector<NodeId> run{id};
    while (read_by[run.back()].size() == 1) {
      const NodeId next = read_by[run.back()][0].node;
      if (!is_map(next) || graph.nodes[next].loop != graph.nodes[id].loop) break;
      run.push_back(next);
      seen[next] = true;
    }
    RunOfMaps(graph, run).share();
  }
  return graph;
}

}  // namespace cleave::passes
