#include "planner/frontend/sketch.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdint>
#include <span>
#include <variant>

namespace cleave::frontend {
namespace {

using syntax::Form;

/// What lies deeper is left out.
std::string sketch_to_depth(const syntax::Expression& whole, int depth) {
  if (whole.form == Form::Name) return whole.text;
  const auto* const integer = std::get_if<std::int64_t>(&whole.constant);
  if (integer != nullptr && whole.scalar == ir::Scalar::I64) return fmt::to_string(*integer);
  if (depth == 0) return "...";
  const auto part = [&](const syntax::Expr& operand) { return sketch_to_depth(*operand, depth - 1); };
  const auto term = [&](const syntax::Expr& operand) {
    return operand->form == Form::Binary ? "(" + part(operand) + ")" : part(operand);
  };
  const auto list = [&](std::span<const syntax::Expr> operands) {
    constexpr std::size_t most = 3;
    std::string text;
    for (const syntax::Expr& operand : operands.first(std::min(operands.size(), most))) {
      text += (text.empty() ? "" : ", ") + part(operand);
    }
    return operands.size() > most ? text + ", ..." : text;
  };
  const std::span<const syntax::Expr> operands = whole.operands;
  switch (whole.form) {
    case Form::Negate: return "-" + term(operands[0]);
    case Form::Binary: return fmt::format("{} {} {}", term(operands[0]), whole.text, term(operands[1]));
    case Form::Call: return fmt::format("{}({})", whole.text, list(operands));
    case Form::Subscript: return fmt::format("{}[{}]", term(operands[0]), list(operands.subspan(1)));
    default: return "...";
  }
}

}  // namespace

std::string sketch(const syntax::Expression& expression) {
  std::string text = sketch_to_depth(expression, 3);
  return text == "..." ? "key" : text;
}

}  // namespace cleave::frontend
