#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "planner/plan/plan.hpp"
#include "runtime/io/bindings.hpp"
#include "runtime/io/sink.hpp"

namespace cleave::checkpoint {

/// A job's outputs, and then its rejects if it has any, kept open through every attempt. A file is cut back to a
/// checkpoint. A sink that cannot be gets only the rows that a checkpoint, or the job's end, has committed.
class Outputs {
 public:
  /// For each sink, the bytes of rows that it has been given since the job began; for a live job's file, its size.
  using Lengths = std::vector<std::uint64_t>;
  /// For each sink that is a live job's file, the CRC-32 of so many bytes of it; 0 for others. Empty if not known.
  using Crcs = std::vector<std::uint32_t>;

  /// Its files are those in `folder` whose names start with `output`. With `resume` it takes up the ones that are
  /// there. Only if it `replaces` may a live job empty a file of which the folder has no record.
  Outputs(const std::filesystem::path& folder, const plan::Plan& plan, const io::Bindings& bindings, bool resume,
          bool replaces = true);
  ~Outputs();

  /// Sinks that stand at these lengths, which are committed, or else at the start. Those made before must be gone.
  std::vector<std::unique_ptr<io::Sink>> write_from(const std::optional<Lengths>& lengths, io::Wake wake,
                                                    const Crcs& crcs = {});
  [[nodiscard]] Lengths lengths() const;
  [[nodiscard]] Crcs crcs() const;
  /// Puts all that was written on the disk. It may be called from another thread.
  void sync();
  /// A checkpoint with these lengths is whole. No attempt will start before `oldest` again.
  void commit(const Lengths& lengths, const Lengths& oldest);
  /// The job is being drained, and may be resumed. So a partitioned output gets only the rows of its last checkpoint,
  /// which `await_commit` waits for: the others would seal files that are not whole.
  void note_drain(std::function<void()> await_commit);
  /// Passes on what it can of the committed rows. Call it after every wake.
  void pump();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// Whether one of the job's outputs is a file that is there and not empty.
bool has_written_file(const plan::Plan& plan, const io::Bindings& bindings);

}  // namespace cleave::checkpoint
