#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>

#include "runtime/operators/operator.hpp"
#include "runtime/spill/budget.hpp"

namespace cleave::operators {

/// Tells a join when to doubt the plan, which has it store all of its right side. It then takes left rows too, but a
/// fraction as many. If those end first, it drops the right ones, and stores no more.
class BuildSide {
 public:
  BuildSide(const plan::Join& action, const Context& context)
      : may_change_(may_change(action, context)),
        planned_rows_(action.doubt_rows / (is_replicated(context) ? 1 : context.shards)),
        affordable_bytes_(context.budget != nullptr ? context.budget->bytes() / 4 : SIZE_MAX) {}

  /// These rows are stored.
  void note(std::size_t port, const columns::Batch& batch) {
    if (!may_change_) return;
    bytes_[port] += columns::weigh(batch) + batch.rows * index_bytes;
    if (port == 1) right_rows_ += batch.rows;
  }

  [[nodiscard]] bool tries_left() const {
    const bool doubts = bytes_[1] > affordable_bytes_ || (right_rows_ > planned_rows_ && bytes_[1] > harmless_bytes);
    return doubts && bytes_[0] * right_bytes_for_a_left_one < bytes_[1];
  }

 private:
  static constexpr std::size_t index_bytes = 16;  ///< About what a row adds to the table of keys and the chains.
  static constexpr std::size_t harmless_bytes = std::size_t{4} << 20;
  static constexpr std::size_t right_bytes_for_a_left_one = 4;

  static bool is_replicated(const Context& context) { return context.stage.inputs[1].route == plan::Route::Replicate; }

  /// A checkpoint has one copy of a replicated side, so every shard must have done the same with it. And a left row
  /// that waits for a match would fall behind its watermarks.
  static bool may_change(const plan::Join& action, const Context& context) {
    return action.doubt_rows != UINT64_MAX && !context.stage.loop && !context.rewinds() &&
           !(context.recoverable && is_replicated(context)) && context.stage.watermarks.empty();
  }

  bool may_change_;
  std::uint64_t planned_rows_;  ///< On this shard.
  std::size_t affordable_bytes_;
  std::array<std::size_t, 2> bytes_{};
  std::uint64_t right_rows_ = 0;
};

}  // namespace cleave::operators
