#include "runtime/io/live/clocked_source.hpp"

#include <algorithm>
#include <optional>
#include <utility>

#include "runtime/io/live/alarm.hpp"

namespace cleave::io {
namespace {

class ClockedSource final : public Source {
 public:
  ClockedSource(std::unique_ptr<Source> source, const SourceRequest& request, Wake wake)
      : source_(std::move(source)), alarm_(std::move(wake)) {
    const TimeOptions options(request.address);
    if (options.clock) lead_ = options.clock->count();
    if (options.stamp)
      stamp_ = std::ranges::find(request.fields, *options.stamp, &ir::Field::name) - request.fields.begin();
  }

  std::optional<Split> next() override {
    // The clock is read first, so that rows which arrive meanwhile are not overtaken by it.
    const Reading now = read_clocks();
    // Rows that are still to be fetched would be late.
    if (lead_ && source_->is_behind()) last_rows_ = now.moment;
    std::optional<Split> split = source_->next();
    if (split && split->has_rows()) {
      split->arrival.time = wall_time();
      split->arrival.stamp = stamp_;
      split->arrival.lead = lead_;
      last_rows_ = now.moment;
    }
    if (!last_rows_) last_rows_ = now.moment;
    if (split || stopped_ || source_->ended()) return split;
    if (const Moment moment = next_step(now); moment > now.moment) {
      alarm_.ring_by(moment);
      return {};
    }
    last_step_ = now.moment;
    // A journal keeps only the last of a run of marks, so that must be the highest even if the clock is put back.
    given_ = std::max(given_, now.newest);
    split.emplace().arrival = {.tidings = Tidings::Clock, .time = given_, .stamp = stamp_, .lead = lead_};
    return split;
  }

  [[nodiscard]] bool ended() const override { return source_->ended(); }
  [[nodiscard]] bool skips_bad_rows() const override { return source_->skips_bad_rows(); }
  [[nodiscard]] bool skips_late_rows() const override { return source_->skips_late_rows(); }
  [[nodiscard]] Backlogs backlogs() const override { return source_->backlogs(); }

  void stop() override {
    stopped_ = true;
    source_->stop();
  }

  bool expects_rows() override { return source_->expects_rows(); }
  void set_pace(const Pace& pace) override { source_->set_pace(pace); }

  void set_due(std::optional<std::int64_t> time) override {
    source_->set_due(time);
    due_ = time;
    if (due_ && last_rows_) alarm_.ring_by(next_step(read_clocks()));
  }

 private:
  struct Reading {
    Moment moment;
    std::int64_t newest;  ///< What the input's newest time would move on to.
  };

  static std::int64_t wall_time() {
    return std::chrono::floor<std::chrono::microseconds>(std::chrono::system_clock::now().time_since_epoch()).count();
  }

  [[nodiscard]] Reading read_clocks() const {
    return {std::chrono::steady_clock::now(), wall_time() - lead_.value_or(0)};
  }

  [[nodiscard]] Moment next_step(const Reading& now) const {
    // Timers that are very close together fire in one step.
    constexpr std::chrono::milliseconds least_step(1);
    constexpr std::chrono::milliseconds least_quiet(20);
    const Moment last_rows = last_rows_.value();
    const Moment usual = std::max(last_rows, last_step_) + usual_clock_step;
    if (!due_ || *due_ <= given_ || *due_ > now.newest + usual_clock_step.count()) return usual;
    constexpr std::int64_t long_ago = std::chrono::microseconds(std::chrono::hours(1)).count();
    Moment due = now.moment + std::chrono::microseconds(std::max(*due_, now.newest - long_ago) - now.newest);
    if (lead_) {
      // Rows that are behind the clock are still coming, and a short gap between them must not make the others late.
      if (due < last_rows) return usual;
      due = std::max(due, last_rows + least_quiet);
    }
    return std::min(usual, std::max(due, last_step_ + least_step));
  }

  const std::unique_ptr<Source> source_;
  std::optional<std::int64_t> lead_;  ///< That of `clock=`.
  std::optional<std::size_t> stamp_;
  std::optional<std::int64_t> due_;
  std::int64_t given_ = INT64_MIN;   ///< The time of the last mark.
  std::optional<Moment> last_rows_;  ///< Or else when it was first asked for some.
  Moment last_step_;
  bool stopped_ = false;
  Alarm alarm_;
};

}  // namespace

std::unique_ptr<Source> make_clocked_source(std::unique_ptr<Source> source, const SourceRequest& request, Wake wake) {
  return std::make_unique<ClockedSource>(std::move(source), request, std::move(wake));
}

}  // namespace cleave::io
