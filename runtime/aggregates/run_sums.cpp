#include "runtime/aggregates/run_sums.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>

namespace cleave::aggregates {
namespace {

using TwoTerms = double __attribute__((vector_size(16)));

/// A double holds the sum of 128 upper integers, and 64 bits that of `most_terms` lower ones.
constexpr int upper_bits = 46;
constexpr int lower_bits = 51;
/// Within this, no step overflows or underflows.
constexpr int widest_exponent = 900;
/// A number of units that is added to so many is rounded to a whole one, and stands in the low bits of the sum.
constexpr double rounding_units = 0x1.8p52;

}  // namespace

double RunSums::bound_of(std::span<const double> values) {
  constexpr std::size_t lanes = 8;
  std::array<double, lanes> bounds{};
  for (; values.size() >= lanes; values = values.subspan(lanes)) {
    for (std::size_t lane = 0; lane < lanes; ++lane) bounds[lane] = std::max(bounds[lane], std::fabs(values[lane]));
  }
  for (const double value : values) bounds[0] = std::max(bounds[0], std::fabs(value));
  return std::ranges::max(bounds);
}

template <class Term>
bool RunSums::add_terms(Term term, double bound, columns::Rows starts, double* sums) {
  int exponent = 0;
  std::frexp(bound, &exponent);
  if (!std::isfinite(bound) || std::abs(exponent) > widest_exponent) return false;
  const double upper_unit = std::ldexp(1.0, exponent - upper_bits);
  const double lower_unit = std::ldexp(upper_unit, -lower_bits);
  const double upper_rounder = rounding_units * upper_unit;
  const double lower_rounder = rounding_units * lower_unit;
  const Words rounders = std::bit_cast<Words>(TwoTerms{upper_rounder, lower_rounder});

  const std::size_t count = starts.back() - starts.front();
  running_.resize(std::max(running_.size(), count + 2));
  Words* next = running_.data() + 1;
  Words total{};
  Words lost{};
  const auto add_two = [&](TwoTerms terms) {
    const TwoTerms upper = terms + upper_rounder;
    const TwoTerms rest = terms - (upper - upper_rounder);
    const TwoTerms lower = rest + lower_rounder;
    lost |= std::bit_cast<Words>(rest != lower - lower_rounder);
    *next++ = total += std::bit_cast<Words>(TwoTerms{upper[0], lower[0]}) - rounders;
    *next++ = total += std::bit_cast<Words>(TwoTerms{upper[1], lower[1]}) - rounders;
  };
  for (std::size_t index = 0; index + 2 <= count; index += 2) add_two(TwoTerms{term(index), term(index + 1)});
  if (count % 2 != 0) add_two(TwoTerms{term(count - 1), 0});
  if ((lost[0] | lost[1]) != 0) return false;

  const Words* const running = running_.data();
  const std::uint32_t first = starts.front();
  for (std::size_t run = 0; run + 1 < starts.size(); ++run) {
    const Words sum = running[starts[run + 1] - first] - running[starts[run] - first];
    const auto upper = static_cast<std::int64_t>(sum[0]) + (static_cast<std::int64_t>(sum[1]) >> lower_bits);
    const auto lower = static_cast<std::int64_t>(sum[1] & ((std::uint64_t{1} << lower_bits) - 1));
    if (std::abs(upper) < std::int64_t{1} << 53) [[likely]] {
      sums[run] = static_cast<double>(upper) * upper_unit + static_cast<double>(lower) * lower_unit;
    } else {
      sums[run] = static_cast<double>((__int128_t{upper} << lower_bits) + lower) * lower_unit;
    }
  }
  return true;
}

bool RunSums::add(const double* terms, double bound, columns::Rows starts, double* sums) {
  return add_terms([terms](std::size_t index) { return terms[index]; }, bound, starts, sums);
}

bool RunSums::add(const double* values, const std::uint32_t* places, double bound, columns::Rows starts, double* sums) {
  const auto term = [values, places](std::size_t index) {
    __builtin_prefetch(values + places[index + lookahead]);
    return values[places[index]];
  };
  return add_terms(term, bound, starts, sums);
}

}  // namespace cleave::aggregates
