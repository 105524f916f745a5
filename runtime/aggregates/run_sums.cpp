#include "runtime/aggregates/run_sums.hpp"

#include <immintrin.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>

#include "runtime/columns/wide_vectors.hpp"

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

using EightWords = std::uint64_t __attribute__((vector_size(64)));

/// The running sums of the units that stand in eight `rounded` terms, after the last of the sums `before`.
[[gnu::target("avx512f")]] EightWords run_on(EightWords before, __m512d rounded, double rounder) {
  const EightWords none{};
  EightWords sums = reinterpret_cast<EightWords>(rounded) - std::bit_cast<std::uint64_t>(rounder);
  sums += __builtin_shufflevector(none, sums, 7, 8, 9, 10, 11, 12, 13, 14);
  sums += __builtin_shufflevector(none, sums, 6, 7, 8, 9, 10, 11, 12, 13);
  sums += __builtin_shufflevector(none, sums, 4, 5, 6, 7, 8, 9, 10, 11);
  return sums + __builtin_shufflevector(before, before, 7, 7, 7, 7, 7, 7, 7, 7);
}

/// Writes the pair of running sums after each term, for a multiple of eight. False if a term has lost bits.
template <class Term>
[[gnu::target("avx512f")]] bool add_in_eights(Term term, std::size_t count, double upper_rounder, double lower_rounder,
                                              std::byte* running) {
  EightWords uppers{};
  EightWords lowers{};
  unsigned lost = 0;
  for (std::size_t at = 0; at < count; at += 8, running += 2 * sizeof(EightWords)) {
    const __m512d terms{term(at),     term(at + 1), term(at + 2), term(at + 3),
                        term(at + 4), term(at + 5), term(at + 6), term(at + 7)};
    const __m512d upper = terms + upper_rounder;
    const __m512d rest = terms - (upper - upper_rounder);
    const __m512d lower = rest + lower_rounder;
    lost |= _mm512_cmpneq_pd_mask(rest, lower - lower_rounder);
    uppers = run_on(uppers, upper, upper_rounder);
    lowers = run_on(lowers, lower, lower_rounder);
    const EightWords early = __builtin_shufflevector(uppers, lowers, 0, 8, 1, 9, 2, 10, 3, 11);
    const EightWords late = __builtin_shufflevector(uppers, lowers, 4, 12, 5, 13, 6, 14, 7, 15);
    std::memcpy(running, &early, sizeof early);
    std::memcpy(running + sizeof early, &late, sizeof late);
  }
  return lost == 0;
}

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
  const std::size_t done = columns::has_avx512() ? count / 8 * 8 : 0;
  if (done != 0 && !add_in_eights(term, done, upper_rounder, lower_rounder, reinterpret_cast<std::byte*>(next))) {
    return false;
  }
  next += done;
  Words total = running_[done];
  Words lost{};
  const auto add_two = [&](TwoTerms terms) {
    const TwoTerms upper = terms + upper_rounder;
    const TwoTerms rest = terms - (upper - upper_rounder);
    const TwoTerms lower = rest + lower_rounder;
    lost |= std::bit_cast<Words>(rest != lower - lower_rounder);
    *next++ = total += std::bit_cast<Words>(TwoTerms{upper[0], lower[0]}) - rounders;
    *next++ = total += std::bit_cast<Words>(TwoTerms{upper[1], lower[1]}) - rounders;
  };
  for (std::size_t index = done; index + 2 <= count; index += 2) add_two(TwoTerms{term(index), term(index + 1)});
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
