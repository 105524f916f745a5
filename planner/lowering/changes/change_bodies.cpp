#include "planner/lowering/changes/change_bodies.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <string>
#include <variant>
#include <vector>

#include "planner/lowering/changes/differentiate.hpp"
#include "planner/lowering/changes/forms.hpp"
#include "planner/passes/loops/tables/wide_rounds.hpp"

namespace cleave::planner {
namespace {

using Body = std::vector<plan::StageId>;

constexpr const char* change_rule = "incremental";

bool sums_floats(const plan::Stage& stage) {
  const auto is_float_sum = [](const plan::Aggregate& aggregate) {
    const bool sums = aggregate.reducer == ir::Reducer::Sum || aggregate.reducer == ir::Reducer::Mean;
    return sums && aggregate.result.scalar == ir::Scalar::F64;
  };
  const auto* const group = std::get_if<plan::Group>(&stage.action);
  return group != nullptr && std::ranges::any_of(group->aggregates, is_float_sum);
}

/// Whether the floats of a carried stream come from such sums, as the ranks of PageRank do.
bool carries_float_sums(const plan::Plan& plan, const Body& body) {
  std::vector<bool> summed(plan.stages.size());
  const auto is_float = [](const ir::Field& field) {
    return field.type.scalar == ir::Scalar::F64 || field.type.scalar == ir::Scalar::F32;
  };
  const auto brings_sums = [&](const plan::Port& port) {
    return summed[port.stage] && std::ranges::any_of(plan.fields(port), is_float);
  };
  for (const plan::StageId id : body) {
    const plan::Stage& stage = plan.stages[id];
    summed[id] = sums_floats(stage) || std::ranges::any_of(stage.inputs, brings_sums);
    const auto* const next = std::get_if<plan::Next>(&stage.action);
    if (summed[id] && next != nullptr && next->slot) return true;
  }
  return false;
}

/// Why a second body would not be right; empty if it would.
std::string find_obstacle(const plan::Plan& plan, const ir::Loop& loop, const Body& body) {
  if (loop.every != 0) return "each round takes the rows of another span";
  const auto is_loop = [&](plan::StageId id) { return std::holds_alternative<plan::Loop>(plan.stages[id].action); };
  if (std::ranges::any_of(body, is_loop)) return "the loop holds another";
  const auto is_foreign = [&](plan::StageId id) { return kind_of(plan.stages[id]) == StageKind::Foreign; };
  return std::ranges::any_of(body, is_foreign) ? "the loop changes or reads a table in place" : "";
}

/// Why it would not pay; empty if it may.
std::string find_drawback(const plan::Plan& plan, const ir::Loop& loop, const Body& body) {
  const ir::Cardinality rounds = ir::length_of(loop.begin, loop.end);
  if (rounds.of == ir::Cardinality::Of::One && rounds.times < passes::fewest_rounds_by_changes) {
    return "the loop has too few rounds to pay for indexes";
  }
  const auto carries_arrays = [&](plan::StageId id) {
    const auto is_array = [](const ir::Field& field) { return field.type.is_array(); };
    const plan::Stage& stage = plan.stages[id];
    return std::holds_alternative<plan::Carry>(stage.action) && std::ranges::any_of(stage.fields, is_array);
  };
  if (std::ranges::any_of(body, carries_arrays)) return "the loop carries arrays, which are costly to compare";
  if (carries_float_sums(plan, body)) return "the loop carries sums of floats, which seldom stop changing";
  const std::vector<bool> by_changes = find_differentiable(plan, body);
  const auto is_spared = [&](plan::StageId id) {
    return by_changes[id] && kind_of(plan.stages[id]) == StageKind::Keyed;
  };
  return std::ranges::any_of(body, is_spared) ? "" : "no match, `group` or `distinct` would be spared any rows";
}

std::string carried_names(const ir::Graph& graph, std::size_t loop) {
  std::vector<std::string> names;
  for (const ir::Node& node : graph.nodes) {
    if (node.loop == loop && std::holds_alternative<ir::Carry>(node.op)) names.push_back(node.name);
  }
  return fmt::format("`{}`", fmt::join(names, "`, `"));
}

/// Notes each stage that turns changes back into whole rows.
void note_whole_stages(plan::Plan& plan, const Body& body) {
  const std::vector<bool> by_changes = find_differentiable(plan, body);
  for (const plan::StageId id : body) {
    const plan::Stage& stage = plan.stages[id];
    const StageKind kind = kind_of(stage);
    if (kind != StageKind::Counted && kind != StageKind::Whole) continue;
    if (std::ranges::none_of(stage.inputs, [&](const plan::Port& port) { return by_changes[port.stage]; })) continue;
    plan.choices.push_back({change_rule, stage.span, fmt::format("`{}` takes all its rows in every round", stage.title),
                            kind == StageKind::Counted ? "it reads the counter" : "it cannot take a row back"});
  }
}

}  // namespace

void add_change_bodies(plan::Plan& plan, const ir::Graph& graph, std::optional<std::uint64_t> forced) {
  for (std::size_t loop = 0; loop < graph.loops.size(); ++loop) {
    const Body body = stages_of_loop(plan, loop);
    const ir::SourceSpan span = graph.loops[loop].span;
    const std::string names = carried_names(graph, loop);
    std::string why_not = find_obstacle(plan, graph.loops[loop], body);
    if (why_not.empty() && !forced) why_not = find_drawback(plan, graph.loops[loop], body);
    if (!why_not.empty()) {
      plan.choices.push_back({change_rule, span, "every round runs the same steps on " + names, why_not});
      continue;
    }
    plan.choices.push_back({change_rule, span, "rounds may go by the changes of " + names,
                            "once few rows change, a round need redo only the keys that they touch"});
    note_whole_stages(plan, body);
    differentiate(plan, {loop, forced}, body);
  }
}

}  // namespace cleave::planner
