#include "runtime/checkpoint/upgrade/counterparts.hpp"

#include <algorithm>
#include <string>
#include <variant>

#include "runtime/checkpoint/identity/operator_names.hpp"

namespace cleave::checkpoint::upgrade {
namespace {

/// Whether a stream of this name reads the stage, with no operator between.
bool flows_into(const plan::Plan& plan, const std::vector<std::optional<OperatorName>>& names, plan::StageId from,
                const std::string& stream) {
  for (plan::StageId id = from + 1; id < plan.stages.size(); ++id) {
    if (std::ranges::count(plan.stages[id].inputs, from, &plan::Port::stage) == 0) continue;
    if (plan.stages[id].stream == stream || (!names[id] && flows_into(plan, names, id, stream))) return true;
  }
  return false;
}

}  // namespace

std::vector<std::optional<plan::StageId>> find_counterparts(const plan::Plan& before, const plan::Plan& after,
                                                            Naming naming) {
  const std::vector<std::optional<OperatorName>> old_names = name_operators(before);
  const std::vector<std::optional<OperatorName>> new_names = name_operators(after);
  std::vector<std::optional<plan::StageId>> found(before.stages.size());
  std::vector<bool> is_taken(after.stages.size());
  const auto pair_up = [&](const auto& are_one) {
    for (plan::StageId from = 0; from < found.size(); ++from) {
      for (plan::StageId to = 0; to < is_taken.size() && !found[from]; ++to) {
        if (is_taken[to] || !are_one(from, to)) continue;
        found[from] = to;
        is_taken[to] = true;
      }
    }
  };
  const auto same_kind = [&](plan::StageId from, plan::StageId to) {
    return old_names[from] && new_names[to] && old_names[from]->kind == new_names[to]->kind;
  };
  if (naming == Naming::ByPlace) {
    pair_up([&](plan::StageId from, plan::StageId to) {
      return same_kind(from, to) && before.stages[from].span == after.stages[to].span;
    });
  }
  pair_up([&](plan::StageId from, plan::StageId to) { return old_names[from] && old_names[from] == new_names[to]; });
  if (naming == Naming::Fused) {
    pair_up([&](plan::StageId from, plan::StageId to) {
      return same_kind(from, to) && old_names[from]->kind == "scan" &&
             flows_into(after, new_names, to, old_names[from]->stream);
    });
  }
  pair_up([&](plan::StageId from, plan::StageId to) {
    const plan::Stage& old = before.stages[from];
    const plan::Stage& fresh = after.stages[to];
    const auto same_source = [&](const plan::Port& one, const plan::Port& other) {
      const plan::Stage& source = before.stages[one.stage];
      // Which steps were fused into a function shows in its title.
      return found[one.stage] == other.stage &&
             (!std::holds_alternative<plan::Compute>(source.action) || source.title == after.stages[other.stage].title);
    };
    return !old_names[from] && !new_names[to] && old.action.index() == fresh.action.index() &&
           (old.stream == fresh.stream || naming == Naming::ByPlace) &&
           std::ranges::equal(old.inputs, fresh.inputs, same_source);
  });
  return found;
}

}  // namespace cleave::checkpoint::upgrade
