#include "planner/codegen/turn_order.hpp"

#include <algorithm>
#include <map>
#include <span>
#include <variant>
#include <vector>

#include "planner/kernels/analysis/queries.hpp"

namespace cleave::codegen {
namespace {

using ir::Expr;
using ir::Op;

/// How an integer changes from one turn to the next. Each is a special case of those after it, but for `Fixed`.
enum class Change : std::uint8_t { Fixed, ByOne, Linear, Other };

/// What the turns of one loop read and write.
class Turns {
 public:
  explicit Turns(const ir::For& loop) {
    changes_[loop.index.variable] = loop.index.step == 1 ? Change::ByOne : Change::Linear;
    for (const ir::Step& whole : loop.body)
      kernels::each_step(whole, [this](const ir::Step& step) { note_write(step); });
    for (const ir::Step& whole : loop.body)
      kernels::each_step(whole, [this](const ir::Step& step) { note_reads(step); });
  }

  /// Whether a turn may reach several elements of one array with gaps between those of two turns. GCC unrolls a short
  /// inner loop first, so any may.
  [[nodiscard]] bool interleaves(bool stored_only) const {
    return nests_ || std::ranges::any_of(elements_, [&](const auto& array) {
             const auto& [name, elements] = array;
             const bool is_stored = stored_.contains(name);
             const auto is_plain = [&](const Expr& one) {
               return change_of_place(one) == Change::ByOne || (!is_stored && change_of_place(one) == Change::Fixed);
             };
             const auto is_first = [&first = elements.front()](const Expr& one) { return kernels::same(one, first); };
             return (is_stored || !stored_only) && !std::ranges::all_of(elements, is_plain) &&
                    !std::ranges::all_of(elements, is_first);
           });
  }

  [[nodiscard]] bool may_store_twice() const { return stores > (nests_ ? 0 : 1); }

  std::size_t stores = 0;  ///< Steps that store to an array.
  bool may_sum_floats = false;
  bool loads_irregularly = false;  ///< At a place that is not linear in the index, or only under a condition.

 private:
  void note_write(const ir::Step& step) {
    const Expr* const destination = kernels::destination_in(step);
    if (destination == nullptr) return;
    changes_[kernels::assigned(*destination)] = Change::Other;
    if ((*destination)->op != Op::Element && !(*destination)->type.is_array()) return;
    stored_.insert(kernels::assigned(*destination));
    ++stores;
  }

  void note_reads(const ir::Step& step) {
    const bool is_branch = std::holds_alternative<ir::Branch>(step.action);
    nests_ |= !is_branch && !kernels::blocks_in(step).empty();
    loads_irregularly |= is_branch;
    for (const Expr* expression : kernels::expressions_in(step)) note_parts(*expression);
    if (const auto* define = std::get_if<ir::Define>(&step.action)) {
      for (const ir::VariableId target : kernels::bound_by(step)) changes_[target] = change_of(define->value);
    }
    const Expr* const destination = kernels::destination_in(step);
    if (destination == nullptr) return;
    nests_ |= (*destination)->type.is_array() || std::holds_alternative<ir::AssignBox>(step.action);
    const bool stays = (*destination)->op != Op::Element || change_of_place(*destination) == Change::Fixed;
    may_sum_floats |= stays && is_float((*destination)->type.scalar);
  }

  void note_parts(const Expr& expression) {
    if (expression->op == Op::Let) changes_[expression->variables[0]] = change_of(expression->operands[0]);
    nests_ |= expression->op != Op::Let && expression->op != Op::Variable && !expression->variables.empty();
    for (std::size_t operand = 0; operand < expression->operands.size(); ++operand) {
      const std::size_t before = met_;
      note_parts(expression->operands[operand]);
      loads_irregularly |= met_ != before && !kernels::always_evaluates(*expression, operand);
    }
    if (expression->op != Op::Element || expression->operands[0]->op != Op::Variable) return;
    ++met_;
    elements_[expression->operands[0]->variables[0]].push_back(expression);
    loads_irregularly |= change_of_place(expression) == Change::Other;
  }

  [[nodiscard]] Change change_of_place(const Expr& element) const {
    Change change = change_of(element->operands.back());
    for (const Expr& subscript : std::span(element->operands).subspan(1, element->operands.size() - 2)) {
      if (const Change leading = change_of(subscript); leading != Change::Fixed)
        change = std::max({change, leading, Change::Linear});
    }
    return change;
  }

  [[nodiscard]] Change change_of(const Expr& value) const {
    if (value->op == Op::Variable) {
      const auto found = changes_.find(value->variables[0]);
      return found != changes_.end() ? found->second : Change::Fixed;
    }
    std::vector<Change> parts(value->operands.size());
    std::ranges::transform(value->operands, parts.begin(), [this](const Expr& operand) { return change_of(operand); });
    const auto changing = std::ssize(parts) - std::ranges::count(parts, Change::Fixed);
    if (changing == 0) return Change::Fixed;
    const Change most = std::ranges::max(parts);
    const bool keeps_pace =
        value->op == Op::Assume || value->op == Op::Add || (value->op == Op::Subtract && parts[1] == Change::Fixed);
    if (keeps_pace && changing == 1) return most;
    const bool is_linear = value->op == Op::Add || value->op == Op::Subtract || value->op == Op::Negate ||
                           (value->op == Op::Multiply && changing == 1);
    return is_linear ? std::max(most, Change::Linear) : Change::Other;
  }

  std::map<ir::VariableId, Change> changes_;  ///< One that is not listed is fixed.
  std::map<ir::VariableId, std::vector<Expr>> elements_;
  ir::VariableSet stored_;
  std::size_t met_ = 0;  ///< How many elements have been noted.
  bool nests_ = false;
};

bool may_go_wrong(const ir::For& loop) {
  const Turns turns(loop);
  // A gathered or masked load that feeds a group of stores loses its place in the group.
  if (turns.may_store_twice() && turns.loads_irregularly && turns.interleaves(true)) return true;
  if (loop.independent) return false;
  // A sum of floats takes the terms of a group in the order of memory, and may count some twice.
  if (turns.may_sum_floats && turns.interleaves(false)) return true;
  // A group moves past an access that depends on it, unless a turn's only store is its last step.
  const auto* const last = loop.body.empty() ? nullptr : std::get_if<ir::Assign>(&loop.body.back().action);
  const bool stores_last =
      last != nullptr && last->destination->op == Op::Element && !last->destination->type.is_array();
  return turns.stores > (stores_last ? 1 : 0) && turns.interleaves(true);
}

}  // namespace

void keep_turns_in_order(Body& body, const ir::For& loop) {
  if (may_go_wrong(loop)) body.line(R"(__asm__ volatile("" :);)");
}

}  // namespace cleave::codegen
