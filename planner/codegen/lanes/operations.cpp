#include <algorithm>
#include <bit>
#include <optional>
#include <string>
#include <vector>

#include "planner/codegen/lanes/strip.hpp"
#include "planner/codegen/scalar.hpp"

namespace cleave::codegen {
namespace {

using ir::Op;
using ir::Scalar;

/// Up to here, a quotient that is estimated in floats is off by at most one.
constexpr std::int64_t largest_divisor = std::int64_t{1} << 48;

/// One function in every lane. A check may give up where no lane faults, since the strip is then run in order.
class Operation {
 public:
  Operation(Strip& strip, const ir::Expression& expression, std::span<const Lanes> operands)
      : strip_(strip), expression_(expression), operands_(operands), to_(expression.type.scalar) {}

  Lanes write() {
    std::optional<Lanes> result = of_any_type();
    if (!result) result = is_float(a().scalar) ? of_floats() : of_integers();
    if (!result) return lane_by_lane();
    if (is_integer(to_) && takes_integers() && expression_.op != Op::Assume) result->range = bounds().values;
    return *result;
  }

 private:
  [[nodiscard]] const Lanes& a() const { return operands_.front(); }
  [[nodiscard]] const Lanes& b() const { return operands_.back(); }
  [[nodiscard]] bool takes_integers() const {
    return std::ranges::all_of(operands_, [](const Lanes& operand) { return is_integer(operand.scalar); });
  }
  [[nodiscard]] kernels::IntervalResult bounds() const {
    std::vector<Interval> ranges(operands_.size());
    std::ranges::transform(operands_, ranges.begin(), &Lanes::range);
    return kernels::apply_to_intervals(expression_.op, to_, ranges);
  }
  [[nodiscard]] bool needs_check() const { return faults_itself(expression_) && bounds().risk != kernels::Risk::None; }

  Lanes infix(std::string_view sign) { return strip_.local(to_, fmt::format("{} {} {}", a().code, sign, b().code)); }

  /// Unsigned, since an inactive lane may overflow.
  Lanes wrapping(const Lanes& left, std::string_view sign, const Lanes& right) {
    return strip_.local(left.scalar, fmt::format("({0})(({1}){2} {3} ({1}){4})", strip_.type(left.scalar),
                                                 strip_.unsigned_type(left.scalar), left.code, sign, right.code));
  }

  Lanes convert(const Lanes& value, Scalar to) { return strip_.local(to, strip_.converted(value.code, to)); }

  void give_up_unless(std::string_view comparison) { strip_.give_up_where("~" + strip_.test(comparison).code); }

  void require_within(const Lanes& value, Interval allowed) {
    if (allowed.holds(value.range)) return;
    give_up_unless(fmt::format("({0} >= {1}) & ({0} <= {2})", value.code, integer(allowed.low, value.scalar).code,
                               integer(allowed.high, value.scalar).code));
  }

  Lanes macro(std::string_view name) {
    std::vector<std::string> copies;
    copies.reserve(operands_.size());
    for (const Lanes& operand : operands_) copies.push_back(strip_.copy(operand).code);
    Lanes result = strip_.local(to_);
    strip_.each("{}({}, {}, {});", name, suffix(to_), result.code, fmt::join(copies, ", "));
    return result;
  }

  std::optional<Lanes> of_any_type() {
    const Op op = expression_.op;
    if (is_comparison(op)) {
      // A true mask is -1.
      const char* const sign = a().scalar == Scalar::Bool ? "-" : "";
      return strip_.test(fmt::format("{0}{1} {2} {0}{3}", sign, a().code, info(op).name, b().code));
    }
    if (op == Op::Not) return strip_.local(to_, "~" + a().code);
    if (op == Op::Convert) return conversion();
    if (op == Op::Retype) return Lanes{a().code, to_, a().range};
    if (op != Op::Assume) return std::nullopt;
    const Interval assumed{operands_[1].range.low, b().range.high};
    if (is_float(to_) || !assumed.holds(a().range)) {
      give_up_unless(fmt::format("({0} >= {1}) & ({0} <= {2})", a().code, operands_[1].code, b().code));
    }
    return Lanes{a().code, to_, is_float(to_) || assumed.holds(a().range) ? a().range : assumed};
  }

  Lanes conversion() {
    const Scalar from = a().scalar;
    if (from == to_) return a();
    if (from == Scalar::Bool) return {convert({"(-" + a().code + ")"}, to_).code, to_, {0, 1}};
    if (faults_itself(expression_) && is_float(from)) {
      const std::string limit = float_literal(to_ == Scalar::I32 ? 0x1p31 : 0x1p63, from);
      give_up_unless(fmt::format("({0} >= -{1}) & ({0} < {1})", a().code, limit));
    } else if (faults_itself(expression_) && is_integer(to_)) {
      require_within(a(), Interval::of(to_));
    }
    // Before AVX-512, vectors turn only 32-bit integers into floats.
    const bool small = from == Scalar::I64 && is_float(to_) && Interval::of(Scalar::I32).holds(a().range);
    Lanes result = convert(small ? convert(a(), Scalar::I32) : a(), to_);
    if (to_ == Scalar::F32) strip_.each("CL_KEEP_ROUNDED({});", result.code);
    return result;
  }

  std::optional<Lanes> of_floats() {
    const Op op = expression_.op;
    if (info(op).vector == ir::VectorForm::Macro) return macro(info(op).vector_code);
    switch (op) {
      case Op::Negate: return strip_.local(to_, "-" + a().code);
      case Op::Add:
      case Op::Subtract:
      case Op::Multiply:
      case Op::Divide: return infix(info(op).name);
      case Op::Abs:
        return strip_.local(
            to_, fmt::format("({})(({}){} << 1 >> 1)", strip_.type(to_), strip_.unsigned_type(to_), a().code));
      case Op::Sqrt:
      case Op::Floor:
      case Op::Ceil: return macro(fmt::format("CL_VECTOR_{}", info(op).name));
      case Op::IsNan: return strip_.test(fmt::format("{0} != {0}", a().code));
      default: return std::nullopt;
    }
  }

  std::optional<Lanes> of_integers() {
    const Op op = expression_.op;
    switch (op) {
      case Op::Add:
      case Op::Subtract: return sum_or_difference(op == Op::Add);
      case Op::Multiply: return product();
      case Op::Negate:
      case Op::Abs: {
        const Interval all = Interval::of(to_);
        if (needs_check()) require_within(a(), {all.low + 1, all.high});
        const Lanes opposite = wrapping(strip_.local(to_), "-", a());
        return op == Op::Negate ? opposite : strip_.select(strip_.test(a().code + " < 0"), opposite, a());
      }
      case Op::Min:
      case Op::Max:
        if (to_ == Scalar::Bool) return infix(op == Op::Min ? "&" : "|");
        return strip_.select(displaces(strip_, op == Op::Min, b(), a()), b(), a());
      case Op::FloorDivide:
      case Op::Modulo: return division(op == Op::Modulo);
      case Op::BitAnd: return infix("&");
      case Op::BitOr: return infix("|");
      case Op::BitXor: return infix("^");
      case Op::BitNot: return strip_.local(to_, "~" + a().code);
      case Op::WrappingAdd: return wrapping(a(), "+", b());
      case Op::WrappingMultiply: return wrapping(a(), "*", b());
      case Op::ShiftLeft:
      case Op::ShiftRight: return shift(op == Op::ShiftLeft ? "<<" : ">>");
      case Op::Promote: {
        const std::int64_t exact = std::int64_t{1} << (to_ == Scalar::F32 ? 24 : 53);
        if (a().scalar == Scalar::I64 || to_ == Scalar::F32) require_within(a(), {-exact, exact});
        return convert(a(), to_);
      }
      case Op::Within: require_within(a(), {0, std::get<std::int64_t>(expression_.constant) - 1}); return a();
      default: return std::nullopt;
    }
  }

  Lanes sum_or_difference(bool adds) {
    Lanes result = wrapping(a(), adds ? "+" : "-", b());
    if (needs_check()) {
      give_up_unless(fmt::format("(({0} ^ {1}) & ({2} ^ {3})) >= 0", a().code, result.code, b().code,
                                 adds ? result.code : a().code));
    }
    return result;
  }

  Lanes product() {
    if (!needs_check()) return wrapping(a(), "*", b());
    const Interval all = Interval::of(to_);
    const bool swaps = a().range.is_point();
    const Interval factor = swaps ? a().range : b().range;
    if (factor.is_point() && factor.low > 0) {
      require_within(swaps ? b() : a(), {all.low / factor.low, all.high / factor.low});
    } else {
      const Scalar real = to_ == Scalar::I32 ? Scalar::F32 : Scalar::F64;
      const Lanes rough =
          strip_.local(real, strip_.converted(a().code, real) + " * " + strip_.converted(b().code, real));
      const std::string limit = float_literal(static_cast<double>(all.high) * (1 - 0x1p-20), real);
      give_up_unless(fmt::format("({0} > -{1}) & ({0} < {1})", rough.code, limit));
    }
    return wrapping(a(), "*", b());
  }

  Lanes shift(std::string_view sign) {
    const auto bits = static_cast<std::int64_t>(8 * ir::byte_width(to_));
    if (Interval{0, bits - 1}.holds(b().range)) return wrapping(a(), sign, convert(b(), to_));
    const Lanes count = convert({fmt::format("{} & {}", b().code, bits - 1)}, to_);
    const Lanes is_within = strip_.test(fmt::format("({0} >= 0) & ({0} < {1})", b().code, bits));
    return strip_.select(is_within, wrapping(a(), sign, count), strip_.local(to_));
  }

  /// Vectors divide no integers. A quotient is estimated in floats, a little short, and then the rest is divided.
  std::optional<Lanes> division(bool remainder) {
    const Interval divisors{1, std::min(largest_divisor, Interval::of(to_).high)};
    const auto power = static_cast<std::uint64_t>(b().range.low);
    if (b().range.is_point() && b().range.low > 0 && std::has_single_bit(power)) {
      return strip_.local(to_, remainder ? fmt::format("{} & {}", a().code, power - 1)
                                         : fmt::format("{} >> {}", a().code, std::countr_zero(power)));
    }
    if (!divisors.holds(b().range) && (!faults_itself(expression_) || b().range.is_point())) return std::nullopt;
    require_within(b(), divisors);
    const Lanes divisor = convert(b(), Scalar::I64);
    const Lanes inverse = strip_.local(Scalar::F64, "(1 - 0x1p-50) / " + strip_.converted(divisor.code, Scalar::F64));
    Lanes rest = convert(a(), Scalar::I64);
    Lanes quotient = strip_.local(Scalar::I64);
    const int rounds = Interval{-largest_divisor, largest_divisor}.holds(a().range) ? 1 : 2;
    for (int round = 0; round < rounds; ++round) {
      const Lanes estimate = convert({strip_.converted(rest.code, Scalar::F64) + " * " + inverse.code}, Scalar::I64);
      quotient = wrapping(quotient, "+", estimate);
      rest = wrapping(rest, "-", wrapping(estimate, "*", divisor));
    }
    const std::string under = strip_.test(rest.code + " < 0").code;
    const std::string over = strip_.test(rest.code + " >= " + divisor.code).code;
    return convert({remainder ? fmt::format("{0} + ({1} & {3}) - ({2} & {3})", rest.code, under, over, divisor.code)
                              : fmt::format("{} + {} - {}", quotient.code, under, over)},
                   to_);
  }

  /// The scalar code in a loop, which the C compiler vectorises if it can.
  Lanes lane_by_lane() {
    Body& body = strip_.body;
    const bool is_guarded = !strip_.mask.empty() && info(expression_.op).faults != ir::Faults::Never;
    const std::string active = is_guarded ? strip_.spill({strip_.mask}) : "";
    std::vector<Value> values;
    values.reserve(operands_.size());
    for (const Lanes& operand : operands_) values.push_back({.code = strip_.spill(operand), .range = operand.range});
    const std::string results = strip_.spill(strip_.local(to_));
    const std::string lane = strip_.open_lane_loop();
    if (is_guarded) body.line("if (!{}[{}]) continue;", active, lane);
    for (std::size_t at = 0; at < values.size(); ++at) {
      const Scalar scalar = operands_[at].scalar;
      Value& value = values[at];
      value.code = is_integer(scalar) && value.range.is_point()
                       ? integer(value.range.low, scalar).code
                       : fmt::format("({}{}[{}])", scalar == Scalar::Bool ? "-" : "", value.code, lane);
    }
    const Value result = apply(body, expression_, values);
    body.line("{}[{}] = {}{};", results, lane, to_ == Scalar::Bool ? "-" : "", result.code);
    body.close();
    Lanes all = strip_.local(to_, fmt::format("(({}*){})[$]", strip_.type(to_), results));
    if (all.range.holds(result.range)) all.range = result.range;
    return all;
  }

  Strip& strip_;
  const ir::Expression& expression_;
  std::span<const Lanes> operands_;
  Scalar to_;
};

}  // namespace

Lanes apply_in_lanes(Strip& strip, const ir::Expression& operation, std::span<const Lanes> operands) {
  return Operation(strip, operation, operands).write();
}

Lanes displaces(Strip& strip, bool least, const Lanes& term, const Lanes& best) {
  const char sign = least == (term.scalar == Scalar::Bool) ? '>' : '<';
  if (!is_float(term.scalar)) return strip.test(fmt::format("{} {} {}", term.code, sign, best.code));
  // Of two equal floats, the bits differ only for zeros, and -0.0 is the lower integer. The first NaN wins.
  return strip.test(
      fmt::format("({0} {2} {1}) | (({0} == {1}) & (({3}){0} {2} ({3}){1})) | (({0} != {0}) & ({1} == {1}))", term.code,
                  best.code, sign, strip.type(term.scalar == Scalar::F64 ? Scalar::I64 : Scalar::I32)));
}

}  // namespace cleave::codegen
