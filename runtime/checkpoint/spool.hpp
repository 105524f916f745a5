#pragma once

#include <atomic>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "runtime/checkpoint/log.hpp"
#include "runtime/io/sink.hpp"

namespace cleave::checkpoint {

/// One output's rows on their way through the checkpoint folder: the real sink gets them once they are committed.
/// A length counts the bytes of rows since the job began.
class Spool {
 public:
  /// A `stream` shows each row to its reader at once, so a resumed job goes on after the rows that were delivered.
  /// Any other sink is given all the rows again.
  Spool(const std::filesystem::path& folder, const std::string& name, bool stream, bool resume, io::Wake wake);

  /// For opening the real sink.
  [[nodiscard]] io::Resumption resumption();
  void attach(std::unique_ptr<io::Sink> sink) { sink_ = std::move(sink); }
  [[nodiscard]] io::Sink& sink() const { return *sink_; }

  /// Has `write` throw where it would deliver rows to a stream for a second time.
  void forbid_repeats() { may_repeat_ = false; }

  /// To a length that is committed.
  void go_back(std::uint64_t length);
  void write(std::string_view rows);
  [[nodiscard]] std::uint64_t length() const { return length_; }
  /// Neither it nor the real sink has any rows.
  [[nodiscard]] bool is_untouched() const { return log_.end() == 0; }
  /// Its reader is far behind the committed rows, so waiting for it needs no further checkpoint.
  [[nodiscard]] bool backed_up() const;

  /// It may be called from another thread.
  void sync();
  void commit(std::uint64_t length, std::uint64_t oldest);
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

  const bool stream_;
  const bool resumes_;
  const std::unique_ptr<LogFolder> folder_;  ///< For the receipt.
  const std::string stem_;                   ///< That of its Resumption.
  const std::string receipt_file_;
  const std::string receipt_name_ = folder_->place_of(receipt_file_);
  const io::Wake wake_;
  Log log_;
  std::uint64_t length_ = 0;
  std::uint64_t committed_ = 0;
  std::uint64_t played_ = 0;  ///< Into the real sink.
  bool may_repeat_ = true;
  bool finishing_ = false;
  bool closed_ = false;

  std::mutex mutex_;        ///< Guards the writing of the receipt, `ended_` and `unsealed_`.
  io::Descriptor receipt_;  ///< Says how much of a stream was delivered.
  std::atomic<std::uint64_t> delivered_ = 0;
  std::atomic<std::uint64_t> delivered_on_disk_ = 0;
  bool ended_ = false;
  std::optional<io::Unsealed> unsealed_;  ///< If the sink has it, a second receipt follows with its `from`.

  std::unique_ptr<io::Sink> sink_;  ///< Last, since its thread calls `note`.
};

}  // namespace cleave::checkpoint
