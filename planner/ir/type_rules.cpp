#include "planner/ir/type_rules.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <span>

#include "planner/ir/op_table.hpp"

namespace cleave::ir {
namespace {

using Shape = std::vector<std::int64_t>;

const Type& operand_type(const Expression& expression, std::size_t at) { return expression.operands[at]->type; }

bool is_plain(const Type& type, Scalar scalar) { return type.scalar == scalar && !type.is_array(); }

bool passes_nulls_on(const Expression& expression) {
  return expression.type.optional ||
         std::ranges::none_of(expression.operands, [](const Expr& operand) { return operand->type.optional; });
}

bool has_function_shape(const Expression& expression) {
  const Shape& shape = expression.type.shape;
  const auto is_scalar = [](const Expr& operand) { return !operand->type.is_array(); };
  if (std::ranges::all_of(expression.operands, is_scalar)) return shape.empty();
  return is_elementwise(expression.op) && std::ranges::all_of(expression.operands, [&](const Expr& operand) {
           return is_scalar(operand) || operand->type.shape == shape;
         });
}

bool fits_signature(const Expression& expression, const Signature& signature) {
  const std::span<const Slot> slots = signature.parameters.list();
  const std::size_t given = expression.operands.size();
  if (given > slots.size() || given + signature.omissible < slots.size()) return false;
  const Scalar shared = given == 0 ? expression.type.scalar : operand_type(expression, 0).scalar;
  if (signature.generic_count() != 0 && !is_in(signature.domain, shared)) return false;
  for (std::size_t at = 0; at < given; ++at) {
    if (operand_type(expression, at).scalar != slots[at].scalar.value_or(shared)) return false;
    if (needs_constant(slots[at].syntax) && expression.operands[at]->op != Op::Constant) return false;
  }
  return expression.type.scalar == signature.result.scalar.value_or(shared) &&
         (expression.type.optional || !signature.nullable);
}

bool fits_temporal_sum(const Expression& expression) {
  if ((expression.op != Op::Add && expression.op != Op::Subtract) || expression.operands.size() != 2) return false;
  return temporal_sum(expression.op, operand_type(expression, 0).scalar, operand_type(expression, 1).scalar) ==
         expression.type.scalar;
}

bool fits_constant(const Expression& expression) {
  const Type& type = expression.type;
  if (std::holds_alternative<std::monostate>(expression.constant)) return type.optional;
  return !type.is_array() && std::holds_alternative<double>(expression.constant) == is_float(type.scalar) &&
         std::holds_alternative<std::string>(expression.constant) == (type.scalar == Scalar::Str);
}

bool fits_index(const Expression& expression) { return expression.type == Type{Scalar::I64}; }

/// An integer and a float of the result's type, in either order.
bool fits_mixed(const Expression& expression) {
  if (expression.operands.size() != 2 || !is_float(expression.type.scalar)) return false;
  const std::size_t real = is_integer(operand_type(expression, 0).scalar) ? 1 : 0;
  return is_integer(operand_type(expression, 1 - real).scalar) &&
         operand_type(expression, real).scalar == expression.type.scalar;
}

bool fits_excess(const Expression& expression) {
  return fits_mixed(expression) ||
         (expression.operands.size() == 2 && expression.type.scalar == Scalar::F64 &&
          is_decimal(operand_type(expression, 0).scalar) && is_decimal(operand_type(expression, 1).scalar));
}

bool fits_decimal_change(const Expression& expression) {
  if (expression.operands.size() != 1) return false;
  const Scalar from = operand_type(expression, 0).scalar;
  const Scalar to = expression.type.scalar;
  if (expression.op == Op::ToDecimal) return is_decimal(to) && (from == Scalar::F64 || scale_of(from) > scale_of(to));
  if (expression.op == Op::FromDecimal) return is_decimal(from) && (to == Scalar::F64 || to == Scalar::I64);
  return is_decimal(from) ? to == Scalar::I64 : from == Scalar::I64 && is_decimal(to);
}

bool fits_connective(const Expression& expression) {
  return expression.operands.size() == 2 && is_plain(expression.type, Scalar::Bool) &&
         holds_type(expression.type, operand_type(expression, 0)) &&
         holds_type(expression.type, operand_type(expression, 1));
}

/// Whether the expression's type is its operand's, but that only one of them need be optional.
bool has_type_of_first(const Expression& expression) {
  const Type& first = operand_type(expression, 0);
  return first.scalar == expression.type.scalar && first.shape == expression.type.shape;
}

/// Whether the array is made of such parts, along its first `dimensions`.
bool is_made_of(const Type& array, std::size_t dimensions, const Type& part) {
  if (dimensions == 0 || dimensions > array.shape.size()) return false;
  const Shape rest(array.shape.begin() + static_cast<std::ptrdiff_t>(dimensions), array.shape.end());
  return holds_type({array.scalar, rest, array.optional}, part);
}

bool fits_stack(const Expression& expression) {
  return expression.type.is_array() && expression.type.shape[0] == std::ssize(expression.operands) &&
         std::ranges::all_of(expression.operands,
                             [&](const Expr& part) { return is_made_of(expression.type, 1, part->type); });
}

bool fits_element(const Expression& expression) {
  if (expression.operands.size() < 2) return false;
  const Type& array = operand_type(expression, 0);
  return array.shape.size() + 1 == expression.operands.size() && is_plain(expression.type, array.scalar) &&
         passes_nulls_on(expression) &&
         std::all_of(expression.operands.begin() + 1, expression.operands.end(),
                     [](const Expr& subscript) { return is_plain(subscript->type, Scalar::I64); });
}

bool fits_reduction(const Expression& expression) {
  if (expression.operands.size() != 3 || expression.variables.size() != 1) return false;
  const Type& term = operand_type(expression, 2);
  const bool gives_index = expression.op == Op::ArgMinOver || expression.op == Op::ArgMaxOver;
  return is_plain(operand_type(expression, 0), Scalar::I64) && is_plain(operand_type(expression, 1), Scalar::I64) &&
         !term.is_array() && is_number(term.scalar) && passes_nulls_on(expression) &&
         is_plain(expression.type, gives_index ? Scalar::I64 : term.scalar);
}

bool is_declared_in_graph(const Expression& /*expression*/) { return true; }

constexpr bool has_own_rule(Op op) { return !info(op).signature; }

constexpr OpCase<bool (*)(const Expression&)> own_rules[] = {
    {Op::Constant, fits_constant},
    {Op::Variable, [](const Expression& e) { return e.variables.size() == 1; }},
    {Op::Self, fits_index},
    {Op::Counter, [](const Expression& e) { return fits_index(e) || e.type == Type{Scalar::Time}; }},
    {Op::Shared, is_declared_in_graph},
    {Op::Let,
     [](const Expression& e) {
       return e.operands.size() == 2 && e.variables.size() == 1 && holds_type(e.type, operand_type(e, 1));
     }},
    {Op::Convert,
     [](const Expression& e) { return e.operands.size() == 1 && converts(operand_type(e, 0), e.type.scalar); }},
    {Op::Excess, fits_excess},
    {Op::Promote,
     [](const Expression& e) {
       return e.operands.size() == 1 && is_integer(operand_type(e, 0).scalar) && is_float(e.type.scalar);
     }},
    {Op::PromoteMin, fits_mixed},
    {Op::PromoteMax, fits_mixed},
    {Op::Retype, fits_decimal_change},
    {Op::ToDecimal, fits_decimal_change},
    {Op::FromDecimal, fits_decimal_change},
    {Op::And, fits_connective},
    {Op::Or, fits_connective},
    {Op::If,
     [](const Expression& e) {
       return e.operands.size() == 3 && is_plain(operand_type(e, 0), Scalar::Bool) &&
              holds_type(e.type, operand_type(e, 1)) && holds_type(e.type, operand_type(e, 2));
     }},
    {Op::Coalesce,
     [](const Expression& e) {
       return e.operands.size() == 2 && has_type_of_first(e) && holds_type(e.type, operand_type(e, 1));
     }},
    {Op::IsNull, [](const Expression& e) { return e.operands.size() == 1 && e.type == Type{Scalar::Bool}; }},
    {Op::Try, [](const Expression& e) { return e.operands.size() == 1 && has_type_of_first(e) && e.type.optional; }},
    {Op::Require, [](const Expression& e) { return e.operands.size() == 1 && has_type_of_first(e); }},
    {Op::Stack, fits_stack},
    {Op::Comprehension,
     [](const Expression& e) {
       return e.operands.size() == 1 && is_made_of(e.type, e.variables.size(), operand_type(e, 0));
     }},
    {Op::Element, fits_element},
    {Op::SumOver, fits_reduction},
    {Op::MinOver, fits_reduction},
    {Op::MaxOver, fits_reduction},
    {Op::ArgMinOver, fits_reduction},
    {Op::ArgMaxOver, fits_reduction},
    {Op::CallKernel, is_declared_in_graph},
    {Op::CallExtern, is_declared_in_graph},
};

bool is_well_typed(const Expression& expression) {
  const OpInfo& row = info(expression.op);
  if (row.form == Form::Leaf && !expression.operands.empty()) return false;
  if (is_function(expression.op) && !(has_function_shape(expression) && passes_nulls_on(expression))) return false;
  if (!row.signature) return action_of<own_rules, has_own_rule>(expression.op)(expression);
  return fits_signature(expression, *row.signature) || fits_temporal_sum(expression);
}

}  // namespace

bool holds_type(const Type& type, const Type& part) {
  return type.scalar == part.scalar && type.shape == part.shape && (type.optional || !part.optional);
}

bool converts(const Type& from, Scalar to) {
  if (from.scalar == to) return true;
  if (to == Scalar::Str) return !from.is_array();
  if (is_decimal(from.scalar)) return false;
  if (is_plain(from, Scalar::I64) && is_temporal(to)) return true;
  if (to == Scalar::I64 || from.scalar == Scalar::Str) return true;
  return (is_number(from.scalar) || from.scalar == Scalar::Bool) && is_number(to);
}

std::optional<Scalar> temporal_sum(Op op, Scalar left, Scalar right) {
  const bool refused = right == Scalar::Time && left == (op == Op::Add ? Scalar::Time : Scalar::Duration);
  if (!is_temporal(left) || !is_temporal(right) || refused) return std::nullopt;
  return left == right ? Scalar::Duration : Scalar::Time;
}

std::string type_flaw(const Expression& expression) {
  if (is_well_typed(expression)) return {};
  std::vector<std::string> operands;
  operands.reserve(expression.operands.size());
  for (const Expr& operand : expression.operands) operands.push_back(to_string(operand->type));
  return fmt::format("`{}` of ({}) cannot be {}", info(expression.op).name, fmt::join(operands, ", "),
                     to_string(expression.type));
}

}  // namespace cleave::ir
