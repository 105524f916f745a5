#include "runtime/io/sink.hpp"

#include <unistd.h>

#include <condition_variable>
#include <mutex>
#include <set>

#include "planner/graph/error.hpp"
#include "runtime/io/npy.hpp"
#include "runtime/io/outlet.hpp"
#include "runtime/io/sockets.hpp"
#include "runtime/io/style.hpp"

namespace cleave::io {
namespace {

/// What stands around an output's rows. Nothing is written before the first row or the end, so that a run which fails
/// early writes nothing at all.
class Frame {
 public:
  Frame() = default;
  explicit Frame(const OutputStyle& style) : header_(style.header), array_(style.format == Format::JsonArray) {}

  std::string around(std::string rows) {
    const bool first = !std::exchange(started_, true);
    if (!array_) return first ? header_ + rows : std::move(rows);
    std::string elements;
    for (std::size_t at = 0; at < rows.size();) {
      const std::size_t end = std::min(rows.find('\n', at), rows.size());
      elements.append(first && at == 0 ? "[\n" : ",\n").append(rows, at, end - at);
      at = end + 1;
    }
    return elements;
  }

  [[nodiscard]] std::string ending() const {
    if (array_) return started_ ? "\n]\n" : "[]\n";
    return started_ ? "" : header_;
  }

 private:
  std::string header_;
  bool array_ = false;
  bool started_ = false;
};

/// Writes in a thread of its own.
class QueuedSink final : public Sink {
 public:
  QueuedSink(std::unique_ptr<Outlet> outlet, Frame frame, bool grows, Wake wake)
      : outlet_(std::move(outlet)),
        frame_(std::move(frame)),
        grows_(grows),
        wake_(std::move(wake)),
        thread_(start_thread([this] { work(); })) {}

  ~QueuedSink() override {
    std::unique_lock lock(mutex_);
    if (grows_) {
      if (!std::exchange(closed_, true)) abandoned_ = true;
      changed_.notify_all();
      changed_.wait_for(lock, last_chance, [this] { return drained_; });
    }
    stop_.raise();
    stopping_ = true;
    changed_.notify_one();
  }

  void write(std::string rows) override {
    const auto lock = lock_unless_failed();
    ensure(!closed_, "a closed sink gets no rows");
    if (queued_.empty()) {
      queued_ = std::move(rows);
    } else {
      queued_ += rows;
    }
    changed_.notify_one();
  }

  [[nodiscard]] bool full() override {
    const auto lock = lock_unless_failed();
    return queued_.size() >= full_bytes;
  }

  void close() override {
    const std::lock_guard lock(mutex_);
    closed_ = true;
    changed_.notify_one();
  }

  [[nodiscard]] bool drained() override {
    const auto lock = lock_unless_failed();
    return drained_;
  }

  void commit() override {
    ensure(drained(), "a sink is drained before it is committed");
    outlet_->commit();
  }

 private:
  static constexpr std::size_t full_bytes = std::size_t{2} << 20;
  static constexpr std::chrono::seconds last_chance{1};

  std::unique_lock<std::mutex> lock_unless_failed() {
    std::unique_lock lock(mutex_);
    if (failure_) std::rethrow_exception(failure_);
    return lock;
  }

  /// Waits for rows. Empty once there will be no more.
  std::string take() {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [this] { return stopping_ || closed_ || !queued_.empty(); });
    if (stopping_) throw Stopped();
    std::string rows = std::exchange(queued_, {});
    lock.unlock();
    if (rows.size() >= full_bytes && wake_) wake_();
    return rows;
  }

  void work() {
    std::exception_ptr failure;
    try {
      for (std::string rows = take(); !rows.empty(); rows = take())
        outlet_->write(frame_.around(std::move(rows)), stop_);
      if (!abandoned_) outlet_->write(frame_.ending(), stop_);
      outlet_->finish(stop_);
    } catch (const Stopped&) {
      return;
    } catch (...) {
      failure = std::current_exception();
    }
    std::unique_lock lock(mutex_);
    drained_ = true;
    failure_ = failure;
    changed_.notify_all();
    lock.unlock();
    if (wake_) wake_();
  }

  const std::unique_ptr<Outlet> outlet_;
  Frame frame_;
  const bool grows_;
  const Wake wake_;
  const Event stop_;

  std::mutex mutex_;
  std::condition_variable changed_;
  std::string queued_;
  bool closed_ = false;
  bool abandoned_ = false;  ///< The output must not look whole. Settled once `closed_` is set.
  bool drained_ = false;
  bool stopping_ = false;
  std::exception_ptr failure_;

  std::jthread thread_;  ///< Last, so that it is joined before the rest is destroyed.
};

}  // namespace

std::vector<std::unique_ptr<Sink>> open_sinks(const std::vector<SinkRequest>& requests, const Wake& wake) {
  // Every address is checked before any is opened.
  std::vector<OutputStyle> styles;
  styles.reserve(requests.size());
  std::set<std::filesystem::path> files;
  for (const SinkRequest& request : requests) {
    const Address address(request.address);
    styles.emplace_back(address, request.fields);
    if (request.grows && styles.back().format == Format::Npy) {
      address.refuse("a live job cannot write npy, whose header counts the rows; use csv or jsonl");
    }
    std::error_code ignored;
    auto file = replaced_file(address.place());
    if (!inherited_descriptor(address.place(), STDOUT_FILENO) && std::filesystem::is_fifo(address.place(), ignored)) {
      file = std::filesystem::weakly_canonical(address.place(), ignored);
    }
    if (file && !files.insert(*file).second) {
      address.refuse(address.medium() == Medium::Path ? "two outputs go to this file; give each its own"
                                                      : "two outputs go to this socket; give each its own");
    }
  }
  std::vector<std::unique_ptr<Sink>> sinks(requests.size());
  std::map<int, std::shared_ptr<const Event>> turns;
  // Sockets come first, so that a port in use empties no growing file.
  for (const Medium medium : {Medium::Tcp, Medium::Zmq, Medium::Path}) {
    for (std::size_t index = 0; index < requests.size(); ++index) {
      const Address address(requests[index].address);
      if (address.medium() != medium) continue;
      const bool grows = requests[index].grows;
      std::unique_ptr<Outlet> outlet;
      switch (medium) {
        case Medium::Tcp: outlet = write_tcp(address, styles[index]); break;
        case Medium::Zmq: outlet = write_zmq(address); break;
        case Medium::Path: outlet = open_outlet(address.place(), grows); break;
      }
      if (const auto inherited = inherited_descriptor(address.place(), STDOUT_FILENO)) {
        const auto done = std::make_shared<const Event>();
        outlet = take_turns(std::move(outlet), std::exchange(turns[*inherited], done), done);
      }
      if (styles[index].format == Format::Npy) {
        outlet = put_heading(std::move(outlet), [type = requests[index].fields.front().type](std::uint64_t bytes) {
          return npy_header(type, bytes / type.bytes());
        });
      }
      Frame frame = medium == Medium::Path ? Frame(styles[index]) : Frame();
      sinks[index] = std::make_unique<QueuedSink>(std::move(outlet), std::move(frame), grows, wake);
    }
  }
  return sinks;
}

std::unique_ptr<Sink> open_plain_sink(const std::string& path, Wake wake, bool grows) {
  return std::make_unique<QueuedSink>(open_outlet(path, grows), Frame(), grows, std::move(wake));
}

}  // namespace cleave::io
