#include "runtime/io/queued_source.hpp"

#include <thread>
#include <utility>

namespace cleave::io {
namespace {

class QueuedSource final : public Source {
 public:
  QueuedSource(const SourceRequest& request, Producer producer, Wake wake)
      : live_(request.address.live()),
        skips_bad_rows_(request.address.option("bad") == "skip"),
        skips_late_rows_(request.address.option("late") == "skip"),
        queue_(live_ && !request.rows, std::move(wake)),
        thread_(start_thread([this, producer = std::move(producer)]() mutable { work(std::move(producer)); })) {}

  ~QueuedSource() override { queue_.abandon(); }

  std::optional<Split> next() override { return queue_.pop(); }
  [[nodiscard]] bool ended() const override { return queue_.exhausted(); }
  [[nodiscard]] bool skips_bad_rows() const override { return skips_bad_rows_; }
  [[nodiscard]] bool skips_late_rows() const override { return skips_late_rows_; }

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
  SplitQueue queue_;
  std::jthread thread_;  ///< Last, so that it is joined before the rest is destroyed.
};

}  // namespace

std::unique_ptr<Source> make_queued_source(const SourceRequest& request, Producer producer, Wake wake) {
  return std::make_unique<QueuedSource>(request, std::move(producer), std::move(wake));
}

}  // namespace cleave::io
