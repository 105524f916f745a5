#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "planner/ir/error.hpp"
#include "planner/plan/plan.hpp"
#include "runtime/checkpoint/cost.hpp"
#include "runtime/io/bindings.hpp"
#include "runtime/io/file_store.hpp"
#include "runtime/io/sink.hpp"
#include "runtime/worker/checkpoints/chain.hpp"

namespace cleave::checkpoint {

/// A token of a program. One with no text is the start of a file of the standard library.
struct Word {
  std::string text;
  ir::SourceSpan place{};
};

/// Whether a changed program may take over a live job. `Drop` also lets go of the state that it cannot take.
enum class Upgrade : std::uint8_t { No, Yes, Drop };

struct Options {
  std::string folder;
  bool resume = false;
  /// Whatever else decides the output, such as `--set N=5` and `--unsorted`, in the user's words and in a fixed order.
  std::vector<std::string> settings{};
  Upgrade upgrade = Upgrade::No;
  /// By these a program is the same whatever its comments and layout. Without them, only its very text is.
  std::vector<Word> words{};
};

/// What one attempt at a job reads and writes.
struct SourcesAndSinks {
  std::vector<std::unique_ptr<io::Source>> sources;  ///< For each input of the plan.
  std::vector<std::unique_ptr<io::Sink>> sinks;      ///< For each output.
  std::unique_ptr<io::Sink> rejects{};
};

/// The checkpoint that an attempt started from is damaged. The next attempt falls back, or says why it cannot.
struct Distrusted : RunError {
  using RunError::RunError;
};

/// The folder of a job's checkpoints, and the sources and sinks that go back and forth with them. Only the launcher has
/// one. To it a checkpoint is some `metadata` and a list of `parts`, which are bytes that it does not look into, and
/// the `chains` of files in which the workers have put their state.
/// Any call may throw a RunError that names the file and the cause; the last whole checkpoint is then unharmed.
class CheckpointStore {
 public:
  /// `plan` is recoverable, and need not be compiled. Throws a ProgramError if the folder holds a checkpoint and
  /// `resume` is not set, or holds one of another program, other settings or other input.
  CheckpointStore(const Options& options, const plan::Plan& plan, const io::Bindings& bindings);
  ~CheckpointStore();

  /// The plan to run, with its `code`. State is saved by stage, so a resumed job takes the stages of its checkpoint,
  /// whatever the planner would now choose; the shard counts, the source text and the externs are the given plan's.
  [[nodiscard]] const plan::Plan& plan() const;

  /// The job is live, was to be resumed, and had already finished. Its outputs stand, and no attempt may start.
  [[nodiscard]] bool had_finished() const;

  struct Attempt {
    SourcesAndSinks ends;
    std::optional<std::string> metadata;  ///< Of the checkpoint that it goes on from, if there is one.
  };
  /// Goes back to the last whole checkpoint, or else to the start. The ends of the attempt before must be gone.
  /// `wake` is called for this attempt's ends, and when `ready` may have changed, even once they are gone.
  Attempt start_attempt(const io::Wake& wake);
  /// The parts of that checkpoint, in the order in which they were added.
  std::optional<std::string> next_part();
  /// Those of the last committed checkpoint.
  [[nodiscard]] const std::vector<worker::Chain>& chains() const;
  /// Throws Distrusted, for a state file that could not be read.
  [[noreturn]] void distrust(const std::string& error);

  [[nodiscard]] const io::FileStore& files() const;
  /// The folder as a process with another working folder names it.
  [[nodiscard]] std::string shared_place() const;
  /// The name under which `start_attempt` has put a token there.
  [[nodiscard]] const std::string& attempt_name() const;
  /// Warns, the first time, that the launcher must read and write for this worker.
  void warn_of_unshared_folder(const std::string& worker);

  /// No checkpoint is on its way to the disk. Call it after every wake: it also passes on the rows that one committed.
  [[nodiscard]] bool ready();
  /// Before `begin`: what the shards have hashed of an input since the last call.
  void add_hashed(std::size_t input, const std::vector<io::HashedSpan>& spans);
  /// Before `begin`: this input has been read to its end.
  void note_spent(std::size_t input);
  /// Starts a checkpoint, in which the sinks stand as they do now. An input without a cursor is read from its start.
  void begin(std::string metadata, const std::vector<std::optional<io::Cursor>>& cursors);
  void add(std::string_view part);
  /// Puts a worker's state file, in the background.
  void put(std::string name, std::string bytes);
  /// How many of the latest of those are not yet on the disk.
  [[nodiscard]] std::size_t unwritten_files();
  /// Syncs and commits the checkpoint, in the background.
  void seal(std::vector<worker::Chain> chains = {}, double pause_seconds = 0);
  /// For a failure to write a checkpoint.
  [[nodiscard]] RunError with_hint(const std::string& error) const;

  /// The sinks have been committed, so nothing is left to resume. The folder keeps only a record of that.
  void finish();
  /// Its live inputs are being stopped, so `keep_drained` will follow.
  void note_drain();
  [[nodiscard]] bool is_draining() const;
  /// As `finish`, but live inputs were stopped before their end. The folder is kept, so that a resumed job reads on.
  void keep_drained();
  /// `suspend` will follow, so a sink that is not read no longer holds the job back.
  void note_suspension();
  /// Once the ends of the last attempt are gone, if there was one: journals what has arrived, and gives the sinks a
  /// while to take the committed rows. It calls `check` as it waits, which may throw.
  void suspend(const std::function<void()>& check);
  [[nodiscard]] bool has_journal(std::size_t input) const;
  /// The last committed checkpoint has all of the input.
  [[nodiscard]] bool has_spent(std::size_t input) const;
  /// The input is a live pipe whose end is not saved, so that another feeder may follow.
  [[nodiscard]] bool reopens(std::size_t input) const;
  /// A row of this input is failing the job, in the split before the cursor. Its cure may change the input's options.
  void note_stop(std::size_t input, const std::optional<io::Cursor>& cursor);
  /// The journals hold rows that came under `--skip-failures`, which the job no longer has, and that no checkpoint
  /// covers. The next attempt is given those alone, and is to skip failures and be suspended.
  [[nodiscard]] bool must_catch_up() const;
  /// That attempt has ended.
  void end_catch_up();

  /// How many checkpoints this store has committed.
  [[nodiscard]] std::size_t committed() const;
  /// Of each of those, in order.
  [[nodiscard]] const std::vector<Cost>& costs() const;
  /// It looks at the folder, so it is not for every step.
  [[nodiscard]] Usage usage() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace cleave::checkpoint
