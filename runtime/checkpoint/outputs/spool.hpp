#pragma once

#include <atomic>
#include <cstdint>
#include <deque>
#include <filesystem>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <thread>
#include <utility>

#include "runtime/checkpoint/inputs/group_commit.hpp"
#include "runtime/checkpoint/log.hpp"
#include "runtime/io/sink.hpp"

namespace cleave::checkpoint {

/// One output's rows on their way through the checkpoint folder: the real sink gets them once they are committed,
/// by a checkpoint or by a sync of the journals.
/// A length counts the bytes of rows since the job began.
class Spool {
 public:
  /// A `stream` shows each row to its reader at once, so a resumed job goes on after the rows that were delivered.
  /// Any other sink is given all the rows again.
  Spool(const std::filesystem::path& folder, const std::string& name, bool stream, bool resume, io::Wake wake);

  /// How much of a stream an earlier run has delivered. Nothing if it had no such stream.
  static std::optional<std::uint64_t> delivered(const std::filesystem::path& folder, const std::string& name);

  /// For opening the real sink.
  [[nodiscard]] io::Resumption resumption();
  void attach(std::unique_ptr<io::Sink> sink) { sink_ = std::move(sink); }
  [[nodiscard]] io::Sink& sink() const { return *sink_; }

  /// Has `write` throw where it would deliver rows to a stream for a second time.
  void forbid_repeats() { may_repeat_ = false; }
  /// Its rows will be committed by `release`, and so come and go in small pieces. If its readers are `transient`, they
  /// are lost with this process: it is then not resumed, and never synced.
  void prepare_early_release(bool transient);

  /// To a length that is committed.
  void go_back(std::uint64_t length);
  /// After that: none of the rows that the sink has had will be written again.
  void pass_played() { length_ = committed_ = log_.end(); }
  void write(std::string rows);
  /// Passed on to the real sink after the rows so far.
  void reach(std::int64_t split);
  [[nodiscard]] std::uint64_t length() const { return length_; }
  /// Neither it nor the real sink has any rows.
  [[nodiscard]] bool is_untouched() const { return log_.end() == 0; }
  /// Its reader is far behind the committed rows, so waiting for it needs no further checkpoint.
  [[nodiscard]] bool backed_up() const;

  /// It may be called from another thread.
  void sync();
  void commit(std::uint64_t length, std::uint64_t oldest);
  /// The rows so far follow from what the journals held at this ticket.
  void cover(GroupCommit::Ticket ticket);
  /// Commits those whose tickets are synced.
  void release(GroupCommit& group_commit);
  [[nodiscard]] bool has_rows_to_play() const { return played_ < committed_; }
  /// Commits every row, and has `pump` close the real sink after the last.
  void finish();
  /// The same, but the rows that no checkpoint has committed stay undelivered.
  void suspend() { finishing_ = true; }
  void pump();
  [[nodiscard]] bool drained() const { return closed_ && sink_->drained(); }

 private:
  void load_receipt();
  void note(io::Delivery more);
  void save_receipt();
  /// A resumed job goes on from here. The mutex is held.
  [[nodiscard]] std::uint64_t settled() const { return delivered_ - (unsealed_ ? unsealed_->bytes : 0); }
  void drop_from(std::uint64_t length);
  void forget_recent();
  /// The next whole writes, until they have passed the limit.
  std::string take_rows(std::uint64_t limit);

  const bool stream_;
  const bool resumes_;
  const std::unique_ptr<LogFolder> folder_;  ///< For the receipt.
  const std::string stem_;                   ///< That of its Resumption.
  const std::string receipt_file_;
  const std::string receipt_name_ = folder_->place_of(receipt_file_);
  const io::Wake wake_;
  Log log_;
  const std::shared_ptr<io::Memo> memo_;
  std::uint64_t length_ = 0;
  std::uint64_t committed_ = 0;
  std::uint64_t played_ = 0;  ///< Into the real sink.
  bool may_repeat_ = true;
  bool finishing_ = false;
  bool closed_ = false;
  bool early_ = false;
  bool transient_ = false;
  const std::thread::id owner_ = std::this_thread::get_id();
  std::deque<std::pair<std::uint64_t, GroupCommit::Ticket>> covered_;  ///< Lengths that wait for a sync.
  std::deque<std::pair<std::uint64_t, std::int64_t>> reached_;         ///< Lengths, and their splits.
  std::deque<std::string> recent_;  ///< The last writes of the log, which are played without reading it.
  std::uint64_t recent_from_ = 0;

  std::mutex mutex_;        ///< Guards the writing of the receipt, `ended_` and `unsealed_`.
  io::Descriptor receipt_;  ///< Says how much of a stream was delivered.
  std::atomic<std::uint64_t> delivered_ = 0;
  std::atomic<std::uint64_t> delivered_on_disk_ = 0;
  bool ended_ = false;
  std::optional<io::Unsealed> unsealed_;  ///< If the sink has it, a second receipt follows with its `from`.

  std::unique_ptr<io::Sink> sink_;  ///< Last, since its thread calls `note`.
};

}  // namespace cleave::checkpoint
