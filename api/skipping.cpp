#include "api/skipping.hpp"

#include <algorithm>
#include <cstddef>
#include <utility>
#include <variant>
#include <vector>

namespace cleave::api {
namespace {

/// Null unless the stage calls a generated function.
auto* compute_of(auto& stage) {
  auto* const product = std::get_if<plan::Product>(&stage.action);
  return product != nullptr && product->compute ? &*product->compute : std::get_if<plan::Compute>(&stage.action);
}

bool has_stale_code(const plan::Stage& stage) {
  const plan::Compute* const compute = compute_of(stage);
  return compute != nullptr && !compute->knows_skipping;
}

bool have_same_types(const std::vector<ir::Field>& one, const std::vector<ir::Field>& other) {
  return std::ranges::equal(one, other, {}, &ir::Field::type, &ir::Field::type);
}

/// Whether the generated function of one can serve the other.
bool do_same_work(const plan::Stage& one, const plan::Stage& other) {
  const auto read_alike = [](const plan::Port& first, const plan::Port& second) {
    return first.stage == second.stage && first.columns == second.columns;
  };
  const plan::Compute* const old = compute_of(one);
  const plan::Compute* const fresh = compute_of(other);
  if (old != nullptr && fresh != nullptr ? old->passed != fresh->passed || old->state.bytes != fresh->state.bytes
                                         : old != fresh)
    return false;
  return one.action.index() == other.action.index() && one.title == other.title &&
         have_same_types(one.fields, other.fields) && std::ranges::equal(one.inputs, other.inputs, read_alike);
}

/// Stale code would lose the state of a row that fails after its scan, and take the overflow of a total for that of a
/// row.
bool needs_new_code(const plan::Stage& stage) {
  const auto is_total = [](const plan::Aggregate& aggregate) {
    const bool sums = aggregate.reducer == ir::Reducer::Sum || aggregate.reducer == ir::Reducer::Bins;
    return sums && !ir::is_float(aggregate.result.scalar);
  };
  return std::visit(
      ir::Overloaded{[](const plan::Compute& compute) { return compute.fails_after_scan; },
                     [&](const plan::Window& window) { return std::ranges::any_of(window.group.aggregates, is_total); },
                     [&](const auto& action) {
                       if constexpr (requires { action.aggregates; })
                         return std::ranges::any_of(action.aggregates, is_total);
                       return false;
                     }},
      stage.action);
}

}  // namespace

ir::FailingRows failing_rows_of(const io::Bindings& bindings) {
  if (!bindings.skip_failures) return ir::FailingRows::Stop;
  return bindings.rejects.empty() ? ir::FailingRows::Count : ir::FailingRows::List;
}

void fit_for_skipping(plan::Plan& stored, const std::function<plan::Plan()>& plan_again) {
  if (std::ranges::none_of(stored.stages, has_stale_code)) return;
  plan::Plan fresh = plan_again();
  if (!std::ranges::equal(stored.stages, fresh.stages, do_same_work)) {
    if (std::ranges::none_of(fresh.stages, needs_new_code)) return;
    throw ProgramError(
        "error: an earlier version of Cleave planned this job, and its stored code cannot skip rows; add --upgrade if "
        "the job is live, or else remove the checkpoint folder to start over with --skip-failures");
  }
  for (std::size_t id = 0; id < stored.stages.size(); ++id) {
    plan::Compute* const compute = compute_of(stored.stages[id]);
    if (compute == nullptr) continue;
    // The bytes of a state are laid out as they were, but the columns in which it is saved may be others.
    plan::RecordLayout state = std::move(compute->state);
    *compute = std::move(*compute_of(fresh.stages[id]));
    compute->state = std::move(state);
  }
  stored.code = std::move(fresh.code);
  stored.object.clear();
}

}  // namespace cleave::api
