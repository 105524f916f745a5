#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "runtime/checkpoint/store.hpp"
#include "runtime/io/source.hpp"
#include "runtime/worker/worker.hpp"

namespace cleave::worker {

/// An input or output that a worker could not prove to see, and was served.
struct UnseenFile {
  transport::Peer worker = 0;
  std::string file;
};

/// A client or a partition of a live input.
struct SenderProgress {
  std::uint64_t number = 0;
  std::string name{};                       ///< As messages have it.
  std::optional<std::int64_t> watermark{};  ///< Nothing before its first row.
  std::int64_t lag = 0;                     ///< How far that is behind the sender that has come furthest.
  std::optional<std::uint64_t> backlog{};   ///< The messages that wait at its broker.
  bool idle = false;
};

struct InputProgress {
  std::size_t input = 0;  ///< Its place in the plan.
  std::optional<std::int64_t> watermark{};
  std::vector<SenderProgress> senders{};  ///< Those that are there now, by number.
};

struct Progress {
  std::uint64_t rows_read = 0;
  std::uint64_t bytes_read = 0;
  std::uint64_t bytes_written = 0;
  std::uint64_t launcher_data_bytes = 0;  ///< The rows and state that this attempt's launcher took in or sent on.
  std::optional<std::int64_t> round{};    ///< The counter of the outermost loop that is running.
  io::Dropped dropped{};
  std::optional<UnseenFile> unseen_input{};   ///< The first.
  std::optional<UnseenFile> unseen_output{};  ///< Likewise.
  std::vector<InputProgress> live_inputs{};   ///< As of the last `ask_counters`.
  std::vector<Counters> workers{};            ///< Filled in as each finishes, or answers `ask_counters`.
};

/// The seconds, by the wall clock, for which the coordinator has been busy.
struct BusyTime {
  double writing = 0;  ///< Receiving and merging the outputs.
  double total = 0;
};

/// The launcher's part in the dataflow: it assigns the inputs' splits, orders the outputs and picks the failure to
/// report. Like a Worker it has no thread, and its behaviour depends on no clock. Destroyed before `commit`, it leaves
/// no output file.
class Coordinator {
 public:
  /// Opens the sources and sinks, and sends nothing yet. Throws as they do. A `recoverable` plan needs a store, which
  /// outlives the coordinator; this is then one attempt, with new workers, from the store's last checkpoint.
  /// `pages` is that of an io::Sharing.
  Coordinator(const plan::Plan& plan, const io::Bindings& bindings, transport::Network& network, const io::Wake& wake,
              Credit credit = {}, checkpoint::CheckpointStore* checkpoint_store = nullptr,
              std::optional<io::Units> pages = {});
  ~Coordinator();

  /// Does a bounded amount of work. False: there is none until a message arrives or `wake` is called.
  /// Throws a RunError for the job's earliest failure, once everything before it has drained.
  bool step();
  /// Ends the live inputs after the rows that have arrived, so that the job drains.
  void stop_live_inputs();
  /// Stops them too, but ends none: once their rows are through, it takes a last checkpoint and dismisses the workers.
  /// If it is `hurried`, it does not wait for those rows. A job that has begun to drain goes on with that.
  void suspend(bool hurried);
  /// It is `done` by that way, so the checkpoint store is to be suspended in place of `commit`.
  [[nodiscard]] bool suspended() const;
  /// Asks a worker for `Progress::round`. Loops run without the coordinator, so it does not otherwise know.
  void ask_round();
  /// Asks the workers for `Progress::workers`. One that has not answered the last request is not asked again.
  void ask_counters();
  [[nodiscard]] bool awaits_counters() const;
  /// Asks for a checkpoint as soon as possible, unless one is under way.
  void ask_checkpoint();
  /// One is asked for, under way or on its way to the disk.
  [[nodiscard]] bool is_checkpointing();
  /// Once `Progress::rows_read` has come this far, no more rows are read and the job does not end. It may pass the mark
  /// by a split, or by a batch from each shard of a range. Without `rows`, it reads to the end.
  void pause_reading_at(std::optional<std::uint64_t> rows);
  /// It has restored, and come to that mark.
  [[nodiscard]] bool reading_paused() const;
  /// The workers have been given the state of the checkpoint, if there is one, so rows are read.
  [[nodiscard]] bool has_restored() const;
  /// The workers have been dismissed, so their exits are no longer losses.
  [[nodiscard]] bool dismissed() const;
  /// The workers are dismissed, and the sinks have drained.
  [[nodiscard]] bool done() const;
  /// Gives the output files their names. Call it once `done` is true.
  void commit();
  [[nodiscard]] const Progress& progress() const;
  [[nodiscard]] BusyTime busy_time() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace cleave::worker
