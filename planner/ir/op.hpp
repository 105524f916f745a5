#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

#include "planner/ir/op_info.hpp"

// The table of operations. A built-in function is an enumerator and a row here, its definition in runtime/reference,
// and the code that its row's `code` asks for. The compiler refuses a function that lacks any of them.
namespace cleave::ir {

/// Unless its line says otherwise, an operation evaluates all its operands from left to right, and is then null if any
/// is null. The checker makes every conversion a `Convert`, so operands that must agree differ at most in `optional`.
/// A fault is reported at the span of the expression that raised it. The order of the enumerators means nothing.
enum class Op : std::uint8_t {
  Constant,  ///< `constant`. A null may have an array type.
  Variable,  ///< `variables[0]`.
  Self,      ///< The i64 number of the member that evaluates it; 0 at a process.
  Counter,   ///< The i64 counter of `Graph::loops[callee]`, in the round that is running.
  Shared,    ///< From the planner: the result of `Graph::kernels[callee]`, which has no parameters and is run once.
  Let,       ///< Binds operand 0, null or not, to `variables[0]`; the value is operand 1.

  Convert,  ///< Between numbers; bool to an integer; time or duration to i64 and back; str to a number or time;
            ///< any scalar to str.
  Negate,
  Add,  ///< Also time and duration, checked as i64.
  Subtract,
  Multiply,
  Divide,
  FloorDivide,  ///< On floats, Python's, but with no fault: by zero it is `a / b`.
  Modulo,       ///< On floats, Python's, but NaN by zero. The lowest integer % -1 is 0.
  Abs,
  Min,  ///< NaN if either is; -0.0 is below 0.0.
  Max,
  Floor,
  Ceil,
  Sqrt,
  Fma,
  Exp,
  Log,
  Sin,
  Cos,
  Tan,
  Tanh,
  Atan2,
  Pow,
  Erfc,
  Atan,
  Asin,
  Acos,
  Sinh,
  Cosh,
  Log1p,
  Expm1,
  Log2,
  Log10,
  Cbrt,
  Erf,
  Lgamma,
  Hypot,
  Sign,  ///< -1.0 or 1.0; a zero or NaN is unchanged.
  IsNan,
  Round,  ///< A number, and optionally an i64 of digits. See runtime/columns/rounding.hpp.
  // Each of these has one integer operand, and gives a float.
  Excess,      ///< An f64 with the sign of the exact difference, or NaN. It also takes two decimals.
  Promote,     ///< Convert, with `inexact_fault` where it would round.
  PromoteMin,  ///< Min of an integer and a float, in either order. It faults like Promote if the integer is the less.
  PromoteMax,
  // All else that is done with decimals is done on their units, as i64.
  Retype,       ///< A decimal as its units, or an i64 as the units of a decimal.
  ToDecimal,    ///< Of an f64 or a longer decimal, with an exact half going away from zero. Fault::DoesNotFit.
  FromDecimal,  ///< The nearest f64, or the i64 toward zero.

  BitAnd,
  BitOr,
  BitXor,
  BitNot,
  Popcount,
  ShiftLeft,  ///< By an i64. Both shifts bring in zeros, and give 0 for a count outside the width.
  ShiftRight,
  WrappingAdd,
  WrappingMultiply,
  Random,  ///< An f64 in [0, 1), from Philox4x32-10 of a seed, a stream and a counter. An i32 counts as that i64.
  Normal,  ///< The Box-Muller transform of both halves of the same Philox block.

  Equal,  ///< IEEE 754 for floats, bytes for text.
  NotEqual,
  Less,
  LessEqual,
  Greater,
  GreaterEqual,
  Not,
  And,       ///< SQL's three values. Operand 1 is evaluated unless operand 0 is false.
  Or,        ///< Operand 1 is evaluated unless operand 0 is true.
  If,        ///< A null condition is false. Evaluates one arm.
  Coalesce,  ///< Evaluates operand 1 only if operand 0 is null.
  IsNull,    ///< Never null.
  Try,       ///< Null where the operand faults.
  Require,   ///< The operand, with Fault::Overflow where it is null: how an integer `sum` aggregate overflows.
  Within,    ///< The i64 operand, with Fault::OutOfBounds unless it is in 0..`constant`.
  /// From the optimiser: operand 0, which must lie between the constants 1 and 2, both included, or the kernel gives
  /// way to its `fallback`. It is no fault, so it may be moved and repeated, but never dropped.
  Assume,

  Concatenate,
  Length,
  Lower,
  Upper,
  Trim,  ///< See runtime/columns/unicode.hpp for these three.
  Contains,
  StartsWith,
  EndsWith,
  Substring,
  Replace,  ///< Every occurrence, left to right. An empty `old` changes nothing.
  Matches,
  Extract,  ///< The first group, or without one the match. Null also when that group took no part in the match.
  Xxh3,     ///< `hash` of one text that is not null. See runtime/columns/digests.hpp for this and the next.
  Sha256,
  SplitPart,
  Find,
  Pad,
  ReplaceMatches,  ///< See runtime/columns/rewriting.hpp.
  Json,            ///< See runtime/columns/json_values.hpp.
  SpellFloat,      ///< An f64 and its digits. See runtime/columns/fixed_point.hpp for this and the next.
  SpellUnits,      ///< The units of a decimal or an integer, its scale, and its digits.

  Year,  ///< The calendar is the proleptic Gregorian one. See planner/calendar.
  Month,
  Day,
  Hour,
  Minute,
  Second,
  Weekday,
  Week,
  StartOf,  ///< `truncate` by a unit of the calendar.
  AddDays,
  AddMonths,
  Truncate,  ///< Down to a multiple of the duration. Fault::BadUnit, or Overflow.
  Seconds,   ///< f64(microseconds) / 1e6.
  ParseTime,
  ParseLocalTime,  ///< An empty format reads the usual spellings.
  FormatTime,

  Stack,          ///< An array whose leading dimension is the operands, which are scalars or arrays of one shape.
  Comprehension,  ///< Operand 0, a scalar or an array, at each index: variables[d] = origin[d] + (0..type.shape[d]).
  Element,        ///< An array, then an i64 for each dimension; they are checked from left to right unless `proven`.

  // Operands are begin, end (i64) and a scalar term in variables[0]. Terms are evaluated by ascending index, all of
  // them even after a null; from a null term on, nothing more is added. An integer sum checks each addition.
  SumOver,
  MinOver,
  MaxOver,
  ArgMinOver,  ///< The first best index, in the order of Min.
  ArgMaxOver,

  CallKernel,  ///< `Graph::kernels[callee]`. The type is that of its first result.
  CallExtern,  ///< `Graph::externs[callee]`.
};

constexpr OpInfo op_row(Op op) {
  using namespace shorthand;
  using enum Scalar;
  switch (op) {
    case Op::Constant: return construct("constant", Form::Leaf, Faults::Never, costs::none);
    case Op::Variable: return construct("variable", Form::Leaf, Faults::Never, costs::none);
    case Op::Self: return construct("self", Form::Leaf, Faults::Never);
    case Op::Counter: return construct("counter", Form::Leaf, Faults::Never);
    case Op::Shared: return construct("shared", Form::Leaf, Faults::Unproven);
    case Op::Let: return construct("let", Form::Control, Faults::Never, costs::none);

    case Op::Convert: return elementwise("convert", own_rule, Faults::Conversion).internal();
    case Op::Negate: return elementwise("-", uniform(1, Domain::Signed), Faults::Overflow).prefix().vector_sign("-");
    case Op::Add: return elementwise("+", uniform(2, Domain::Numbers), Faults::Overflow).infix().vector_sign("+");
    case Op::Subtract: return elementwise("-", uniform(2, Domain::Numbers), Faults::Overflow).infix().vector_sign("-");
    case Op::Multiply: return elementwise("*", uniform(2, Domain::Numbers), Faults::Overflow).infix().vector_sign("*");
    case Op::Divide:
      return elementwise("/", uniform(2, Domain::Floats), Faults::Never, costs::division).infix().vector_sign("/");
    case Op::FloorDivide:
      return elementwise("//", uniform(2, Domain::Numbers), Faults::Division, costs::division).infix();
    case Op::Modulo: return elementwise("%", uniform(2, Domain::Numbers), Faults::Division, costs::division).infix();
    case Op::Abs: return elementwise("abs", uniform(1, Domain::Numbers), Faults::Overflow);
    case Op::Min: return elementwise("min", uniform(2, Domain::Any), Faults::Never).vector_macro("CL_VECTOR_MIN");
    case Op::Max: return elementwise("max", uniform(2, Domain::Any), Faults::Never).vector_macro("CL_VECTOR_MAX");
    case Op::Floor: return elementwise("floor", rounding({generic}, Domain::Floats), Faults::Never);
    case Op::Ceil: return elementwise("ceil", rounding({generic}, Domain::Floats), Faults::Never);
    case Op::Sqrt: return elementwise("sqrt", uniform(1, Domain::Floats), Faults::Never, costs::division);
    case Op::Fma: return elementwise("fma", uniform(3, Domain::Floats), Faults::Never).vector_macro("CL_VECTOR_FMA");
    case Op::Exp: return sleef("exp", 1, "u10");
    case Op::Log: return sleef("log", 1, "u10");
    case Op::Sin: return sleef("sin", 1, "u10");
    case Op::Cos: return sleef("cos", 1, "u10");
    case Op::Tan: return sleef("tan", 1, "u10");
    case Op::Tanh: return sleef("tanh", 1, "u10");
    case Op::Atan2: return sleef("atan2", 2, "u10");
    case Op::Pow: return sleef("pow", 2, "u10");
    case Op::Erfc: return sleef("erfc", 1, "u15");
    case Op::Atan: return sleef("atan", 1, "u10");
    case Op::Asin: return sleef("asin", 1, "u10");
    case Op::Acos: return sleef("acos", 1, "u10");
    case Op::Sinh: return sleef("sinh", 1, "u10");
    case Op::Cosh: return sleef("cosh", 1, "u10");
    case Op::Log1p: return sleef("log1p", 1, "u10");
    case Op::Expm1: return sleef("expm1", 1, "u10");
    case Op::Log2: return sleef("log2", 1, "u10");
    case Op::Log10: return sleef("log10", 1, "u10");
    case Op::Cbrt: return sleef("cbrt", 1, "u10");
    case Op::Erf: return sleef("erf", 1, "u10");
    case Op::Lgamma: return sleef("lgamma", 1, "u10");
    case Op::Hypot: return sleef("hypot", 2, "u05");
    case Op::Sign: return elementwise("sign", uniform(1, Domain::Floats), Faults::Never);
    case Op::IsNan: return elementwise("is_nan", Signature{{generic}, Bool, Domain::Floats}, Faults::Never);
    case Op::Round:
      return elementwise("round", rounding({generic, {I64, "the number of digits"}}, Domain::Numbers),
                         Faults::OnIntegers, costs::library)
          .unvectorised();
    case Op::Excess: return elementwise("excess", own_rule, Faults::Never).internal();
    case Op::Promote: return elementwise("promote", own_rule, Faults::Always).internal().unvectorised();
    case Op::PromoteMin: return elementwise("promote_min", own_rule, Faults::Always).internal().unvectorised();
    case Op::PromoteMax: return elementwise("promote_max", own_rule, Faults::Always).internal().unvectorised();
    case Op::Retype: return elementwise("retype", own_rule, Faults::Never, costs::none).internal();
    case Op::ToDecimal:
      return elementwise("to_decimal", own_rule, Faults::Always, costs::division).internal().unvectorised();
    case Op::FromDecimal:
      return elementwise("from_decimal", own_rule, Faults::Never, costs::division).internal().unvectorised();

    case Op::BitAnd: return elementwise("bit_and", uniform(2, Domain::Integers), Faults::Never);
    case Op::BitOr: return elementwise("bit_or", uniform(2, Domain::Integers), Faults::Never);
    case Op::BitXor: return elementwise("bit_xor", uniform(2, Domain::Integers), Faults::Never);
    case Op::BitNot: return elementwise("bit_not", uniform(1, Domain::Integers), Faults::Never);
    case Op::Popcount: return elementwise("popcount", uniform(1, Domain::Integers), Faults::Never);
    case Op::ShiftLeft:
    case Op::ShiftRight:
      return elementwise(op == Op::ShiftLeft ? "shift_left" : "shift_right",
                         Signature{{generic, {I64, "the count of a shift"}}, generic, Domain::Integers}, Faults::Never);
    case Op::WrappingAdd: return elementwise("wrapping_add", uniform(2, Domain::Integers), Faults::Never);
    case Op::WrappingMultiply: return elementwise("wrapping_mul", uniform(2, Domain::Integers), Faults::Never);
    case Op::Random:
    case Op::Normal:
      return elementwise(op == Op::Random ? "random" : "normal",
                         Signature{{generic, generic, generic}, F64, Domain::Integers}, Faults::Never,
                         op == Op::Random ? costs::library : 3 * costs::library);

    case Op::Equal: return comparison("==");
    case Op::NotEqual: return comparison("!=");
    case Op::Less: return comparison("<");
    case Op::LessEqual: return comparison("<=");
    case Op::Greater: return comparison(">");
    case Op::GreaterEqual: return comparison(">=");
    case Op::Not: return elementwise("not", Signature{{Bool}, Bool}, Faults::Never).prefix();
    case Op::And: return construct("and", Form::Control, Faults::Never).infix();
    case Op::Or: return construct("or", Form::Control, Faults::Never).infix();
    case Op::If: return construct("if", Form::Control, Faults::Never);
    case Op::Coalesce: return construct("??", Form::Control, Faults::Never).infix();
    case Op::IsNull: return construct("is_null", Form::Control, Faults::Never);
    case Op::Try: return construct("try", Form::Guard, Faults::Never);
    case Op::Require: return construct("require", Form::Guard, Faults::Always);
    case Op::Within: return scalar("within", {{I64}, I64}, Faults::Always).internal();
    case Op::Assume: return elementwise("assume", uniform(3, Domain::Numbers), Faults::Never).internal();

    case Op::Concatenate: return scalar("concatenate", {{Str, Str}, Str}, Faults::Never, costs::library).internal();
    case Op::Length: return scalar("len", {{Str}, I64}, Faults::Never);
    case Op::Lower: return scalar("lower", {{Str}, Str}, Faults::Never, costs::library);
    case Op::Upper: return scalar("upper", {{Str}, Str}, Faults::Never, costs::library);
    case Op::Trim: return scalar("trim", {{Str}, Str}, Faults::Never, costs::library);
    case Op::Contains: return scalar("contains", {{Str, Str}, Bool}, Faults::Never);
    case Op::StartsWith: return scalar("starts_with", {{Str, Str}, Bool}, Faults::Never);
    case Op::EndsWith: return scalar("ends_with", {{Str, Str}, Bool}, Faults::Never);
    case Op::Substring: return scalar("substr", {{Str, I64, I64}, Str}, Faults::Never, costs::library);
    case Op::Replace: return scalar("replace", {{Str, Str, Str}, Str}, Faults::Never, costs::library).in_host();
    case Op::Matches: return scalar("matches", {{Str, {Str, Syntax::Regex}}, Bool}, Faults::Unproven);
    case Op::Extract:
      return scalar("extract", {.parameters = {Str, {Str, Syntax::Regex}}, .result = Str, .nullable = true},
                    Faults::Always, costs::library);
    case Op::Xxh3: return scalar("xxh3", {{Str}, I64}, Faults::Never, costs::library).internal().in_host();
    case Op::Sha256: return scalar("sha256", {{Str}, Str}, Faults::Never, costs::call).in_host();
    case Op::SplitPart:
      return scalar("split_part", {.parameters = {Str, {Str, Syntax::Separator}, I64}, .result = Str, .nullable = true},
                    Faults::Unproven, costs::library)
          .in_host();
    case Op::Find:
      return scalar("find", {.parameters = {Str, Str}, .result = I64, .nullable = true}, Faults::Never, costs::library)
          .in_host();
    case Op::Pad:
      return scalar("pad", {{Str, {I64, Syntax::Width}, Str}, Str}, Faults::Unproven, costs::library).in_host();
    case Op::ReplaceMatches:
      return scalar("replace_matches", {{Str, {Str, Syntax::Regex}, Str}, Str}, Faults::Always, costs::library)
          .in_host();
    case Op::Json:
      return scalar("json", {.parameters = {Str, {Str, Syntax::JsonPath}}, .result = Str, .nullable = true},
                    Faults::Always, costs::library)
          .in_host();
    case Op::SpellFloat:
      return scalar("spell_float", {{F64, {I64, Syntax::Digits}}, Str}, Faults::Unproven, costs::library)
          .internal()
          .in_host();
    case Op::SpellUnits:
      return scalar("spell_units", {{I64, I64, {I64, Syntax::Digits}}, Str}, Faults::Unproven, costs::library)
          .internal()
          .in_host();

    case Op::Year: return scalar("year", zoned({Time, zone_slot}, I64), Faults::Never);
    case Op::Month: return scalar("month", zoned({Time, zone_slot}, I64), Faults::Never);
    case Op::Day: return scalar("day", zoned({Time, zone_slot}, I64), Faults::Never);
    case Op::Hour: return scalar("hour", zoned({Time, zone_slot}, I64), Faults::Never);
    case Op::Minute: return scalar("minute", zoned({Time, zone_slot}, I64), Faults::Never);
    case Op::Second: return scalar("second", zoned({Time, zone_slot}, I64), Faults::Never);
    case Op::Weekday: return scalar("weekday", zoned({Time, zone_slot}, I64), Faults::Never);
    case Op::Week: return scalar("week", zoned({Time, zone_slot}, I64), Faults::Never);
    case Op::StartOf:
      return scalar("start_of", zoned({Time, {Str, Syntax::CalendarUnit}, zone_slot}, Time), Faults::Always).internal();
    case Op::AddDays: return scalar("add_days", zoned({Time, I64, zone_slot}, Time), Faults::Always);
    case Op::AddMonths: return scalar("add_months", zoned({Time, I64, zone_slot}, Time), Faults::Always);
    case Op::Truncate: return scalar("truncate", {{Time, Duration}, Time}, Faults::Always);
    case Op::Seconds: return scalar("seconds", {{Duration}, F64}, Faults::Never);
    case Op::ParseTime: return scalar("time", {{Str, {Str, Syntax::TimeFormat}}, Time}, Faults::Always);
    case Op::ParseLocalTime:
      return scalar("local_time", {{Str, {Str, Syntax::TimeFormat}, zone_slot}, Time}, Faults::Always, costs::library)
          .internal()
          .in_host();
    case Op::FormatTime:
      return scalar("format_time", {{Time, {Str, Syntax::WrittenFormat}, zone_slot}, Str}, Faults::Unproven,
                    costs::library)
          .internal()
          .in_host();

    case Op::Stack: return construct("stack", Form::Array, Faults::Never);
    case Op::Comprehension: return construct("comprehension", Form::Array, Faults::Never);
    case Op::Element: return construct("element", Form::Array, Faults::Unproven);

    case Op::SumOver: return construct("sum", Form::Reduction, Faults::Overflow);
    case Op::MinOver: return construct("min", Form::Reduction, Faults::Never);
    case Op::MaxOver: return construct("max", Form::Reduction, Faults::Never);
    case Op::ArgMinOver: return construct("argmin", Form::Reduction, Faults::Always);
    case Op::ArgMaxOver: return construct("argmax", Form::Reduction, Faults::Always);

    case Op::CallKernel: return construct("call_kernel", Form::Call, Faults::Unproven, costs::call);
    case Op::CallExtern: return construct("call_extern", Form::Call, Faults::Never, costs::call);
  }
  return {};
}

inline constexpr auto all_ops = enumerators<Op, op_row>();
inline constexpr auto op_rows = rows_of<op_row>(all_ops);

constexpr const OpInfo& info(Op op) { return op_rows[static_cast<std::size_t>(op)]; }

constexpr bool is_elementwise(Op op) { return info(op).form == Form::Elementwise; }
/// Whether it is computed from its operands' values alone, and is null if any of them is.
constexpr bool is_function(Op op) { return is_elementwise(op) || info(op).form == Form::Scalar; }
constexpr bool is_comparison(Op op) { return info(op).compares; }
constexpr bool runs_over_range(Op op) { return info(op).form == Form::Reduction; }
constexpr bool is_call(Op op) { return info(op).form == Form::Call; }
constexpr bool calls_sleef(Op op) { return info(op).code == Code::Sleef; }
/// Whether it is much work that vectors share well, but only where no condition guards it.
constexpr bool is_costly_math(Op op) { return calls_sleef(op) || op == Op::Random || op == Op::Normal; }
/// Whether the ranges of its integer operands can prove that it does not fault.
constexpr bool is_range_checked(Op op) {
  const Faults faults = info(op).faults;
  return faults == Faults::Overflow || faults == Faults::Division || faults == Faults::Conversion;
}
constexpr bool promotes(Op op) { return op == Op::Promote || op == Op::PromoteMin || op == Op::PromoteMax; }

}  // namespace cleave::ir
