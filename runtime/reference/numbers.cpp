// The header declares the `purecfma` functions only under this macro, though the library always holds them.
#include <cmath>
#ifndef FP_FAST_FMA
#define FP_FAST_FMA 1
#endif
#include <sleef.h>

#include <array>
#include <bit>
#include <functional>
#include <limits>
#include <numbers>
#include <type_traits>

#include "runtime/columns/decimal.hpp"
#include "runtime/columns/rounding.hpp"
#include "runtime/columns/value_text.hpp"
#include "runtime/reference/cells.hpp"
#include "runtime/reference/functions.hpp"
#include "runtime/reference/philox.hpp"

namespace cleave::reference {
namespace {

using ir::Fault;

/// Passes `function` as many operands as it takes, each as `read` gives it.
template <class Function, class Read>
auto pass_operands(Function function, Read read) {
  using Number = decltype(read(0));
  if constexpr (std::is_invocable_v<Function, Number>) {
    return function(read(0));
  } else if constexpr (std::is_invocable_v<Function, Number, Number>) {
    return function(read(0), read(1));
  } else {
    return function(read(0), read(1), read(2));
  }
}

/// Computes in the result's own precision.
template <class Function>
Value on_floats(const Call& call, Function function) {
  const auto as_f64 = [&](std::size_t at) { return call.operands[at].real(); };
  const auto as_f32 = [&](std::size_t at) { return static_cast<float>(as_f64(at)); };
  return Value(call.expression.type.scalar == Scalar::F32 ? double{pass_operands(function, as_f32)}
                                                          : pass_operands(function, as_f64));
}

/// Faults if the exact result does not fit.
template <class Function>
Value on_integers(const Call& call, Function function) {
  return fitted(call.expression,
                pass_operands(function, [&](std::size_t at) { return WideInteger{call.integer(at)}; }));
}

template <class Function>
Value on_numbers(const Call& call, Function function) {
  return is_float(call.expression.type.scalar) ? on_floats(call, function) : on_integers(call, function);
}

template <auto for_f64, auto for_f32>
Value from_sleef(const Call& call) {
  const auto as_f64 = [&](std::size_t at) { return call.operands[at].real(); };
  if (call.expression.type.scalar == Scalar::F64) return Value(pass_operands(for_f64, as_f64));
  return Value(double{pass_operands(for_f32, [&](std::size_t at) { return static_cast<float>(as_f64(at)); })});
}

template <auto for_f64, auto for_f32, class Float>
Float in_precision(Float x) {
  if constexpr (std::is_same_v<Float, double>) {
    return for_f64(x);
  } else {
    return for_f32(x);
  }
}

// SLEEF gives infinity too early in the next three. Past a limit, each goes by the function of a smaller argument.

template <auto for_f64, auto for_f32>
Value hyperbolic(const Call& call) {
  return on_floats(call, []<class Float>(Float x) {
    const bool is_far = std::abs(x) > (std::is_same_v<Float, double> ? 709 : 88);
    const Float y = in_precision<for_f64, for_f32>(is_far ? x / 2 : x);
    return is_far ? 2 * y * std::abs(y) : y;
  });
}

Value log_of_one_plus(const Call& call) {
  return on_floats(call, []<class Float>(Float x) {
    const bool is_far = x > (std::is_same_v<Float, double> ? 0x1p1019 : 0x1p123);
    const Float y = in_precision<Sleef_finz_log1pd1_u10purecfma, Sleef_finz_log1pf1_u10purecfma>(is_far ? x / 32 : x);
    return is_far ? y + 5 * std::numbers::ln2_v<Float> : y;
  });
}

Value log_gamma(const Call& call) {
  return on_floats(call, []<class Float>(Float x) {
    const bool is_far = x > (std::is_same_v<Float, double> ? 0x1p1014 : 0x1p121);
    const Float y = in_precision<Sleef_finz_lgammad1_u10purecfma, Sleef_finz_lgammaf1_u10purecfma>(is_far ? x / 2 : x);
    return is_far ? 2 * y + x * std::numbers::ln2_v<Float> : y;
  });
}

Value signum(const Call& call) {
  const double x = call.operands[0].real();
  return Value(x == 0 || std::isnan(x) ? x : std::copysign(1.0, x));
}

/// Passes `function` the two's complement bits of the operands, and keeps as many of the result's as its type has.
template <class Function>
Value on_bits(const Call& call, Function function) {
  const bool is_narrow = call.expression.type.scalar == Scalar::I32;
  const auto bits = static_cast<std::uint64_t>(pass_operands(function, [&](std::size_t at) {
    return static_cast<std::uint64_t>(call.integer(at)) & (is_narrow ? UINT32_MAX : UINT64_MAX);
  }));
  return Value(is_narrow ? std::int64_t{static_cast<std::int32_t>(bits)} : static_cast<std::int64_t>(bits));
}

Value shifted(const Call& call) {
  const std::int64_t count = call.integer(1);
  if (count < 0 || count >= (call.expression.type.scalar == Scalar::I32 ? 32 : 64)) return Value(std::int64_t{0});
  return on_bits(call, [&](std::uint64_t x) { return call.expression.op == Op::ShiftLeft ? x << count : x >> count; });
}

Value random_number(const Call& call) {
  const auto [u, v] = philox_uniforms(call.integer(0), call.integer(1), call.integer(2));
  if (call.expression.op == Op::Random) return Value(u);
  return Value(std::sqrt(-2 * Sleef_finz_logd1_u10purecfma(1 - u)) *
               Sleef_finz_cosd1_u10purecfma(2 * std::numbers::pi * v));
}

template <class Float>
Float real_modulo(Float a, Float b) {
  const Float rest = std::fmod(a, b);
  if (rest == 0) return std::copysign(Float{0}, b);
  return (rest < 0) != (b < 0) ? rest + b : rest;
}

template <class Float>
Float real_floor_divide(Float a, Float b) {
  if (b == 0) return a / b;
  const Float rest = std::fmod(a, b);
  Float quotient = (a - rest) / b;
  if (rest != 0 && (rest < 0) != (b < 0)) quotient -= 1;
  if (quotient == 0) return std::copysign(Float{0}, a / b);
  // The division may have landed just beside the whole number that it stands for.
  const Float whole = std::floor(quotient);
  return quotient - whole > Float{0.5} ? whole + 1 : whole;
}

Value division(const Call& call) {
  const bool remainder = call.expression.op == Op::Modulo;
  if (is_float(call.expression.type.scalar)) {
    return on_floats(call, [&](auto a, auto b) { return remainder ? real_modulo(a, b) : real_floor_divide(a, b); });
  }
  if (call.integer(1) == 0) call.stop(Fault::DivisionByZero);
  return on_integers(call, remainder ? floor_modulo : floor_divide);
}

Value magnitude(const Call& call) {
  if (is_float(call.expression.type.scalar)) return on_floats(call, [](auto a) { return std::abs(a); });
  return on_integers(call, [](WideInteger a) { return a < 0 ? -a : a; });
}

Value rounded_to_digits(const Call& call) {
  const std::int64_t digits = call.operands.size() > 1 ? call.integer(1) : 0;
  if (is_float(call.expression.type.scalar)) {
    return on_floats(call, [&](auto a) { return columns::round_to_digits(a, digits); });
  }
  if (const auto rounded = columns::round_to_digits(call.integer(0), digits)) return fitted(call.expression, *rounded);
  call.stop(Fault::Overflow);
}

template <Extreme extreme>
Value extreme_of(const Call& call) {
  return call.operands[beats(extreme, call.operands[1], call.operands[0]) ? 1 : 0];
}

/// Unordered if either operand is a NaN.
std::partial_ordering order_of(const Call& call) {
  const Operands operands = call.operands;
  return operands[0].is_real() ? operands[0].real() <=> operands[1].real()
                               : std::partial_ordering(compare(operands[0], operands[1]));
}

Value promotion(const Call& call) {
  const auto& [expression, operands] = call;
  static_assert(std::numeric_limits<long double>::digits >= 64, "a long double holds any i64");
  const auto exact = [](const Value& number) {
    return number.is_real() ? number.real() : static_cast<long double>(number.integer());
  };
  const long double a = exact(operands.front());
  const long double b = exact(operands.back());
  if (expression.op == Op::Excess) return Value(static_cast<double>(a - b));
  if (std::isnan(a) || std::isnan(b)) return Value(std::numeric_limits<double>::quiet_NaN());
  const bool a_is_less = a < b || (a == b && std::signbit(a));
  const long double chosen = a_is_less == (expression.op == Op::PromoteMin) ? a : b;
  const Scalar to = expression.type.scalar;
  const double near = to == Scalar::F32 ? static_cast<float>(chosen) : static_cast<double>(chosen);
  if (near != chosen) call.stop(ir::inexact_fault(to));
  return Value(near);
}

/// Room for a scalar that is not a text.
struct alignas(std::int64_t) NumberCell : std::array<std::byte, sizeof(std::int64_t)> {};

Value parsed(const Call& call) {
  const Scalar to = call.expression.type.scalar;
  NumberCell cell{};
  if (columns::convert_text(to, call.text(0), cell.data())) return load(to, cell.data());
  call.stop(to == Scalar::Time ? Fault::NotATime : Fault::NotANumber, call.text(0));
}

Value spelled(Scalar scalar, const Value& value) {
  NumberCell cell{};
  store(scalar, value, cell.data());
  std::string text;
  columns::format_scalar(text, scalar, cell.data());
  return Value(std::move(text));
}

Value conversion(const Call& call) {
  const auto& [expression, operands] = call;
  const Value& value = operands[0];
  const Scalar from = expression.operands[0]->type.scalar;
  const Scalar to = expression.type.scalar;
  if (from == to) return value;
  if (from == Scalar::Str) return parsed(call);
  if (to == Scalar::Str) return spelled(from, value);
  if (to == Scalar::F64) return value.is_real() ? value : Value(static_cast<double>(value.integer()));
  if (to == Scalar::F32) {
    return Value(double{value.is_real() ? static_cast<float>(value.real()) : static_cast<float>(value.integer())});
  }
  if (value.is_integer()) return fitted(expression, value.integer(), Fault::DoesNotFit);
  if (std::isnan(value.real()) || std::abs(value.real()) > 0x1p64) call.stop(Fault::DoesNotFit);
  return fitted(expression, static_cast<WideInteger>(value.real()), Fault::DoesNotFit);
}

int scale_at(const Call& call, std::size_t operand) { return scale_of(call.expression.operands[operand]->type.scalar); }

Value rounded_to_decimal(const Call& call) {
  const Value& number = call.operands[0];
  const int scale = scale_of(call.expression.type.scalar);
  const auto units = number.is_real() ? columns::f64_to_decimal(number.real(), scale)
                                      : ir::rescale(number.integer(), scale_at(call, 0), scale, ir::ExtraDigits::Round);
  if (!units) call.stop(Fault::DoesNotFit);
  return Value(*units);
}

Value number_of_decimal(const Call& call) {
  if (call.expression.type.scalar == Scalar::I64) return Value(call.integer(0) / ir::power_of_ten(scale_at(call, 0)));
  return Value(columns::decimal_to_f64(call.integer(0), scale_at(call, 0)));
}

Value excess(const Call& call) {
  if (!is_decimal(call.expression.operands[0]->type.scalar)) return promotion(call);
  const WideInteger a = WideInteger{call.integer(0)} * ir::power_of_ten(scale_at(call, 1));
  const WideInteger b = WideInteger{call.integer(1)} * ir::power_of_ten(scale_at(call, 0));
  return Value(a < b ? -1.0 : a > b ? 1.0 : 0.0);
}

Value index_within(const Call& call) {
  const std::int64_t index = call.integer(0);
  const std::int64_t end = std::get<std::int64_t>(call.expression.constant);
  if (index < 0 || index >= end) call.stop(Fault::OutOfBounds, ir::bounds_detail(index, 0, end));
  return Value(index);
}

/// The kernel's fallback catches the fault.
Value assumption(const Call& call) {
  const Operands operands = call.operands;
  const bool holds = operands[0].is_real()
                         ? operands[1].real() <= operands[0].real() && operands[0].real() <= operands[2].real()
                         : call.integer(1) <= call.integer(0) && call.integer(0) <= call.integer(2);
  if (!holds) call.stop(Fault::Overflow);
  return operands[0];
}

constexpr ir::OpCase<Definition> number_functions[] = {
    {Op::Convert, conversion},
    {Op::Negate, [](const Call& call) { return on_numbers(call, std::negate()); }},
    {Op::Add, [](const Call& call) { return on_numbers(call, std::plus()); }},
    {Op::Subtract, [](const Call& call) { return on_numbers(call, std::minus()); }},
    {Op::Multiply, [](const Call& call) { return on_numbers(call, std::multiplies()); }},
    {Op::Divide, [](const Call& call) { return on_floats(call, std::divides()); }},
    {Op::FloorDivide, division},
    {Op::Modulo, division},
    {Op::Abs, magnitude},
    {Op::Min, extreme_of<Extreme::Least>},
    {Op::Max, extreme_of<Extreme::Greatest>},
    {Op::Floor, [](const Call& call) { return on_floats(call, [](auto a) { return std::floor(a); }); }},
    {Op::Ceil, [](const Call& call) { return on_floats(call, [](auto a) { return std::ceil(a); }); }},
    {Op::Sqrt, [](const Call& call) { return on_floats(call, [](auto a) { return std::sqrt(a); }); }},
    {Op::Fma,
     [](const Call& call) { return on_floats(call, [](auto a, auto b, auto c) { return std::fma(a, b, c); }); }},
    {Op::Exp, from_sleef<Sleef_finz_expd1_u10purecfma, Sleef_finz_expf1_u10purecfma>},
    {Op::Log, from_sleef<Sleef_finz_logd1_u10purecfma, Sleef_finz_logf1_u10purecfma>},
    {Op::Sin, from_sleef<Sleef_finz_sind1_u10purecfma, Sleef_finz_sinf1_u10purecfma>},
    {Op::Cos, from_sleef<Sleef_finz_cosd1_u10purecfma, Sleef_finz_cosf1_u10purecfma>},
    {Op::Tan, from_sleef<Sleef_finz_tand1_u10purecfma, Sleef_finz_tanf1_u10purecfma>},
    {Op::Tanh, from_sleef<Sleef_finz_tanhd1_u10purecfma, Sleef_finz_tanhf1_u10purecfma>},
    {Op::Atan2, from_sleef<Sleef_finz_atan2d1_u10purecfma, Sleef_finz_atan2f1_u10purecfma>},
    {Op::Pow, from_sleef<Sleef_finz_powd1_u10purecfma, Sleef_finz_powf1_u10purecfma>},
    {Op::Erfc, from_sleef<Sleef_finz_erfcd1_u15purecfma, Sleef_finz_erfcf1_u15purecfma>},
    {Op::Atan, from_sleef<Sleef_finz_atand1_u10purecfma, Sleef_finz_atanf1_u10purecfma>},
    {Op::Asin, from_sleef<Sleef_finz_asind1_u10purecfma, Sleef_finz_asinf1_u10purecfma>},
    {Op::Acos, from_sleef<Sleef_finz_acosd1_u10purecfma, Sleef_finz_acosf1_u10purecfma>},
    {Op::Sinh, hyperbolic<Sleef_finz_sinhd1_u10purecfma, Sleef_finz_sinhf1_u10purecfma>},
    {Op::Cosh, hyperbolic<Sleef_finz_coshd1_u10purecfma, Sleef_finz_coshf1_u10purecfma>},
    {Op::Log1p, log_of_one_plus},
    {Op::Expm1, from_sleef<Sleef_finz_expm1d1_u10purecfma, Sleef_finz_expm1f1_u10purecfma>},
    {Op::Log2, from_sleef<Sleef_finz_log2d1_u10purecfma, Sleef_finz_log2f1_u10purecfma>},
    {Op::Log10, from_sleef<Sleef_finz_log10d1_u10purecfma, Sleef_finz_log10f1_u10purecfma>},
    {Op::Cbrt, from_sleef<Sleef_finz_cbrtd1_u10purecfma, Sleef_finz_cbrtf1_u10purecfma>},
    {Op::Erf, from_sleef<Sleef_finz_erfd1_u10purecfma, Sleef_finz_erff1_u10purecfma>},
    {Op::Lgamma, log_gamma},
    {Op::Hypot, from_sleef<Sleef_finz_hypotd1_u05purecfma, Sleef_finz_hypotf1_u05purecfma>},
    {Op::Sign, signum},
    {Op::IsNan, [](const Call& call) { return Value(std::isnan(call.operands[0].real())); }},
    {Op::Round, rounded_to_digits},
    {Op::Excess, excess},
    {Op::Promote, promotion},
    {Op::PromoteMin, promotion},
    {Op::PromoteMax, promotion},
    {Op::Retype, [](const Call& call) { return call.operands[0]; }},
    {Op::ToDecimal, rounded_to_decimal},
    {Op::FromDecimal, number_of_decimal},
    {Op::BitAnd, [](const Call& call) { return on_bits(call, std::bit_and()); }},
    {Op::BitOr, [](const Call& call) { return on_bits(call, std::bit_or()); }},
    {Op::BitXor, [](const Call& call) { return on_bits(call, std::bit_xor()); }},
    {Op::BitNot, [](const Call& call) { return on_bits(call, std::bit_not()); }},
    {Op::Popcount, [](const Call& call) { return on_bits(call, [](std::uint64_t x) { return std::popcount(x); }); }},
    {Op::ShiftLeft, shifted},
    {Op::ShiftRight, shifted},
    {Op::WrappingAdd, [](const Call& call) { return on_bits(call, std::plus()); }},
    {Op::WrappingMultiply, [](const Call& call) { return on_bits(call, std::multiplies()); }},
    {Op::Random, random_number},
    {Op::Normal, random_number},
    {Op::Equal, [](const Call& call) { return Value(order_of(call) == 0); }},
    {Op::NotEqual, [](const Call& call) { return Value(order_of(call) != 0); }},
    {Op::Less, [](const Call& call) { return Value(order_of(call) < 0); }},
    {Op::LessEqual, [](const Call& call) { return Value(order_of(call) <= 0); }},
    {Op::Greater, [](const Call& call) { return Value(order_of(call) > 0); }},
    {Op::GreaterEqual, [](const Call& call) { return Value(order_of(call) >= 0); }},
    {Op::Not, [](const Call& call) { return Value(call.operands[0].is_false()); }},
    {Op::Within, index_within},
    {Op::Assume, assumption},
};

}  // namespace

Definition number_function(Op op) { return ir::action_of<number_functions, is_defined_in<ir::Family::Numbers>>(op); }

Value fitted(const Expression& expression, WideInteger integer, Fault otherwise) {
  const WideInteger limit = WideInteger{1} << (expression.type.scalar == Scalar::I32 ? 31 : 63);
  if (integer < -limit || integer >= limit) throw Stop{otherwise, expression.span};
  return Value(static_cast<std::int64_t>(integer));
}

WideInteger floor_modulo(WideInteger a, WideInteger b) {
  const WideInteger rest = a % b;
  return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
}

WideInteger floor_divide(WideInteger a, WideInteger b) { return (a - floor_modulo(a, b)) / b; }

Value add(const Expression& expression, const Value& left, const Value& right) {
  if (expression.type.scalar == Scalar::F64) return Value(left.real() + right.real());
  if (expression.type.scalar == Scalar::F32) {
    return Value(double{static_cast<float>(left.real()) + static_cast<float>(right.real())});
  }
  return fitted(expression, WideInteger{left.integer()} + right.integer());
}

}  // namespace cleave::reference
