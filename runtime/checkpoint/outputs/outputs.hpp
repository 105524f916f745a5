#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "planner/plan/plan.hpp"
#include "runtime/checkpoint/outputs/ledger_mark.hpp"
#include "runtime/io/bindings.hpp"
#include "runtime/io/sink.hpp"

namespace cleave::checkpoint {

class GroupCommit;

/// A job's outputs, and then its rejects if it has any, kept open through every attempt. A file is cut back to a
/// checkpoint. A sink that cannot be gets only the rows that a checkpoint, or the job's end, has committed; in a live
/// job, also those that a replay of the synced journals would make again.
class Outputs {
 public:
  /// For each sink, the bytes of rows that it has been given since the job began; for a live job's file, all its bytes.
  using Lengths = std::vector<std::uint64_t>;
  /// For each sink that is a live job's file, the CRC-32 of its present generation; 0 for others. Empty if not known.
  using Crcs = std::vector<std::uint32_t>;
  /// For each sink, though only some have a Ledger. Empty if not known.
  using Ledgers = std::vector<LedgerMark>;

  /// Its files are those in `folder` whose names start with `output`. With `resume` it takes up the ones that are
  /// there. Only if it `replaces` may a live job empty a file of which the folder has no record. The files
  /// of each sink have its place as their number, unless there are `numbers`.
  Outputs(const std::filesystem::path& folder, const plan::Plan& plan, const io::Bindings& bindings, bool resume,
          bool replaces = true, const std::vector<std::size_t>& numbers = {});
  ~Outputs();

  /// Sinks that stand at these lengths, which are committed, or else at the start. Those made before must be gone.
  std::vector<std::unique_ptr<io::Sink>> write_from(const std::optional<Lengths>& lengths, io::Wake wake,
                                                    const Crcs& crcs = {}, const Ledgers& ledgers = {});
  [[nodiscard]] Lengths lengths() const;
  [[nodiscard]] Crcs crcs() const;
  /// For a checkpoint.
  [[nodiscard]] Ledgers mark_ledgers();
  /// Another program has released rows since the checkpoint. Those that this one has not made by its first checkpoint
  /// are taken to be none of its own.
  void note_upgrade();
  /// Puts all that was written on the disk. It may be called from another thread.
  void sync();
  /// A checkpoint with these lengths is whole. No attempt will start before `oldest` again.
  void commit(const Lengths& lengths, const Lengths& oldest, const Ledgers& oldest_ledgers = {});
  /// The rows so far follow from the last checkpoint and what the journals have written. So a live job's streams get
  /// them once that is synced, unless it is being drained.
  void cover(GroupCommit& group_commit);
  /// Commits the rows whose sync has ended.
  void release(GroupCommit& group_commit);
  /// The job is being drained, and may be resumed. So a partitioned output gets only the rows of its last checkpoint,
  /// which `await_commit` waits for: the others would seal files that are not whole.
  void note_drain(std::function<void()> await_commit);
  /// The job is to be suspended, so its rows may pile up in the folder rather than hold it back.
  void note_suspension();
  /// Once the sinks of `write_from` are gone: ends each output after its committed rows. `wake` is for `deliver`.
  void suspend(io::Wake wake);
  /// Passes on what it can of those rows, and gives the sinks that have yet to take some.
  std::vector<std::string> deliver();
  /// Passes on what it can of the committed rows. Call it after every wake.
  void pump();
  /// Once the job has stopped, and may be resumed: records where each of its live files ends.
  void note_ends();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// Whether one of the job's outputs is a file that is there and not empty.
bool has_written_file(const plan::Plan& plan, const io::Bindings& bindings);

}  // namespace cleave::checkpoint
