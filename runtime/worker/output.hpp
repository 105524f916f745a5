#pragma once

#include <memory>

#include "runtime/worker/dealer.hpp"
#include "runtime/worker/inbox.hpp"
#include "runtime/worker/splice.hpp"

namespace cleave::worker {

/// Whether the launcher must merge the text of this Write stage by position: from several shards, or with restored
/// text.
inline bool is_merged(const plan::Plan& plan, const plan::Stage& stage) {
  return stage.positioned && (plan.recoverable || plan.locations[stage.location].shards > 1);
}

/// The bytes of one output that each shard may have on the way. With many shards it shrinks, since the launcher merges
/// all that has come at once.
inline std::size_t output_window(const Credit& credit, std::size_t shards) {
  constexpr std::size_t full_windows = 8;
  return window_bytes(credit, (shards + full_windows - 1) / full_windows);
}

/// Passes the text of one output from the shards to its sink. While the sink is full the shards get no credit.
class Output {
 public:
  /// A sink is `unseen` if nothing of it shows before the job ends.
  Output(Desk& desk, plan::StageId stage, io::Sink& sink, bool unseen);

  void receive(transport::Peer from, message::Rows rows, data::Batch text);
  bool step();
  [[nodiscard]] Inbox& inbox() { return inbox_; }
  /// The text that it has not passed on.
  [[nodiscard]] std::vector<data::Batch> held() const;
  void restore(data::Batch text);

 private:
  void write(const data::Batch& batch);
  void steer(const message::Steer& order);

  Desk& desk_;
  Inbox::Senders senders_;
  bool merged_;
  Inbox inbox_;
  Splice splice_;
  io::Sink& sink_;
  /// While the shards hoard: how much more they can send between them before one may be out of credit. It would then
  /// wait for the frontiers that the others hold back.
  std::optional<std::uint64_t> slack_;
};

}  // namespace cleave::worker
