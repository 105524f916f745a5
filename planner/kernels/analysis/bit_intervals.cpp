#include "planner/kernels/analysis/bit_intervals.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>

#include "planner/ir/bits.hpp"

namespace cleave::kernels {
namespace {

/// The least interval of the form 0..2^n - 1 or -2^n..2^n - 1 that holds these values. `and`, `or` and `xor` stay in
/// it.
Interval whole_bits(Interval values) {
  const auto magnitude = static_cast<std::uint64_t>(std::max(values.high, ~values.low));
  const auto ones = static_cast<std::int64_t>(std::bit_ceil(magnitude + 1) - 1);
  return {values.low < 0 ? ~ones : 0, ones};
}

Interval masked(Interval a, Interval b) {
  if (a.low < 0 && b.low < 0) return whole_bits(hull(a, b));
  return {0, std::min(a.low < 0 ? b.high : a.high, b.low < 0 ? a.high : b.high)};
}

Interval unless_it_wraps(ir::Op exact, ir::Scalar scalar, Interval a, Interval b) {
  const IntervalResult result = apply_to_intervals(exact, scalar, std::array{a, b});
  return result.risk == Risk::None ? result.values : Interval::of(scalar);
}

Interval shift_result(ir::Op op, ir::Scalar scalar, Interval values, Interval counts) {
  const Interval all = Interval::of(scalar);
  const std::int64_t last_bit = std::popcount(static_cast<std::uint64_t>(all.high));
  if (counts.high < 0 || counts.low > last_bit) return {0, 0};
  const std::int64_t least = std::max<std::int64_t>(counts.low, 0);
  const std::int64_t most = std::min(counts.high, last_bit);
  Interval result = all;
  if (op == ir::Op::ShiftLeft) {
    if (most == last_bit) return all;
    result = unless_it_wraps(ir::Op::Multiply, scalar, values, {std::int64_t{1} << least, std::int64_t{1} << most});
  } else if (values.low >= 0) {
    result = {values.low >> most, values.high >> least};
  } else if (least > 0) {
    result = {0, all.high >> (least - 1)};
  }
  return counts == Interval{least, most} ? result : hull(result, {0, 0});
}

}  // namespace

std::optional<Interval> bit_interval(ir::Op op, ir::Scalar scalar, Interval first, Interval last) {
  using ir::Op;
  const std::optional<std::int64_t> folded = ir::fold_bits(op, scalar, first.low, last.low);
  if (!folded) return std::nullopt;
  if (first.is_point() && last.is_point()) return Interval{*folded, *folded};
  switch (op) {
    case Op::BitAnd: return masked(first, last);
    case Op::BitOr:
    case Op::BitXor: return whole_bits(hull(first, last));
    case Op::BitNot: return Interval{~first.high, ~first.low};
    case Op::Popcount:
      return Interval{0, ir::fold_bits(op, scalar, first.low < 0 ? -1 : whole_bits(first).high, 0).value()};
    case Op::ShiftLeft:
    case Op::ShiftRight: return shift_result(op, scalar, first, last);
    case Op::WrappingAdd: return unless_it_wraps(Op::Add, scalar, first, last);
    case Op::WrappingMultiply: return unless_it_wraps(Op::Multiply, scalar, first, last);
    default: return Interval::of(scalar);
  }
}

}  // namespace cleave::kernels
