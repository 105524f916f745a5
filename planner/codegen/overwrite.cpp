#include "planner/codegen/overwrite.hpp"

#include <algorithm>
#include <optional>

#include "planner/codegen/expression.hpp"

namespace cleave::codegen {
namespace {

using graph::Expr;
using graph::Op;
using graph::VariableId;

/// For each dimension, begin and end.
using Box = std::vector<std::pair<std::int64_t, std::int64_t>>;

std::optional<std::int64_t> constant_of(const Expr& expression) {
  if (expression->op == Op::Constant) {
    const auto* value = std::get_if<std::int64_t>(&expression->constant);
    return value ? std::optional(*value) : std::nullopt;
  }
  if (expression->op != Op::Add && expression->op != Op::Subtract) return std::nullopt;
  const auto left = constant_of(expression->operands[0]);
  const auto right = constant_of(expression->operands[1]);
  std::int64_t result = 0;
  if (!left || !right) return std::nullopt;
  const bool overflows = expression->op == Op::Add ? __builtin_add_overflow(*left, *right, &result)
                                                   : __builtin_sub_overflow(*left, *right, &result);
  return overflows ? std::nullopt : std::optional(result);
}

bool is_variable(const Expr& expression, VariableId variable) {
  return expression->op == Op::Variable && expression->variables[0] == variable;
}

/// The elements that an assignment to `destination` over these indexes writes, if they are a fixed box of the array.
std::optional<Box> written(const Expr& destination, std::span<const graph::Index> indexes, VariableId array) {
  if (destination->op != Op::Element || !is_variable(destination->operands[0], array)) return std::nullopt;
  const auto subscripts = std::span(destination->operands).subspan(1);
  if (!indexes.empty() && indexes.size() != subscripts.size()) return std::nullopt;
  Box box;
  for (std::size_t axis = 0; axis < subscripts.size(); ++axis) {
    if (indexes.empty()) {
      const auto point = constant_of(subscripts[axis]);
      if (!point || *point == INT64_MAX) return std::nullopt;
      box.emplace_back(*point, *point + 1);
    } else {
      const auto begin = constant_of(indexes[axis].begin);
      const auto end = constant_of(indexes[axis].end);
      if (!begin || !end || !is_variable(subscripts[axis], indexes[axis].variable)) return std::nullopt;
      box.emplace_back(*begin, *end);
    }
  }
  return box;
}

std::vector<Box> subtract(std::vector<Box> boxes, const Box& cut) {
  std::vector<Box> left;
  for (Box& box : boxes) {
    for (std::size_t axis = 0; axis < box.size(); ++axis) {
      const auto [begin, end] = box[axis];
      const std::int64_t low = std::clamp(cut[axis].first, begin, end);
      const std::int64_t high = std::clamp(cut[axis].second, low, end);
      for (const auto& side : {std::pair(begin, low), std::pair(high, end)}) {
        if (side.first < side.second) left.emplace_back(box)[axis] = side;
      }
      if (low == high) break;
      box[axis] = {low, high};
    }
  }
  return left;
}

bool mentions(const graph::Step& step, VariableId variable) {
  const auto in = [&](const Expr& expression) { return reads(expression, variable); };
  const auto in_index = [&](const graph::Index& index) { return in(index.begin) || in(index.end); };
  const auto in_block = [&](const graph::Block& block) {
    return std::ranges::any_of(block, [&](const graph::Step& inner) { return mentions(inner, variable); });
  };
  return std::visit(
      graph::Overloaded{[&](const graph::Define& define) { return in(define.value); },
                        [&](const graph::DefineBox& define) { return in(define.value); },
                        [&](const graph::Declare&) { return false; },
                        [&](const graph::Assign& assign) { return in(assign.destination) || in(assign.value); },
                        [&](const graph::AssignBox& assign) {
                          return in(assign.destination) || in(assign.value) ||
                                 std::ranges::any_of(assign.box, in_index);
                        },
                        [&](const graph::For& loop) { return in_index(loop.index) || in_block(loop.body); },
                        [&](const graph::Branch& fork) {
                          return in(fork.condition) || in_block(fork.then) || in_block(fork.otherwise);
                        }},
      step.action);
}

bool reads_elsewhere(const Expr& expression, const graph::Expression& destination) {
  const auto same = [](const Expr& a, const Expr& b) {
    return b->op == Op::Variable && is_variable(a, b->variables[0]);
  };
  if (expression->op == Op::Element && std::ranges::equal(expression->operands, destination.operands, same)) {
    return false;
  }
  return same(expression, destination.operands[0]) || std::ranges::any_of(expression->operands, [&](const Expr& part) {
           return reads_elsewhere(part, destination);
         });
}

}  // namespace

bool reads(const Expr& expression, VariableId variable) {
  return any_part(expression, [variable](const graph::Expression& part) {
    return part.op == Op::Variable && part.variables[0] == variable;
  });
}

bool overwrites(std::span<const graph::Step> steps, VariableId array, const graph::Type& type) {
  std::vector<Box> unwritten(1);
  for (const std::int64_t extent : type.shape) unwritten[0].emplace_back(0, extent);
  for (const graph::Step& step : steps) {
    if (!mentions(step, array)) continue;
    std::optional<Box> box;
    if (const auto* one = std::get_if<graph::Assign>(&step.action); one && !reads(one->value, array)) {
      if (is_variable(one->destination, array)) return true;
      box = written(one->destination, {}, array);
    }
    if (const auto* many = std::get_if<graph::AssignBox>(&step.action); many && !reads(many->value, array)) {
      box = written(many->destination, many->box, array);
    }
    if (!box) return false;
    unwritten = subtract(std::move(unwritten), *box);
    if (unwritten.empty()) return true;
  }
  return false;
}

bool works_in_place(const graph::AssignBox& step) { return !reads_elsewhere(step.value, *step.destination); }

}  // namespace cleave::codegen
