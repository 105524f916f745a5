#pragma once

#include <map>
#include <vector>

#include "runtime/checkpoint/store.hpp"
#include "runtime/coordinator/split_assigner.hpp"

namespace cleave::worker {

/// The inputs of a live job whose ends wait for a checkpoint. A pipe's end may be its feeder's death, so it comes after
/// the job's last. A file's end comes after the first that has all of its rows, so that nothing which waited for that
/// end, such as a `lookup`, has given a row that could not be made again if the file changed.
class HeldEnds {
 public:
  using SplitAssigners = std::map<plan::StageId, SplitAssigner>;

  /// The arguments must outlive it.
  HeldEnds(SplitAssigners& split_assigners, checkpoint::CheckpointStore& checkpoint_store);

  /// A pipe has ended, and so has every other live input that can end by itself.
  [[nodiscard]] bool feeders_have_gone() const;
  void release_pipes();

  [[nodiscard]] bool any_file_waits() const;
  /// Tells the store which files the checkpoint that is about to begin has whole.
  void note_spent_files();
  /// Lets go of those that a committed checkpoint has whole, or else of all. True if there was any.
  bool release_files(bool all = false);

 private:
  SplitAssigners& split_assigners_;
  checkpoint::CheckpointStore& checkpoint_store_;
  std::vector<SplitAssigner*> pipes_;
  std::vector<SplitAssigner*> files_;
  std::vector<SplitAssigner*> held_files_;
};

}  // namespace cleave::worker
