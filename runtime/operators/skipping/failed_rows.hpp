#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <utility>
#include <vector>

#include "runtime/operators/operator.hpp"

namespace cleave::operators {

/// Rows that an operator has dropped since their expressions failed. It describes only so many, and counts the others.
class FailedRows {
 public:
  static constexpr std::size_t all = std::numeric_limits<std::size_t>::max();

  /// The rows after the first have their `values` only `with_values`.
  explicit FailedRows(std::size_t room = 0, bool with_values = false) : room_(room), with_values_(with_values) {}

  /// `describe` makes the row's fault. It is told whether to give that `values`, as JSON.
  void add(const auto& describe) {
    if (room_ == 0) {
      ++unlisted_;
      return;
    }
    --room_;
    listed_.push_back(describe(std::exchange(is_first_, false) || with_values_));
  }

  /// One for another thread to fill, until it is absorbed.
  [[nodiscard]] FailedRows branch() const {
    FailedRows other(room_, with_values_);
    other.is_first_ = is_first_;
    return other;
  }
  void absorb(FailedRows other) {
    for (RowFault& fault : other.listed_) add([&](bool /*with_values*/) { return std::move(fault); });
    unlisted_ += other.unlisted_;
  }

  [[nodiscard]] bool empty() const { return listed_.empty() && unlisted_ == 0; }
  std::vector<RowFault> take_listed() { return std::exchange(listed_, {}); }
  std::uint64_t take_unlisted() { return std::exchange(unlisted_, 0); }

 private:
  std::size_t room_;
  bool with_values_;
  bool is_first_ = true;
  std::vector<RowFault> listed_;
  std::uint64_t unlisted_ = 0;
};

}  // namespace cleave::operators
