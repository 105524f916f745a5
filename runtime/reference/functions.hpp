#pragma once

#include <span>
#include <string>
#include <string_view>

#include "planner/ir/expression.hpp"
#include "planner/ir/op_table.hpp"
#include "runtime/reference/value.hpp"

// What the built-in functions mean, in one file for each `ir::Family`.
namespace cleave::reference {

using ir::Expression;
using ir::Op;
using Operands = std::span<const Value>;

/// One use of a function on scalars that are not null.
struct Call {
  const Expression& expression;
  Operands operands;

  [[nodiscard]] std::int64_t integer(std::size_t operand) const { return operands[operand].integer(); }
  [[nodiscard]] const std::string& text(std::size_t operand) const { return operands[operand].text(); }
  [[noreturn]] void stop(ir::Fault fault, std::string detail = {}) const {
    throw Stop{fault, expression.span, std::move(detail)};
  }
};

/// Throws a Stop for a fault.
using Definition = Value (*)(const Call&);

template <ir::Family family>
constexpr bool is_defined_in(Op op) {
  return is_function(op) && family_of(op) == family;
}

Definition number_function(Op op);
Definition text_function(Op op);
Definition time_function(Op op);

/// Holds any sum or product of two i64.
using WideInteger = __int128;

/// The integer as a value of the expression's type.
Value fitted(const Expression& expression, WideInteger integer, ir::Fault otherwise = ir::Fault::Overflow);
WideInteger floor_modulo(WideInteger a, WideInteger b);
WideInteger floor_divide(WideInteger a, WideInteger b);

/// The sum of two values of the expression's type.
Value add(const Expression& expression, const Value& left, const Value& right);

/// The separator is not empty.
Values split(std::string_view text, std::string_view separator);
Values words(std::string_view text);
/// Throws a Stop at the span unless the text is a JSON array or null.
Values json_elements(const std::string& text, ir::SourceSpan span);

}  // namespace cleave::reference
