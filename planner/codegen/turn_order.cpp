#include "planner/codegen/turn_order.hpp"

#include <algorithm>
#include <span>
#include <variant>

#include "planner/kernels/analysis/queries.hpp"

namespace cleave::codegen {
namespace {

bool stores_to_array(const ir::Step& whole) {
  bool found = false;
  kernels::each_step(whole, [&](const ir::Step& step) {
    const ir::Expr* const destination = kernels::destination_in(step);
    found =
        found || (destination != nullptr && ((*destination)->op == ir::Op::Element || (*destination)->type.is_array()));
  });
  return found;
}

/// Null unless the step stores one scalar.
const ir::Expr* scalar_destination(const ir::Step& step) {
  const auto* const assign = std::get_if<ir::Assign>(&step.action);
  return assign != nullptr && !assign->destination->type.is_array() ? &assign->destination : nullptr;
}

/// Tells which of a straight loop's integers rise by one each turn.
class TurnSteps {
 public:
  explicit TurnSteps(const ir::For& loop) : rising_{loop.index.variable}, changing_{loop.index.variable} {
    for (const ir::Step& step : loop.body) {
      if (const ir::Expr* const destination = kernels::destination_in(step))
        changing_.insert(kernels::assigned(*destination));
    }
    for (const ir::Step& step : loop.body) {
      const auto* const define = std::get_if<ir::Define>(&step.action);
      if (define == nullptr || is_fixed(define->value)) continue;
      const ir::VariableSet bound = kernels::bound_by(step);
      if (rises(define->value)) rising_.insert(bound.begin(), bound.end());
      changing_.insert(bound.begin(), bound.end());
    }
  }

  [[nodiscard]] bool is_contiguous(const ir::Expression* element) const {
    const auto leading = std::span(element->operands).subspan(1, element->operands.size() - 2);
    return !element->type.is_array() && rises(element->operands.back()) &&
           std::ranges::all_of(leading, [this](const ir::Expr& subscript) { return is_fixed(subscript); });
  }

 private:
  [[nodiscard]] bool is_fixed(const ir::Expr& value) const {
    return !kernels::overlap(kernels::free_variables(value), changing_);
  }

  [[nodiscard]] bool rises(const ir::Expr& value) const {
    if (value->op == ir::Op::Variable) return rising_.contains(value->variables[0]);
    if (value->op == ir::Op::Assume) return rises(value->operands[0]);
    if (value->op != ir::Op::Add && value->op != ir::Op::Subtract) return false;
    if (is_fixed(value->operands[1])) return rises(value->operands[0]);
    return value->op == ir::Op::Add && is_fixed(value->operands[0]) && rises(value->operands[1]);
  }

  ir::VariableSet rising_;
  ir::VariableSet changing_;
};

/// Whether each array that the loop stores to is walked an element a turn, so that no accesses to it interleave.
bool walks_contiguously(const ir::For& loop) {
  const auto is_plain = [](const ir::Step& step) {
    return std::holds_alternative<ir::Define>(step.action) || scalar_destination(step) != nullptr;
  };
  if (loop.index.step != 1 || !std::ranges::all_of(loop.body, is_plain)) return false;
  const TurnSteps steps(loop);
  for (const ir::Step& store : loop.body) {
    if (!stores_to_array(store)) continue;
    for (const ir::Step& step : loop.body) {
      const auto elements = kernels::elements_in(step, kernels::assigned(*scalar_destination(store)));
      if (!elements || !std::ranges::all_of(*elements, [&](const auto* one) { return steps.is_contiguous(one); }))
        return false;
    }
  }
  return true;
}

}  // namespace

void keep_turns_in_order(Body& body, const ir::For& loop) {
  const auto first_store = std::ranges::find_if(loop.body, stores_to_array);
  if (loop.independent || first_store == loop.body.end()) return;
  // Nothing can be moved past a turn's only store, if that is its last step.
  const bool stores_last = first_store + 1 == loop.body.end() && scalar_destination(*first_store) != nullptr;
  if (!stores_last && !walks_contiguously(loop)) body.line(R"(__asm__ volatile("" :);)");
}

}  // namespace cleave::codegen
