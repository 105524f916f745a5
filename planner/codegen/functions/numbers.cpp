#include <algorithm>
#include <array>

#include "planner/codegen/functions/application.hpp"
#include "planner/codegen/functions/division.hpp"
#include "planner/codegen/scalar.hpp"
#include "planner/codegen/speculation.hpp"
#include "planner/ir/decimal.hpp"

namespace cleave::codegen {
namespace {

using ir::Fault;
using ir::Op;
using ir::Scalar;
using Use = const Application&;

/// One of the C compiler's own functions of floats.
Value call_builtin(Use use, std::string_view name) {
  return use.call(fmt::format("__builtin_{}{}", name, use.to() == Scalar::F32 ? "f" : ""));
}

Value write_equality(Use use, std::string_view for_texts) {
  return use.from() == Scalar::Str ? use.call(for_texts) : use.infix(info(use.expression.op).name);
}

Value write_ordering(Use use) {
  const std::string_view sign = info(use.expression.op).name;
  return use.from() == Scalar::Str ? Value{fmt::format("(cl_compare({}) {} 0)", use.arguments(), sign)}
                                   : use.infix(sign);
}

Value write_arithmetic(Use use, char sign) {
  if (is_float(use.to())) return sign == '+' ? use.infix("+") : use.typed(sign == '-' ? "subtract" : "multiply");
  return integer_arithmetic(use.body, sign, use.to(), use.expression.span, use.operands[0], use.operands[1]);
}

/// The interval of a function of one or two integers.
Interval result_range(Use use) {
  const std::array operands{use.range(0), use.range(use.operands.size() - 1)};
  return kernels::apply_to_intervals(use.expression.op, use.to(), std::span(operands).first(use.operands.size()))
      .values;
}

Value write_negate(Use use) {
  if (is_float(use.to())) return {fmt::format("(-{})", use.code(0))};
  return integer_arithmetic(use.body, '-', use.to(), use.expression.span, integer(0, use.to()), use.operands[0]);
}

Value write_abs(Use use) {
  if (is_float(use.to())) return call_builtin(use, "fabs");
  const Value opposite = write_negate(use);
  return {.code = fmt::format("({0} < 0 ? {1} : {0})", use.code(0), opposite.code), .range = result_range(use)};
}

Value write_extreme(Use use, bool least) {
  const bool chained = use.body.in_recurrence && is_float(use.to()) && !use.expression.type.is_array();
  Value chosen = use.typed(fmt::format("{}{}", chained ? "chained_" : "", least ? "min" : "max"));
  chosen.range = result_range(use);
  for (const Value& operand : use.operands) chosen.borrow(operand);
  return chosen;
}

Value write_division(Use use, bool remainder) {
  return is_float(use.to()) ? use.typed(remainder ? "modulo" : "divide") : write_integer_division(use, remainder);
}

/// An operator of C on the bits of two integers. Unsigned arithmetic wraps.
Value write_on_bits(Use use, char sign) {
  const char* const bits = use.to() == Scalar::I32 ? "cl_u32" : "cl_u64";
  return {.code = fmt::format("(({0})(({1}){2} {3} ({1}){4}))", c_type(use.to()), bits, use.code(0), sign, use.code(1)),
          .range = result_range(use)};
}

/// A function that bitwise.h defines.
Value write_bitwise(Use use) {
  const Value result = use.typed(fmt::format("bitwise_{}", info(use.expression.op).name));
  return is_float(use.to()) ? result : with_range(result, result_range(use));
}

Value write_round(Use use) {
  if (use.operands.size() == 1) return is_float(use.to()) ? call_builtin(use, "round") : use.operands[0];
  if (is_float(use.to())) return use.call(fmt::format("cl_host.round_{}", suffix(use.to())));
  const std::string rounded = use.body.local("cl_i64");
  use.fail_if(
      fmt::format("!cl_host.round_i64({0}, &{1}) || {1} != ({2}){1}", use.arguments(), rounded, c_type(use.to())),
      Fault::Overflow);
  return {fmt::format("(({}){})", c_type(use.to()), rounded)};
}

/// Whether the operand is an integer that the result's float type is sure to hold.
bool is_exact_as_float(Use use, std::size_t operand) {
  return !is_float(use.from(operand)) && kernels::fits_mantissa(use.range(operand), use.to());
}

/// An operand as the result's type, unchecked.
Value cast_operand(Use use, std::size_t operand) {
  // Before AVX-512, vectors turn only 32-bit integers into floats.
  const bool small = !is_float(use.from(operand)) && Interval::of(Scalar::I32).holds(use.range(operand));
  const char* const narrow = use.to() == Scalar::F32 && !is_exact_as_float(use, operand) ? "cl_narrow" : "";
  return {fmt::format("{}(({}){}{})", narrow, c_type(use.to()), small ? "(cl_i32)" : "", use.code(operand))};
}

/// Which operand is the integer, where any other is a float.
std::size_t integer_operand(Use use) { return is_float(use.from()) ? 1 : 0; }

Value write_excess(Use use) {
  if (is_decimal(use.from())) {
    const int common = std::min(scale_of(use.from(0)), scale_of(use.from(1)));
    const auto factor = [&](std::size_t other) { return ir::power_of_ten(scale_of(use.from(other)) - common); };
    return {fmt::format("cl_decimal_order({}, {}L, {}L)", use.arguments(), factor(1), factor(0))};
  }
  const std::size_t whole = integer_operand(use);
  const std::string& real = use.code(1 - whole);
  const std::string difference = is_exact_as_float(use, whole)
                                     ? fmt::format("({} - {})", cast_operand(use, whole).code, real)
                                     : fmt::format("cl_excess({}, {})", use.code(whole), real);
  return {fmt::format("({}{})", whole == 0 ? "" : "-", difference)};
}

/// The integer as a float, which must equal it wherever `chosen` holds.
Value write_promote(Use use, std::string_view chosen) {
  const std::size_t whole = integer_operand(use);
  Value converted = cast_operand(use, whole);
  if (is_exact_as_float(use, whole)) return converted;
  const std::string small =
      fmt::format("(cl_u64){0} + (1UL << {1}) <= 2UL << {1}", use.code(whole), use.to() == Scalar::F32 ? 24 : 53);
  use.fail_if(fmt::format("!({}) && {} && cl_excess({}, {}) != 0", small, chosen, use.code(whole), converted.code),
              ir::inexact_fault(use.to()));
  return converted;
}

Value write_promoted_extreme(Use use, bool least) {
  const std::size_t whole = integer_operand(use);
  const std::string& real = use.code(1 - whole);
  const Value converted =
      write_promote(use, fmt::format("cl_excess({}, {}) {} 0", use.code(whole), real, least ? '<' : '>'));
  return {fmt::format("cl_{}_{}({}, {})", least ? "min" : "max", suffix(use.to()), converted.code, real)};
}

/// Checks the conversion of a float to an integer.
Value write_truncation(Use use, Value converted) {
  if (const ir::Expression& real = *use.expression.operands[0]; real.op == Op::Assume) {
    converted.range = truncated_range(real);
  }
  if (use.expression.proven) return converted;
  // One comparison clears all but the few floats that give the lowest integer.
  const bool is_narrow = use.to() == Scalar::I32;
  const std::string real = use.body.local("cl_f64", use.code(0));
  use.fail_if(fmt::format("CL_RARELY(!(__builtin_fabs({0}) < 0x1p{1})) && !({0} < 0 && {0} {2})", real,
                          is_narrow ? 31 : 63, is_narrow ? "> -2147483649.0" : ">= -0x1p63"),
              Fault::DoesNotFit);
  return converted;
}

Value write_conversion(Use use) {
  const Scalar from = use.from();
  const Scalar to = use.to();
  if (from == to) return use.operands[0];
  if (from == Scalar::Str) return use.parse(fmt::format("parse({}, {}", use.code(0), static_cast<int>(to)));
  if (to == Scalar::Str) {
    const std::string held = use.body.local(c_type(from), use.code(0));
    return {.code = fmt::format("cl_host.spell(call, {}, &{})", static_cast<int>(from), held), .transient = true};
  }
  Value converted = cast_operand(use, 0);
  if (from == Scalar::Bool && is_integer(to)) return {.code = converted.code, .range = {0, 1}};
  if (is_float(to)) return converted;
  if (is_float(from)) return write_truncation(use, converted);
  if (Interval::of(to).holds(use.range(0))) {
    converted.range = use.range(0);
  } else if (!use.expression.proven) {
    use.fail_if(fmt::format("{} != {}", converted.code, use.code(0)), Fault::DoesNotFit);
  }
  return converted;
}

Value write_to_decimal(Use use) {
  if (is_decimal(use.from())) {
    const std::int64_t unit = ir::power_of_ten(scale_of(use.from()) - scale_of(use.to()));
    return {fmt::format("cl_decimal_shorten({}, {}L)", use.code(0), unit)};
  }
  const std::string units = use.body.local("cl_i64");
  use.fail_if(fmt::format("!cl_decimal_from_f64({}, 1e{}, &{})", use.code(0), scale_of(use.to()), units),
              Fault::DoesNotFit);
  return {units};
}

Value write_from_decimal(Use use) {
  if (use.to() == Scalar::I64) return {fmt::format("({} / {}L)", use.code(0), ir::power_of_ten(scale_of(use.from())))};
  return {fmt::format("cl_decimal_to_f64({}, 1e{})", use.code(0), scale_of(use.from()))};
}

Value write_within(Use use) {
  check_bounds(use.body, use.operands[0], 0, std::get<std::int64_t>(use.expression.constant), use.expression.span);
  return {use.code(0)};
}

constexpr ir::OpCase<FunctionWriter> number_writers[] = {
    {Op::Convert, write_conversion},
    {Op::Negate, write_negate},
    {Op::Add, [](Use use) { return write_arithmetic(use, '+'); }},
    {Op::Subtract, [](Use use) { return write_arithmetic(use, '-'); }},
    {Op::Multiply, [](Use use) { return write_arithmetic(use, '*'); }},
    {Op::Divide, [](Use use) { return use.infix("/"); }},
    {Op::FloorDivide, [](Use use) { return write_division(use, false); }},
    {Op::Modulo, [](Use use) { return write_division(use, true); }},
    {Op::Abs, write_abs},
    {Op::Min, [](Use use) { return write_extreme(use, true); }},
    {Op::Max, [](Use use) { return write_extreme(use, false); }},
    {Op::Floor, [](Use use) { return call_builtin(use, "floor"); }},
    {Op::Ceil, [](Use use) { return call_builtin(use, "ceil"); }},
    {Op::Sqrt, [](Use use) { return call_builtin(use, "sqrt"); }},
    {Op::Fma, [](Use use) { return call_builtin(use, "fma"); }},
    {Op::Sign, write_bitwise},
    {Op::IsNan, [](Use use) { return Value{fmt::format("(__builtin_isnan({}) != 0)", use.code(0))}; }},
    {Op::Round, write_round},
    {Op::Excess, write_excess},
    {Op::Promote, [](Use use) { return write_promote(use, "1"); }},
    {Op::PromoteMin, [](Use use) { return write_promoted_extreme(use, true); }},
    {Op::PromoteMax, [](Use use) { return write_promoted_extreme(use, false); }},
    {Op::Retype, [](Use use) { return use.operands[0]; }},
    {Op::ToDecimal, write_to_decimal},
    {Op::FromDecimal, write_from_decimal},
    {Op::BitAnd, [](Use use) { return write_on_bits(use, '&'); }},
    {Op::BitOr, [](Use use) { return write_on_bits(use, '|'); }},
    {Op::BitXor, [](Use use) { return write_on_bits(use, '^'); }},
    {Op::BitNot, write_bitwise},
    {Op::Popcount, write_bitwise},
    {Op::ShiftLeft, write_bitwise},
    {Op::ShiftRight, write_bitwise},
    {Op::WrappingAdd, [](Use use) { return write_on_bits(use, '+'); }},
    {Op::WrappingMultiply, [](Use use) { return write_on_bits(use, '*'); }},
    {Op::Random, [](Use use) { return use.call("cl_random"); }},
    {Op::Normal, [](Use use) { return use.call("cl_normal"); }},
    {Op::Equal, [](Use use) { return write_equality(use, "cl_equal"); }},
    {Op::NotEqual, [](Use use) { return write_equality(use, "!cl_equal"); }},
    {Op::Less, write_ordering},
    {Op::LessEqual, write_ordering},
    {Op::Greater, write_ordering},
    {Op::GreaterEqual, write_ordering},
    {Op::Not, [](Use use) { return Value{fmt::format("(!{})", use.code(0))}; }},
    {Op::Within, write_within},
    {Op::Assume, write_assumption},
};

}  // namespace

Interval range_in(const Value& value, Scalar scalar) {
  const Interval all = Interval::of(scalar);
  return all.holds(value.range) ? value.range : all;
}

Value integer_arithmetic(Body& body, char sign, Scalar scalar, ir::SourceSpan span, const Value& left,
                         const Value& right) {
  const Op op = sign == '+' ? Op::Add : sign == '-' ? Op::Subtract : Op::Multiply;
  const auto [values, risk] =
      kernels::apply_to_intervals(op, scalar, std::array{range_in(left, scalar), range_in(right, scalar)});
  Value result{.code = fmt::format("({} {} {})", left.code, sign, right.code), .range = values};
  if (risk != kernels::Risk::None && !body.in_proof) {
    result.code = body.local(c_type(scalar));
    const char* const verb = sign == '+' ? "add" : sign == '-' ? "sub" : "mul";
    body.fail_if(fmt::format("__builtin_{}_overflow({}, {}, &{})", verb, left.code, right.code, result.code),
                 Fault::Overflow, span);
  }
  return result;
}

Value write_number_function(const Application& use) {
  return ir::action_of<number_writers, is_written_in<ir::Family::Numbers>>(use.expression.op)(use);
}

}  // namespace cleave::codegen
