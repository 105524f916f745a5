#include "planner/ir/folding.hpp"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "planner/ir/bits.hpp"

namespace cleave::ir {
namespace {

using Folded = std::optional<Constant>;

// The switches here name what they fold; any other operation is left as it is, which is always right.

Constant truth(bool value) { return std::int64_t{value}; }

Folded fit(__int128_t value, Scalar scalar) {
  const bool fits =
      scalar == Scalar::I32 ? value == static_cast<std::int32_t>(value) : value == static_cast<std::int64_t>(value);
  return fits ? Folded(static_cast<std::int64_t>(value)) : std::nullopt;
}

/// An f64 has enough digits that rounding its sum, product, quotient or root again gives the f32 one.
Folded rounded(double value, Scalar scalar) {
  if (scalar == Scalar::F32) value = static_cast<float>(value);
  return std::isfinite(value) ? Folded(value) : std::nullopt;
}

template <class Value>
Folded compare(Op op, const Value& a, const Value& b) {
  switch (op) {
    case Op::Equal: return truth(a == b);
    case Op::NotEqual: return truth(a != b);
    case Op::Less: return truth(a < b);
    case Op::LessEqual: return truth(a <= b);
    case Op::Greater: return truth(a > b);
    case Op::GreaterEqual: return truth(a >= b);
    default: return std::nullopt;
  }
}

Folded fold_scalars(Op op, Scalar result, std::int64_t first, std::int64_t last) {
  const __int128_t a = first;
  const __int128_t b = last;
  switch (op) {
    case Op::Convert:
      if (result == Scalar::F32) return double{static_cast<float>(first)};
      if (result == Scalar::F64) return static_cast<double>(first);
      return is_integer(result) ? fit(a, result) : std::nullopt;
    case Op::Retype: return first;
    case Op::Negate: return fit(-a, result);
    case Op::Abs: return fit(a < 0 ? -a : a, result);
    case Op::Add: return fit(a + b, result);
    case Op::Subtract: return fit(a - b, result);
    case Op::Multiply: return fit(a * b, result);
    case Op::FloorDivide:
    case Op::Modulo: {
      if (b == 0) return std::nullopt;
      const __int128_t quotient = a / b - (a % b != 0 && (a < 0) != (b < 0) ? 1 : 0);
      return fit(op == Op::Modulo ? a - quotient * b : quotient, result);
    }
    case Op::Min: return std::min(first, last);
    case Op::Max: return std::max(first, last);
    case Op::Not: return truth(a == 0);
    default: break;
  }
  if (const std::optional<std::int64_t> bits = fold_bits(op, result, first, last)) return *bits;
  return compare(op, first, last);
}

Folded fold_scalars(Op op, Scalar result, double a, double b) {
  if (!std::isfinite(a) || !std::isfinite(b)) return std::nullopt;
  const bool below = a < b || (a == b && std::signbit(a));
  switch (op) {
    case Op::Convert:
      if (is_float(result)) return rounded(a, result);
      return is_integer(result) && std::abs(a) < 0x1p64 ? fit(static_cast<__int128_t>(a), result) : std::nullopt;
    case Op::Negate: return -a;
    case Op::Abs: return std::abs(a);
    case Op::Floor: return std::floor(a);
    case Op::Ceil: return std::ceil(a);
    case Op::Round: return std::round(a);
    case Op::Sqrt: return rounded(std::sqrt(a), result);
    case Op::Add: return rounded(a + b, result);
    case Op::Subtract: return rounded(a - b, result);
    case Op::Multiply: return rounded(a * b, result);
    case Op::Divide: return rounded(a / b, result);
    case Op::Min: return below ? a : b;
    case Op::Max: return below ? b : a;
    default: return compare(op, a, b);
  }
}

Folded fold_scalars(Op op, Scalar /*result*/, const std::string& a, const std::string& b) {
  constexpr std::size_t longest_joined = 4096;  // Params that each double the one before must not fill the memory.
  return op == Op::Concatenate && a.size() + b.size() <= longest_joined ? Folded(a + b) : compare(op, a, b);
}
Folded fold_scalars(Op /*op*/, Scalar /*result*/, std::monostate /*a*/, std::monostate /*b*/) { return std::nullopt; }

/// The operands are an integer and a float. A long double holds either exactly.
Folded fold_mixed(const Expression& expression) {
  const auto exact = [](const Expr& number) {
    return constant_as<std::int64_t>(number) ? static_cast<long double>(constant_as<std::int64_t>(number).value_or(0))
                                             : constant_as<double>(number).value_or(0);
  };
  const long double a = exact(expression.operands.front());
  const long double b = exact(expression.operands.back());
  if (expression.op == Op::Excess) return static_cast<double>(a - b);
  if (expression.op != Op::PromoteMin && expression.op != Op::PromoteMax) return std::nullopt;
  const Expr& chosen = expression.operands[(a < b) == (expression.op == Op::PromoteMin) ? 0 : 1];
  return constant_as<double>(chosen) && !std::isnan(a + b) ? Folded(chosen->constant) : std::nullopt;
}

Folded fold_constants(const Expression& expression) {
  const std::vector<Expr>& operands = expression.operands;
  if (operands.empty() || operands.size() > 2 || expression.type.is_array() || expression.type.optional) return {};
  const Expression& first = *operands.front();
  const Expression& last = *operands.back();
  if (first.op != Op::Constant || last.op != Op::Constant) return {};
  if (first.constant.index() != last.constant.index()) return fold_mixed(expression);
  return std::visit(
      [&]<class Value>(const Value& a) {
        return fold_scalars(expression.op, expression.type.scalar, a, std::get<Value>(last.constant));
      },
      first.constant);
}

Expr table_entry(const Expression& element) {
  Expr entry = element.operands[0];
  for (std::size_t dimension = 1; dimension < element.operands.size(); ++dimension) {
    const std::int64_t index = constant_as<std::int64_t>(element.operands[dimension]).value_or(-1);
    if (entry->op != Op::Stack || index < 0 || std::cmp_greater_equal(index, entry->operands.size())) return nullptr;
    entry = entry->operands[static_cast<std::size_t>(index)];
  }
  return is_literal(element.operands[0]) ? entry : nullptr;
}

/// The operand that is the value, if constants decide which.
Expr chosen_operand(const Expression& expression) {
  const std::vector<Expr>& operands = expression.operands;
  if (expression.op == Op::Element) return table_entry(expression);
  const std::optional<std::int64_t> first = operands.empty() ? std::nullopt : constant_as<std::int64_t>(operands[0]);
  if (!first) return nullptr;
  switch (expression.op) {
    case Op::If: return operands[*first != 0 ? 1 : 2];
    case Op::And: return operands[*first != 0 ? 1 : 0];
    case Op::Or: return operands[*first != 0 ? 0 : 1];
    default: return nullptr;
  }
}

}  // namespace

bool is_literal(const Expr& expression) {
  return expression->op == Op::Constant ||
         (expression->op == Op::Stack && std::ranges::all_of(expression->operands, is_literal));
}

Expr fold(Expression expression) {
  if (Expr chosen = chosen_operand(expression); chosen && chosen->type == expression.type) return chosen;
  if (Folded value = fold_constants(expression)) {
    return make({.type = expression.type, .span = expression.span, .constant = std::move(*value)});
  }
  return make(std::move(expression));
}

}  // namespace cleave::ir
