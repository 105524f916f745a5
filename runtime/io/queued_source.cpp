#include "runtime/io/queued_source.hpp"

#include <chrono>
#include <optional>
#include <thread>
#include <utility>

#include "runtime/io/live/recent_flow.hpp"

namespace cleave::io {
namespace {

class QueuedSource final : public Source {
 public:
  QueuedSource(const SourceRequest& request, Producer producer, Wake wake, std::function<Backlogs()> backlogs)
      : live_(request.address.live()),
        skips_bad_rows_(request.address.option("bad") == "skip"),
        skips_late_rows_(request.address.option("late") == "skip"),
        wake_(wake),
        backlogs_(std::move(backlogs)),
        queue_(live_ && !request.rows, std::move(wake)),
        thread_(start_thread([this, producer = std::move(producer)]() mutable { work(std::move(producer)); })) {}

  ~QueuedSource() override { queue_.abandon(); }

  std::optional<Split> next() override {
    std::optional<Split> split = queue_.pop();
    if (split && live_) flow_.note(split->bytes.size(), std::chrono::steady_clock::now());
    return split;
  }

  bool expects_rows() override {
    const std::optional<Moment> until = flow_.await(std::chrono::steady_clock::now());
    if (until) (alarm_ ? *alarm_ : alarm_.emplace(wake_)).ring_by(*until);
    return until.has_value();
  }

  [[nodiscard]] bool ended() const override { return queue_.exhausted(); }
  [[nodiscard]] bool skips_bad_rows() const override { return skips_bad_rows_; }
  [[nodiscard]] bool skips_late_rows() const override { return skips_late_rows_; }

  [[nodiscard]] bool is_behind() const override { return queue_.is_behind(); }
  [[nodiscard]] Backlogs backlogs() const override { return backlogs_ ? backlogs_() : Backlogs(); }
  void set_pace(const Pace& pace) override { queue_.set_pace(pace); }

  void stop() override {
    if (live_) queue_.end().raise();
  }

 private:
  void work(Producer producer) {
    try {
      // Its sockets close as soon as it returns.
      std::exchange(producer, {})(queue_);
      queue_.finish({});
    } catch (const Stopped&) {
      return;
    } catch (const Ended&) {
      queue_.finish({});
    } catch (...) {
      queue_.finish(std::current_exception());
    }
  }

  const bool live_;
  const bool skips_bad_rows_;
  const bool skips_late_rows_;
  const Wake wake_;
  const std::function<Backlogs()> backlogs_;
  RecentFlow flow_;
  std::optional<Alarm> alarm_;  ///< Few sources ever need its thread.
  SplitQueue queue_;
  std::jthread thread_;  ///< Last, so that it is joined before the rest is destroyed.
};

}  // namespace

std::unique_ptr<Source> make_queued_source(const SourceRequest& request, Producer producer, Wake wake,
                                           std::function<Backlogs()> backlogs) {
  return std::make_unique<QueuedSource>(request, std::move(producer), std::move(wake), std::move(backlogs));
}

}  // namespace cleave::io
