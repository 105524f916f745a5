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

  explicit FailedRows(std::size_t room = 0) : room_(room) {}

  /// `describe` makes the row's fault, whose `values` are JSON.
  void add(const auto& describe) {
    if (room_ == 0) {
      ++unlisted_;
      return;
    }
    --room_;
    listed_.push_back(describe());
  }

  /// One for another thread to fill, until it is absorbed.
  [[nodiscard]] FailedRows branch() const { return FailedRows(room_); }
  void absorb(FailedRows other) {
    for (RowFault& fault : other.listed_) add([&] { return std::move(fault); });
    unlisted_ += other.unlisted_;
  }

  [[nodiscard]] bool empty() const { return listed_.empty() && unlisted_ == 0; }
  std::vector<RowFault> take_listed() { return std::exchange(listed_, {}); }
  std::uint64_t take_unlisted() { return std::exchange(unlisted_, 0); }

 private:
  std::size_t room_;
  std::vector<RowFault> listed_;
  std::uint64_t unlisted_ = 0;
};

}  // namespace cleave::operators
