#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>

#include "runtime/columns/routing.hpp"
#include "runtime/state/hot_keys.hpp"
#include "runtime/worker/hot_keys/borrowed_answers.hpp"
#include "runtime/worker/topology.hpp"

namespace cleave::worker {

/// The sender's part of an exchange that `splits_hot_keys`. On a left side it keeps the rows of hot keys on its own
/// shard. On the right side of a `without` or `within` it drops their repeats.
class HotKeySplitter {
 public:
  HotKeySplitter(Shard& shard, plan::StageId id, Task& sender, const Topology& topology);

  /// Is shown each batch before the sender takes it, which must not be while it `waits`.
  void observe(const columns::Batch& batch);
  [[nodiscard]] bool waits() const { return answers_ && answers_->waits(); }

  /// Before the rows are hashed.
  void drop_repeats(std::span<columns::Batch> batches);
  /// Changes the receivers of the rows that stay.
  void keep_hot(const columns::Batch& batch, std::span<std::uint32_t> receivers);

 private:
  [[nodiscard]] std::size_t owner_of(const columns::Batch& row);

  Shard& shard_;
  Task& sender_;
  const plan::Exchange& exchange_;
  columns::Router router_{exchange_.grid};
  state::HotKeyFinder finder_;
  std::shared_ptr<BorrowedAnswers> answers_;
  std::size_t questions_ = 0;
  std::optional<state::HotRows> repeats_;
};

}  // namespace cleave::worker
