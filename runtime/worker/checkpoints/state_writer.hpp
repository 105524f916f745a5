#pragma once

#include <deque>
#include <map>
#include <optional>
#include <string>

#include "runtime/io/background.hpp"
#include "runtime/worker/checkpoints/snapshot.hpp"
#include "runtime/worker/checkpoints/state_file.hpp"
#include "runtime/worker/shard.hpp"

namespace cleave::worker {

/// Makes files of a shard's snapshots in the background, while the shard runs on.
class StateWriter {
 public:
  /// Without a `folder` the files go to the launcher, under credit. The shard and the folder must outlive it.
  StateWriter(Shard& shard, std::string attempt, const io::FileStore* folder, io::Wake wake);

  /// Once the one before has been filed.
  void write(Snapshot::Contents snapshot);
  /// Tells the launcher what it can, and at last that the snapshot is filed, or cannot be. False if nothing was done.
  bool step();
  void acknowledge(std::uint64_t bytes) { unacknowledged_bytes_ -= bytes; }

 private:
  struct Draft {
    state::SegmentId segment;
    EncodedFile file{};
  };

  void post_more();
  void require_token(const std::vector<std::string>& written) const;
  bool take_finished();
  void report();

  Shard& shard_;
  std::string attempt_;
  const io::FileStore* folder_;
  std::optional<Snapshot::Contents> snapshot_;
  std::vector<std::string> names_;                ///< Of its files so far.
  bool is_posted_ = false;                        ///< All its jobs are.
  std::deque<Draft> drafts_;                      ///< Each belongs to its job until that has ended.
  std::map<state::SegmentId, StateFile> listed_;  ///< The files that the latest snapshot keeps.
  std::uint64_t unacknowledged_bytes_ = 0;
  io::Background background_;  ///< Last, so that its thread ends first.
};

}  // namespace cleave::worker
