#pragma once

#include <deque>
#include <functional>
#include <optional>

#include "runtime/checkpoint/store.hpp"
#include "runtime/coordinator/split_assigner.hpp"
#include "runtime/worker/checkpoints/snapshot.hpp"
#include "runtime/worker/checkpoints/state_file.hpp"

namespace cleave::worker {

/// Starts an attempt's workers from a checkpoint. Each is told its share of the state files, and reads that itself. The
/// launcher sends only the parts of the checkpoint's own file, and the shares of workers that do not see the folder.
class Restorer {
 public:
  using TakeOwn = std::function<void(plan::StageId stage, columns::Batch batch)>;

  /// `take_own` gets the parts that the launcher had held. The context and the store must outlive it.
  Restorer(CoordinatorContext& context, checkpoint::CheckpointStore& checkpoint_store, message::Start start,
           TakeOwn take_own);

  /// False if it must wait for a worker. Throws as `CheckpointStore::distrust` does.
  bool step();
  /// Every part has been taken, and not only sent: a worker that ran sooner could overtake another's state.
  [[nodiscard]] bool done() const {
    return sent_own_parts_ && awaited_ == 0 && served_.empty() && unacknowledged_bytes_ == 0;
  }

  void take(transport::Peer from, const message::Restored& restored);
  void acknowledge(std::uint64_t bytes) { unacknowledged_bytes_ -= bytes; }

 private:
  [[nodiscard]] std::vector<Chain> chains_of(transport::Peer worker) const;
  [[nodiscard]] StateShare share_of(transport::Peer worker) const;
  void route(std::string part);
  void serve();
  void send(transport::Peer to, RestoredPart part);

  CoordinatorContext& context_;
  checkpoint::CheckpointStore& checkpoint_store_;
  std::optional<message::Start> start_;  ///< Until it is sent.
  TakeOwn take_own_;
  std::size_t awaited_;  ///< Workers that have yet to answer.
  bool sent_own_parts_ = false;
  std::deque<std::pair<transport::Peer, ShareReader>> served_;
  std::uint64_t unacknowledged_bytes_ = 0;
  std::size_t turn_ = 0;  ///< Round-robin, for rows that may go to any shard.
};

}  // namespace cleave::worker
