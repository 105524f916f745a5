#include "planner/codegen/plain_filters.hpp"

#include <algorithm>
#include <variant>

#include "planner/codegen/expression.hpp"

namespace cleave::codegen {
namespace {

/// With more comparisons than this, stopping at the first that decides is likely to pay.
constexpr std::size_t most_plain_tests = 8;

bool is_at_hand(const ir::Expr& value) {
  return (value->op == ir::Op::Variable || value->op == ir::Op::Constant) && !value->type.optional &&
         !value->type.is_array() && value->type.scalar != ir::Scalar::Str;
}

/// Counts its comparisons.
bool is_plain_test(const ir::Expr& test, std::size_t& count) {
  if (test->type.is_array()) return false;
  if (test->op == ir::Op::And || test->op == ir::Op::Or) {
    return std::ranges::all_of(test->operands, [&](const ir::Expr& operand) { return is_plain_test(operand, count); });
  }
  return ++count <= most_plain_tests &&
         (ir::is_comparison(test->op) ? std::ranges::all_of(test->operands, is_at_hand) : is_at_hand(test));
}

std::string write_plain_test(Body& body, const ir::Expr& test) {
  if (test->op != ir::Op::And && test->op != ir::Op::Or) return evaluate(body, test).code;
  const std::string left = write_plain_test(body, test->operands[0]);
  const std::string right = write_plain_test(body, test->operands[1]);
  return fmt::format("({} {} {})", left, test->op == ir::Op::And ? '&' : '|', right);
}

}  // namespace

std::size_t count_plain_filters(std::span<const ir::RowStep> steps) {
  std::size_t tests = 0;
  const auto is_plain = [&](const ir::RowStep& step) {
    const auto* const filter = std::get_if<ir::Filter>(&step);
    return filter != nullptr && is_plain_test(filter->condition, tests);
  };
  return std::ranges::find_if_not(steps, is_plain) - steps.begin();
}

std::string write_plain_filters(Body& body, std::span<const ir::RowStep> filters) {
  std::string all;
  for (const ir::RowStep& filter : filters) {
    all += (all.empty() ? "" : " & ") + write_plain_test(body, ir::expression_of(filter));
  }
  return body.local("cl_u8", all);
}

}  // namespace cleave::codegen
