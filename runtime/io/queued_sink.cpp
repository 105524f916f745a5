#include "runtime/io/queued_sink.hpp"

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <deque>
#include <mutex>

#include "planner/ir/error.hpp"

namespace cleave::io {
namespace {

/// For each of the sinks that are opened together, whether its reader has left.
using Departures = std::vector<std::atomic<bool>>;

class QueuedSink final : public Sink {
 public:
  QueuedSink(std::unique_ptr<Outlet> outlet, Frame frame, const SinkRequest& request, Wake wake,
             std::shared_ptr<const Departures> departures)
      : outlet_(std::move(outlet)),
        departures_(std::move(departures)),
        frame_(std::move(frame)),
        grows_(request.grows),
        passed_(request.resumption ? request.resumption->passed : nullptr),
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
    if (rows.empty()) return;
    queued_bytes_ += rows.size();
    if (queued_.empty() || rows.size() >= uncopied_bytes) {
      queued_.push_back(std::move(rows));
    } else {
      queued_.back() += rows;
    }
    changed_.notify_one();
  }

  [[nodiscard]] bool full() override {
    const auto lock = lock_unless_failed();
    return queued_bytes_ >= full_bytes;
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

  Draft* share_draft(const Sharing& sharing) override {
    Draft* const draft = outlet_->share_draft(sharing);
    shared_ = draft != nullptr;
    return draft;
  }

  [[nodiscard]] bool all_readers_left() const override {
    return std::ranges::all_of(*departures_, [](const std::atomic<bool>& left) { return left.load(); });
  }

 private:
  static constexpr std::size_t full_bytes = std::size_t{2} << 20;
  /// So many are worth a system call of their own.
  static constexpr std::size_t uncopied_bytes = std::size_t{64} << 10;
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
    if (queued_.empty()) return {};
    std::string rows = std::move(queued_.front());
    queued_.pop_front();
    const bool was_full = queued_bytes_ >= full_bytes;
    queued_bytes_ -= rows.size();
    const bool made_room = was_full && queued_bytes_ < full_bytes;
    lock.unlock();
    if (made_room && wake_) wake_();
    return rows;
  }

  void work() {
    std::exception_ptr failure;
    try {
      bool wrote = false;
      for (std::string rows = take(); !rows.empty(); rows = take()) {
        const std::size_t bytes = rows.size();
        outlet_->write(frame_.around(std::move(rows)), stop_);
        wrote = true;
        if (!passed_) continue;
        outlet_->flush(stop_);
        passed_({.bytes = bytes, .unsealed = outlet_->unsealed()});
      }
      if (!abandoned_ && !shared_) outlet_->write(frame_.ending(), stop_);
      if (!abandoned_ || wrote) outlet_->finish(stop_);
      if (passed_ && !abandoned_) passed_({.ended = true});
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
  const std::shared_ptr<const Departures> departures_;
  Frame frame_;
  const bool grows_;
  const std::function<void(Delivery)> passed_;
  const Wake wake_;
  const Event stop_;

  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<std::string> queued_;
  std::size_t queued_bytes_ = 0;
  bool closed_ = false;
  bool abandoned_ = false;  ///< The output must not look whole. Settled once `closed_` is set.
  bool shared_ = false;     ///< The shards write it. Settled likewise.
  bool drained_ = false;
  bool stopping_ = false;
  std::exception_ptr failure_;

  std::jthread thread_;  ///< Last, so that it is joined before the rest is destroyed.
};

}  // namespace

std::unique_ptr<Sink> make_queued_sink(const SinkGroup& group, std::size_t index, std::unique_ptr<Outlet> outlet,
                                       Frame frame) {
  const SinkRequest& request = group.requests[index];
  if (request.resumption) frame.go_on_from(request.resumption->delivered);
  return std::make_unique<QueuedSink>(std::move(outlet), std::move(frame), request, group.wake, group.departures);
}

}  // namespace cleave::io
