#include "runtime/aggregates/exact.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <utility>

#include "runtime/columns/encoding.hpp"

namespace cleave::aggregates {
namespace {

constexpr int digit_bits = 32;
constexpr std::int64_t digit_mask = 0xFFFFFFFF;
constexpr int lowest_exponent = -1074;
constexpr int fraction_bits = 52;

std::uint64_t magnitude_of(std::int64_t value) {
  return value < 0 ? 0 - static_cast<std::uint64_t>(value) : static_cast<std::uint64_t>(value);
}

struct SavedHead {
  double not_finite;
  std::int32_t first;
  std::uint32_t digits;
};

}  // namespace

Exact::Factor::Factor(double value) : negative(value < 0) {
  if (!std::isfinite(value)) return;
  const auto bits = std::bit_cast<std::uint64_t>(std::fabs(value));
  const std::uint64_t hidden = std::uint64_t{1} << fraction_bits;
  magnitude = bits < hidden ? bits : (bits & (hidden - 1)) | hidden;
  exponent = lowest_exponent + (bits < hidden ? 0 : static_cast<int>(bits >> fraction_bits) - 1);
}

Exact::Factor::Factor(std::int64_t value) : magnitude(magnitude_of(value)), negative(value < 0) {}

void Exact::add(double value) {
  if (!std::isfinite(value)) not_finite_ += value;
  const Factor term(value);
  add_term(term.magnitude, term.exponent, term.negative);
}

void Exact::add(std::int64_t value) { add_term(magnitude_of(value), 0, value < 0); }

void Exact::add_product(Factor left, Factor right) {
  add_product(left.magnitude, right.magnitude, left.exponent + right.exponent, left.negative != right.negative);
}

void Exact::add(const Exact& other) {
  not_finite_ += other.not_finite_;
  int power = other.first_;
  for (const std::int64_t digit : other.digits_) add_term(magnitude_of(digit), digit_bits * power++, digit < 0);
}

void Exact::save(std::string& out) const {
  const SavedHead head{not_finite_, first_, static_cast<std::uint32_t>(digits_.size())};
  out.append(reinterpret_cast<const char*>(&head), sizeof head);
  out.append(reinterpret_cast<const char*>(digits_.data()), digits_.size() * sizeof(std::int64_t));
}

void Exact::add_saved(std::string_view& saved) {
  const auto head = columns::load<SavedHead>(saved.data());
  saved.remove_prefix(sizeof head);
  not_finite_ += head.not_finite;
  for (int index = 0; index < static_cast<int>(head.digits); ++index) {
    const auto digit = columns::load<std::int64_t>(saved.data());
    saved.remove_prefix(sizeof digit);
    add_term(magnitude_of(digit), digit_bits * (head.first + index), digit < 0);
  }
}

double Exact::rounded() const {
  if (not_finite_ != 0) return columns::canonical(not_finite_);
  Exact absolute = *this;
  const bool negative = absolute.take_sign();
  return columns::canonical(negative ? -absolute.nearest(false) : absolute.nearest(false));
}

std::optional<std::array<double, 2>> Exact::as_pair() const {
  Exact rest = *this;
  std::array<double, 2> pair{};
  for (double& part : pair) {
    part = rest.rounded();
    if (!std::isfinite(part)) return std::nullopt;
    rest.add(-part);
  }
  rest.take_sign();
  return rest.digits_.empty() ? std::optional(pair) : std::nullopt;
}

double Exact::quotient(std::span<const std::uint64_t> divisors) const {
  if (not_finite_ != 0) return columns::canonical(not_finite_);
  Exact absolute = *this;
  const bool negative = absolute.take_sign();
  const double size = absolute.nearest(absolute.divide(divisors));
  return negative ? -size : size;
}

double Exact::root_of_quotient(std::span<const std::uint64_t> divisors) const {
  const double plain = quotient(divisors);
  if (std::isnormal(plain) || std::isnan(plain)) return std::sqrt(plain);
  // Scaling the root by so many digits brings any other variance but zero among the normal doubles.
  const int digits = std::isinf(plain) ? -20 : 20;
  Exact moved = *this;
  moved.first_ += 2 * digits;
  return std::ldexp(std::sqrt(moved.quotient(divisors)), -digits * digit_bits);
}

Exact Exact::comoment(const Exact& left, const Exact& right, const Exact& products, std::uint64_t count) {
  Exact result;
  if (left.not_finite_ != 0 || right.not_finite_ != 0) result.not_finite_ = std::numeric_limits<double>::quiet_NaN();
  int power = products.first_;
  for (const std::int64_t digit : products.digits_) {
    result.add_product(magnitude_of(digit), count, digit_bits * power++, digit < 0);
  }
  result.add_product(left, right, true);
  return result;
}

std::optional<double> Exact::correlation(const Exact& xy, const Exact& xx, const Exact& yy) {
  if (xy.not_finite_ != 0) return xy.rounded();
  // The product as a double from 1 to 2^32, or 0, and the power of 2^32 that it lacks.
  const auto normalised = [](const Exact& left, const Exact& right) {
    Exact product;
    product.add_product(left, right, false);
    product.take_sign();
    const int top = 1 - static_cast<int>(product.digits_.size());
    const int power = std::exchange(product.first_, top) - top;
    return std::pair(product.nearest(false), power);
  };
  const auto [square, square_power] = normalised(xy, xy);
  const auto [spreads, spreads_power] = normalised(xx, yy);
  if (spreads == 0) return std::nullopt;
  const double size = std::ldexp(std::sqrt(square / spreads), (square_power - spreads_power) * digit_bits / 2);
  return Exact(xy).take_sign() ? -size : size;
}

void Exact::add_term(std::uint64_t magnitude, int exponent, bool negative) {
  if (magnitude == 0) return;
  const int power = exponent >> 5;
  cover(power, power + 3);
  __uint128_t rest = static_cast<__uint128_t>(magnitude) << (exponent & (digit_bits - 1));
  for (std::int64_t& digit : std::span(digits_).subspan(power - first_, 3)) {
    const auto part = static_cast<std::int64_t>(rest & digit_mask);
    digit += negative ? -part : part;
    rest >>= digit_bits;
  }
  if (++uncarried_ == 1U << 30) carry();
}

void Exact::add_product(std::uint64_t left, std::uint64_t right, int exponent, bool negative) {
  const __uint128_t product = static_cast<__uint128_t>(left) * right;
  add_term(static_cast<std::uint64_t>(product), exponent, negative);
  add_term(static_cast<std::uint64_t>(product >> 64), exponent + 64, negative);
}

void Exact::add_product(const Exact& left, const Exact& right, bool negative) {
  for (std::size_t at = 0; at < left.digits_.size(); ++at) {
    const std::int64_t factor = left.digits_[at];
    if (factor == 0) continue;
    int power = left.first_ + static_cast<int>(at) + right.first_;
    for (const std::int64_t digit : right.digits_) {
      add_product(magnitude_of(factor), magnitude_of(digit), digit_bits * power++,
                  negative != ((factor < 0) != (digit < 0)));
    }
  }
}

void Exact::cover(int first, int end) {
  if (digits_.empty()) {
    constexpr std::size_t usual_digits = 12;
    digits_.reserve(usual_digits);
    first_ = first;
  }
  if (first < first_) {
    digits_.insert(digits_.begin(), first_ - first, 0);
    first_ = first;
  }
  if (end - first_ > static_cast<int>(digits_.size())) digits_.resize(end - first_);
}

// Afterwards only the highest digit can be negative.
void Exact::carry() {
  std::int64_t carried = 0;
  for (std::int64_t& digit : digits_) {
    digit += carried;
    carried = digit >> digit_bits;
    digit &= digit_mask;
  }
  if (carried != 0) digits_.push_back(carried);
  uncarried_ = 0;
}

bool Exact::take_sign() {
  carry();
  const bool negative = !digits_.empty() && digits_.back() < 0;
  if (negative) {
    for (std::int64_t& digit : digits_) digit = -digit;
    carry();
  }
  while (!digits_.empty() && digits_.back() == 0) digits_.pop_back();
  return negative;
}

bool Exact::divide(std::span<const std::uint64_t> divisors) {
  // At least 64 of the further bits are left after the last division.
  int guard_bits = 64;
  for (const std::uint64_t divisor : divisors) guard_bits += static_cast<int>(std::bit_width(divisor - 1));
  cover(first_ - guard_bits / digit_bits - 1, first_);
  bool inexact = false;
  for (const std::uint64_t divisor : divisors) {
    if (divisor == 1) continue;
    __uint128_t rest = 0;
    for (std::size_t index = digits_.size(); index-- > 0;) {
      rest = rest << digit_bits | static_cast<std::uint64_t>(digits_[index]);
      const auto digit = static_cast<std::uint64_t>(rest / divisor);
      digits_[index] = static_cast<std::int64_t>(digit);
      rest -= static_cast<__uint128_t>(digit) * divisor;
    }
    inexact = inexact || rest != 0;
  }
  return inexact;
}

double Exact::nearest(bool inexact) const {
  int top = static_cast<int>(digits_.size()) - 1;
  while (top >= 0 && digits_[top] == 0) --top;
  if (top < 0) return 0;
  __uint128_t leading = 0;
  for (int index = top; index > top - 3; --index) {
    leading = leading << digit_bits | static_cast<std::uint64_t>(index < 0 ? 0 : digits_[index]);
  }
  for (int index = top - 3; index >= 0; --index) inexact = inexact || digits_[index] != 0;

  const int exponent = digit_bits * (first_ + top - 2);
  const int width = 2 * digit_bits + static_cast<int>(std::bit_width(static_cast<std::uint64_t>(digits_[top])));
  const int dropped = std::max(width - fraction_bits - 1, lowest_exponent - exponent);
  if (dropped > width) return 0;
  auto mantissa = static_cast<std::uint64_t>(leading >> dropped);
  const __uint128_t half = __uint128_t{1} << (dropped - 1);
  const __uint128_t rest = leading & (2 * half - 1);
  if (rest > half || (rest == half && (inexact || mantissa % 2 == 1))) ++mantissa;
  return std::ldexp(static_cast<double>(mantissa), exponent + dropped);
}

}  // namespace cleave::aggregates
