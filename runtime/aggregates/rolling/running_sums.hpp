#pragma once

#include <boost/unordered/unordered_flat_map.hpp>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstdlib>

#include "runtime/aggregates/changes/retractable.hpp"
#include "runtime/aggregates/error_free.hpp"
#include "runtime/aggregates/exact.hpp"
#include "runtime/columns/buffer.hpp"

namespace cleave::aggregates::rolling {

/// Whether a term goes into a sum, or is taken out of it again.
enum class Way : std::int8_t { In = 1, Out = -1 };

/// Calls `use(row, way)` for each copy of a row that joins or leaves its group.
template <class Use>
void each_copy(const WeightedRows& rows, Use use) {
  for (std::size_t row = 0; row < rows.weights.size(); ++row) {
    const Way way = rows.weights[row] > 0 ? Way::In : Way::Out;
    for (std::int64_t left = std::abs(rows.weights[row]); left != 0; --left) use(row, way);
  }
}

/// Numbered exact sums of doubles. Each is a Pair for as long as one can hold it, and otherwise a wide number aside. It
/// goes back to a Pair once the terms that needed more have left.
class RunningFloatSums {
 public:
  void grow_to(std::size_t count) { pairs_.grow_to(count); }

  void change(std::size_t index, double term, Way way) {
    Parts& sum = pairs_[index];
    const auto next = Pair<double>{sum.high, sum.low}.plus(way == Way::In ? term : -term);
    if (next.lost != 0) [[unlikely]]
      return change_aside(index, term, way);
    sum = {next.high, next.low};
  }
  /// The same for a finite term that a double cannot hold.
  void change_by_product(std::size_t index, Exact::Factor left, Exact::Factor right, Way way);

  [[nodiscard]] double rounded(std::size_t index) const {
    const double sum = pairs_[index].high + pairs_[index].low;
    if (std::isnan(sum)) [[unlikely]]
      return exact(index).rounded();
    return sum;
  }
  [[nodiscard]] Exact exact(std::size_t index) const;
  /// It has a NaN if the sum is aside.
  [[nodiscard]] Pair<double> pair(std::size_t index) const { return {pairs_[index].high, pairs_[index].low}; }
  /// Takes what `pair` gave, after additions that lost nothing.
  void set(std::size_t index, Pair<double> sum) { pairs_[index] = {sum.high, sum.low}; }

 private:
  struct Parts {
    double high;  ///< NaN if the sum is aside.
    double low;
  };
  struct Aside {
    Exact finite;
    // How many terms are +inf or NaN, and how many -inf or NaN.
    std::int64_t above = 0;
    std::int64_t below = 0;
  };

  void change_aside(std::size_t index, double term, Way way);
  Aside& put_aside(std::size_t index);
  void try_pair(std::size_t index, const Aside& sum);

  columns::Buffer<Parts> pairs_;
  boost::unordered_flat_map<std::size_t, Aside> aside_;
};

/// Numbered sums of integers, or of the units of decimals.
class RunningIntegerSums {
 public:
  void grow_to(std::size_t count) { sums_.grow_to(count); }
  void change(std::size_t index, std::int64_t term, Way way) {
    sums_[index] += way == Way::In ? __int128_t{term} : -__int128_t{term};
  }

  [[nodiscard]] std::int64_t wrapped(std::size_t index) const { return static_cast<std::int64_t>(sums_[index]); }
  [[nodiscard]] bool fits(std::size_t index) const { return wrapped(index) == sums_[index]; }
  [[nodiscard]] double rounded(std::size_t index) const {
    return fits(index) ? static_cast<double>(wrapped(index)) : static_cast<double>(sums_[index]);
  }

 private:
  columns::Buffer<__int128_t> sums_;
};

}  // namespace cleave::aggregates::rolling
