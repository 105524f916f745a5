#include "planner/kernels/transforms/prove_arithmetic.hpp"

#include <algorithm>
#include <span>
#include <utility>

#include "planner/kernels/analysis/effects.hpp"
#include "planner/kernels/analysis/ranges.hpp"
#include "planner/kernels/transforms/passes.hpp"

namespace cleave::kernels {
namespace {

/// Turns an operation that guards an integer's digits into a plain one, if the float is sure to hold them all.
void relax_promotion(Expression& expression, std::span<const Range> operands) {
  if (expression.op != Op::Excess && !promotes(expression.op)) return;
  if (is_decimal(expression.operands[0]->type.scalar)) return;
  const std::size_t at = is_integer(expression.operands[0]->type.scalar) ? 0 : 1;
  if (!fits_mantissa(operands[at].integers, expression.type.scalar)) return;
  if (expression.op == Op::Promote) {
    expression.op = Op::Convert;
    return;
  }
  Expr& operand = expression.operands[at];
  ir::Type type = operand->type;
  type.scalar = expression.type.scalar;
  operand = ir::make({.op = Op::Convert, .type = type, .span = operand->span, .operands = {operand}});
  expression.op = expression.op == Op::Excess ? Op::Subtract : expression.op == Op::PromoteMin ? Op::Min : Op::Max;
}

bool is_in_bounds(const Graph& graph, const Expression& element, std::span<const Range> operands) {
  for (std::size_t at = 1; at < operands.size(); ++at) {
    if (!subscript_range(graph, element, at - 1).holds(operands[at].integers) || may_fault(element.operands[at])) {
      return false;
    }
  }
  return true;
}

void prove_site(const Graph& graph, const Site& site, const Callees& callees) {
  Expression& marked = site.expression;
  if (marked.op == Op::CallKernel) marked.proven = callees.safe[marked.callee];
  if (marked.op == Op::Element) marked.proven = marked.proven || is_in_bounds(graph, marked, site.operands);
  relax_promotion(marked, site.operands);
  const auto [values, risk] = apply_to_ranges(marked, site.operands);
  // The proof that an element is in bounds also rules out overflow in its subscripts.
  const bool is_safe = risk == Risk::None || (risk == Risk::Overflow && site.in_proven_subscript);
  if (is_safe && is_range_checked(marked.op)) marked.proven = true;
  const auto is_constant = [](const Expr& operand) { return integer_of(operand).has_value(); };
  if (risk == Risk::None && values.is_point() && !marked.type.is_array() &&
      std::ranges::all_of(marked.operands, is_constant)) {
    marked = {.type = marked.type, .span = marked.span, .constant = values.low};
  }
}

}  // namespace

Interval subscript_range(const Graph& graph, const Expression& element, std::size_t axis) {
  const Expression& array = *element.operands[0];
  const Extent extent =
      extents_of(array.op == Op::Variable ? graph[array.variables[0]] : ir::Variable{{}, array.type})[axis];
  return {extent.begin, extent.end - 1};
}

void prove_kernel(const Graph& graph, ir::Kernel& kernel, Callees& callees) {
  StoredIntervals stored =
      visit_with_ranges(kernel, callees.results, [&](const Site& site) { prove_site(graph, site, callees); });
  const bool is_certain = kernel.fallback.empty();
  const VariableId first = kernel.results.at(0);
  callees.safe.push_back(is_certain && std::ranges::none_of(effects_of_each(kernel.body), &Effects::faults));
  callees.results.push_back(is_certain && stored.contains(first) ? stored[first]
                                                                 : Interval::of(graph[first].type.scalar));
}

Graph prove_arithmetic(Graph graph) {
  Callees callees;
  for (ir::Kernel& kernel : graph.kernels) prove_kernel(graph, kernel, callees);
  return graph;
}

}  // namespace cleave::kernels
