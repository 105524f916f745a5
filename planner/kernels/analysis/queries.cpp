#include "planner/kernels/analysis/queries.hpp"

#include <algorithm>
#include <bit>
#include <utility>
#include "planner/ir/folding.hpp"

namespace cleave::kernels {
namespace {

template <class Pointer, class AnyStep>
std::vector<Pointer> list_expressions(AnyStep& step) {
  std::vector<Pointer> found;
  std::visit(
      [&](auto& action) {
        if constexpr (requires { action.box; }) {
          for (auto& index : action.box) found.insert(found.end(), {&index.begin, &index.end});
        }
        if constexpr (requires { action.index; }) found = {&action.index.begin, &action.index.end};
        if constexpr (requires { action.condition; }) found.push_back(&action.condition);
        if constexpr (requires { action.destination; }) found.push_back(&action.destination);
        if constexpr (requires { action.value; }) found.push_back(&action.value);
      },
      step.action);
  return found;
}

template <class Pointer, class AnyStep>
std::vector<Pointer> list_blocks(AnyStep& step) {
  if (auto* loop = std::get_if<ir::For>(&step.action)) return {&loop->body};
  if (auto* loop = std::get_if<ir::While>(&step.action)) return {&loop->body};
  if (auto* branch = std::get_if<ir::Branch>(&step.action)) return {&branch->then, &branch->otherwise};
  return {};
}

}  // namespace

bool always_evaluates(const Expression& expression, std::size_t operand) {
  const Op op = expression.op;
  if (op == Op::If || op == Op::And || op == Op::Or || op == Op::Coalesce) return operand == 0;
  if (runs_over_range(op)) return operand < 2;
  return op != Op::Try && op != Op::Comprehension;
}

bool is_variable(const Expr& expression, VariableId variable) {
  return expression->op == Op::Variable && expression->variables[0] == variable;
}

bool is_element_of(const Expression& expression, VariableId array) {
  return expression.op == Op::Element && is_variable(expression.operands[0], array);
}

bool mentions(const Expr& expression, VariableId variable) {
  return has_part(expression, [variable](const Expression& part) {
    return part.op == Op::Variable && part.variables[0] == variable;
  });
}

VariableSet free_variables(const Expr& expression) {
  VariableSet found;
  ir::add_reads(expression, found);
  walk(expression, [&](const Expression& part) {
    if (part.op == Op::Variable) return;
    for (const VariableId bound : part.variables) found.erase(bound);
  });
  return found;
}

bool overlap(const VariableSet& left, const VariableSet& right) {
  return std::ranges::any_of(left, [&](VariableId variable) { return right.contains(variable); });
}

bool same(const Expr& left, const Expr& right) {
  if (left == right) return true;
  const auto bits = [](const ir::Constant& constant) {
    const auto* real = std::get_if<double>(&constant);
    return real != nullptr ? ir::Constant(std::bit_cast<std::int64_t>(*real)) : constant;
  };
  return left->op == right->op && left->type == right->type && left->variables == right->variables &&
         bits(left->constant) == bits(right->constant) && left->origin == right->origin &&
         left->callee == right->callee && std::ranges::equal(left->operands, right->operands, same);
}

bool is_storable(const ir::Type& type) {
  return !type.optional && (is_number(type.scalar) || type.scalar == ir::Scalar::Bool);
}

VariableId assigned(const Expr& destination) {
  return (destination->op == Op::Element ? destination->operands[0] : destination)->variables[0];
}

bool reads_only(const Expr& expression, const Expr& element) {
  if (same(expression, element)) return true;
  return !is_variable(expression, assigned(element)) &&
         std::ranges::all_of(expression->operands, [&](const Expr& operand) { return reads_only(operand, element); });
}

std::optional<std::int64_t> integer_of(const Expr& expression) { return ir::constant_as<std::int64_t>(expression); }

Shift as_shift(const Expr& expression) {
  if (const auto value = integer_of(expression)) return {nullptr, *value};
  const bool adds = expression->op == Op::Add;
  if (!expression->proven || (!adds && expression->op != Op::Subtract)) return {expression};
  const Shift left = as_shift(expression->operands[0]);
  const Shift right = as_shift(expression->operands[1]);
  Shift sum{left.base ? left.base : right.base};
  const bool overflows = adds ? __builtin_add_overflow(left.offset, right.offset, &sum.offset)
                              : __builtin_sub_overflow(left.offset, right.offset, &sum.offset);
  return overflows || (right.base && (left.base || !adds)) ? Shift{expression} : sum;
}

Extents extents_of(const ir::Variable& array) {
  Extents extents(array.type.shape.size());
  for (std::size_t axis = 0; axis < extents.size(); ++axis) {
    const std::int64_t begin = array.origin.empty() ? 0 : array.origin[axis];
    extents[axis] = {begin, begin + array.type.shape[axis]};
  }
  return extents;
}

std::optional<Extent> extent_of(const Index& index) {
  const auto begin = integer_of(index.begin);
  const auto end = integer_of(index.end);
  if (!begin || !end || index.step != 1) return std::nullopt;
  return Extent{*begin, std::max(*begin, *end)};
}

PerfectNest perfect_nest(const Step& step) {
  PerfectNest nest;
  for (const auto* loop = std::get_if<ir::For>(&step.action); loop != nullptr;) {
    nest.box.push_back(loop->index);
    nest.body = &loop->body;
    loop = loop->body.size() == 1 ? std::get_if<ir::For>(&loop->body[0].action) : nullptr;
  }
  return nest;
}

VariableSet bound_by(const Step& step) {
  VariableSet bound;
  each_binding(step, [&](VariableId variable, bool /*lasts*/) { bound.insert(variable); });
  return bound;
}

const Expr* destination_in(const Step& step) {
  if (const auto* one = std::get_if<ir::Assign>(&step.action)) return &one->destination;
  if (const auto* many = std::get_if<ir::AssignBox>(&step.action)) return &many->destination;
  return nullptr;
}

std::vector<Expr*> expressions_in(Step& step) { return list_expressions<Expr*>(step); }
std::vector<const Expr*> expressions_in(const Step& step) { return list_expressions<const Expr*>(step); }
std::vector<Block*> blocks_in(Step& step) { return list_blocks<Block*>(step); }
std::vector<const Block*> blocks_in(const Step& step) { return list_blocks<const Block*>(step); }

void each_step(const Step& step, const std::function<void(const Step&)>& visit) {
  visit(step);
  for (const Block* block : blocks_in(step)) {
    for (const Step& inner : *block) each_step(inner, visit);
  }
}

void each_expression(const Step& step, const std::function<void(const Expr&)>& visit) {
  each_step(step, [&](const Step& inner) {
    for (const Expr* expression : expressions_in(inner)) visit(*expression);
  });
}

std::optional<std::vector<const Expression*>> elements_in(const Step& step, VariableId array) {
  std::vector<const Expression*> elements;
  std::size_t uses = 0;
  each_expression(step, [&](const Expr& expression) {
    walk(expression, [&](const Expression& part) {
      if (part.op == Op::Variable && part.variables[0] == array) ++uses;
      if (is_element_of(part, array) && part.proven) elements.push_back(&part);
    });
  });
  return uses == elements.size() ? std::optional(std::move(elements)) : std::nullopt;
}

}  // namespace cleave::kernels
