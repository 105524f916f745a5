#include "planner/frontend/membership.hpp"

#include <span>
#include <vector>

#include "planner/frontend/expressions.hpp"
#include "planner/frontend/signatures.hpp"

namespace cleave::frontend {
namespace {

/// They are still tried from left to right.
Expr disjunction(std::span<const Expr> tests, SourceSpan span) {
  if (tests.size() == 1) return tests[0];
  const std::size_t half = tests.size() / 2;
  return apply(Op::Or, {Scalar::Bool}, span,
               {disjunction(tests.first(half), span), disjunction(tests.subspan(half), span)});
}

}  // namespace

Expr check_membership(Scope& scope, const syntax::Expression& test) {
  const Value sought = check_expression(scope, test.operands[0]);
  Value subject = sought;
  const bool is_named = test.operands.size() > 2 && !sought.expr->operands.empty();
  if (is_named) {
    ir::Graph& graph = scope.context.graph;
    subject = {graph.read(graph.add({"sought", sought.type()}), sought.span())};
  }
  std::vector<Expr> tests;
  tests.reserve(test.operands.size() - 1);
  for (const syntax::Expr& candidate : std::span(test.operands).subspan(1)) {
    tests.push_back(apply_generic(Op::Equal, "in", {subject, check_expression(scope, candidate)}, candidate->span));
  }
  Expr any = disjunction(tests, test.span);
  if (!is_named) return any;
  return ir::make({.op = Op::Let,
                   .type = any->type,
                   .span = test.span,
                   .operands = {sought.expr, any},
                   .variables = subject.expr->variables});
}

}  // namespace cleave::frontend
