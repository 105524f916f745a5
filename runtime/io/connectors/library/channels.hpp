#pragma once

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/io/empty_batch.hpp"
#include "runtime/io/parser.hpp"
#include "runtime/io/sink.hpp"
#include "runtime/io/source.hpp"

// The ends of a job's inputs and outputs in the process that has launched it.
namespace cleave::io {

inline constexpr std::string_view channel_scheme = "library://";

/// What messages call an input's channel. Unlike its address, that is the same in a resumed job.
inline std::string channel_name(const std::string& input) { return "<input " + input + ">"; }

/// Has an address for as long as it lasts, by which a job in this process finds it. It must outlast that job.
class Channel {
 public:
  explicit Channel(std::string_view scheme = channel_scheme);
  Channel(const Channel&) = delete;
  Channel& operator=(const Channel&) = delete;
  virtual ~Channel();

  [[nodiscard]] const std::string& target() const { return target_; }

 private:
  std::string target_;
};

/// One that a job can read.
class SourceChannel : public Channel {
 public:
  using Channel::Channel;
  virtual std::unique_ptr<Source> open_source(const SourceRequest& request, Wake wake) = 0;
};

/// One that a job can write.
class SinkChannel : public Channel {
 public:
  using Channel::Channel;
  virtual std::unique_ptr<Sink> open_sink(const SinkRequest& request, Wake wake) = 0;
};

/// Gathers rows into columns until the job asks for them, so that a lone row goes at once and many go together.
class InputChannel final : public SourceChannel {
 public:
  InputChannel(const std::string& input, std::vector<ir::Field> fields);

  /// Has `fill` write a row of so many bytes to a RowSlot. Waits for room, unless `unbounded`. False if the input has
  /// ended.
  template <class Fill>
  bool append(std::size_t bytes, bool unbounded, Fill fill) {
    std::unique_lock lock(mutex_);
    if (!unbounded) room_.wait(lock, [&] { return closed_ || unwanted_ || waiting_bytes_ < max_waiting_bytes; });
    if (closed_ || unwanted_) return !closed_;
    if (waiting_.empty() || is_full(waiting_.back())) start_batch();
    Waiting& last = waiting_.back();
    fill(RowSlot{last.batch, last.batch.rows, *last.texts});
    ++last.batch.rows;
    last.bytes += bytes;
    waiting_bytes_ += bytes;
    if (++rows_ == next_split_end_) end_split();
    if (awaited_) wake_source();
    return true;
  }

  /// Takes whole rows without waiting for room. Not to be mixed with the other `append`.
  void append(columns::Batch batch);

  /// Ends a split when the input has taken so many rows in all, and on the way there after each half of the rest. So a
  /// fault can strike at that very row, with a checkpoint some way before it.
  void end_split_at(std::uint64_t rows);

  /// Ends the input after the rows that it has taken.
  void close();
  [[nodiscard]] bool closed() const { return closed_; }
  /// A source that `open_source` gave is still there.
  [[nodiscard]] bool has_source();

  std::unique_ptr<Source> open_source(const SourceRequest& request, Wake wake) override;

 private:
  class Reader;
  struct Waiting {
    columns::Batch batch;  ///< With room for `capacity_` rows.
    std::shared_ptr<columns::Arena> texts;
    std::size_t bytes = 0;
    bool ends_split = false;
  };

  static constexpr std::size_t max_waiting_bytes = std::size_t{256} << 10;

  [[nodiscard]] bool is_full(const Waiting& some) const {
    return some.batch.rows == capacity_ || some.bytes >= columns::batch_bytes || some.ends_split;
  }
  void start_batch();
  void end_split();
  void plan_split_end();
  void wake_source();

  const std::string name_;
  const std::vector<ir::Field> fields_;
  const std::size_t capacity_;

  std::mutex mutex_;
  std::condition_variable room_;
  std::deque<Waiting> waiting_;
  std::size_t waiting_bytes_ = 0;
  std::uint64_t rows_ = 0;
  std::set<std::uint64_t> split_ends_;  ///< Those that were asked for, and lie ahead.
  std::uint64_t next_split_end_ = 0;
  std::atomic<bool> closed_ = false;
  bool unwanted_ = false;  ///< The job needs no more rows, so they are dropped.
  Wake wake_;
  bool awaited_ = false;  ///< The source has found no rows, and has not been woken since.
};

/// Holds an output's batches until they are taken. While it is full, the job is held back.
class OutputChannel final : public SinkChannel {
 public:
  /// `ready` is called, from the job's thread, when there are batches to take.
  OutputChannel(std::vector<ir::Field> fields, Wake ready);

  /// Never waits. From one thread at a time.
  std::vector<columns::Batch> take();
  /// The batches that were taken have reached their reader, so a resumed job need not give them again.
  void acknowledge();

  std::unique_ptr<Sink> open_sink(const SinkRequest& request, Wake wake) override;

 private:
  class Writer;

  const Wake ready_;
  Parser parser_;

  std::mutex mutex_;
  std::string waiting_;
  std::uint64_t unacknowledged_bytes_ = 0;
  std::function<void(Delivery)> passed_;  ///< That of the sink's Resumption, if it has one.
  Wake wake_;
};

/// The format of both.
const Format& channel_format();

}  // namespace cleave::io
