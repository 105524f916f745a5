#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "runtime/columns/batch.hpp"

namespace cleave::aggregates {

/// Exact sums of runs of doubles, with no branch on a run's length. Each term becomes two integers, in a fixed point
/// that suits the largest. A run's sum is then the difference of two running sums, which is rounded once.
class RunSums {
 public:
  static constexpr std::size_t most_terms = 4096;
  static constexpr std::size_t lookahead = 64;

  /// The largest magnitude, but for NaNs.
  static double bound_of(std::span<const double> values);

  /// Run `i` has the terms from `starts[i] - starts[0]` up to the next one's, and no term is beyond the `bound`. False
  /// if one is not finite, or has bits too far below the bound. The sums are then of no use.
  bool add(const double* terms, double bound, columns::Rows starts, double* sums);
  /// The same for the terms `values[places[0]]`, `values[places[1]]` and so on. It prefetches by `lookahead` places
  /// after the last, which must exist.
  bool add(const double* values, const std::uint32_t* places, double bound, columns::Rows starts, double* sums);

 private:
  using Words = std::uint64_t __attribute__((vector_size(16)));

  template <class Term>
  bool add_terms(Term term, double bound, columns::Rows starts, double* sums);

  std::vector<Words> running_;  ///< The sums of the upper and of the lower integers before each term. They wrap.
};

}  // namespace cleave::aggregates
