#include <algorithm>
#include <cstdint>
#include <limits>
#include <optional>
#include <utility>

#include "runtime/columns/selection.hpp"
#include "runtime/columns/times.hpp"
#include "runtime/operators/intervals/interval_side.hpp"
#include "runtime/operators/spilling/spilling.hpp"
#include "runtime/operators/unsettled_rows.hpp"

namespace cleave::operators {
namespace {

/// It takes all of its right input first, unless that is live. Then a left row waits until it has a match, or until the
/// right side's watermark shows that none will come.
class IntervalWithout final : public Operator {
 public:
  IntervalWithout(const plan::IntervalWithout& action, const Context& context)
      : stage_(context.stage),
        match_(action.match),
        within_(action.within),
        streams_(stage_.inputs[1].released_by.has_value()),
        right_(match_, context, 1),
        waiting_(stage_, match_.keys),
        pace_(pace_for(match_)) {}

  [[nodiscard]] bool wants(std::size_t port) const override { return port == 1 || streams_ || bound_ == Limits::max(); }

  [[nodiscard]] bool can_wait(std::size_t port) const override { return streams_ && pace_.can_wait(port); }

  [[nodiscard]] const UnsettledRows* unsettled() const override { return streams_ ? &waiting_ : nullptr; }

  void accept(std::size_t port, columns::Batch batch, Emitter& out) override {
    pace_.take_rows(port, batch.rows);
    may_have_matched_ = true;
    if (port == 1) {
      right_.add(std::move(batch));
      return forget();
    }
    if (bound_ == Limits::max()) return emit_settled(std::move(batch), out);
    waiting_.add(std::move(batch));
  }

  void watermark(std::size_t port, std::size_t column, std::int64_t time, Emitter& /*out*/) override {
    if (!streams_ || !is_matched_time(stage_.inputs[port], match_, column)) return;
    pace_.advance(port, time);
    if (port == 1) {
      // Only the end settles a row that has the last time of all.
      bound_ = std::max(bound_, std::min(right_.earliest_partner(time), Limits::max() - 1));
      may_have_matched_ = true;
    }
    forget();
  }

  [[nodiscard]] std::optional<std::int64_t> awaited(std::size_t port, std::size_t column) override {
    if (port == 0 || !streams_ || !is_matched_time(stage_.inputs[1], match_, column) || waiting_.empty()) return {};
    return watermark_past(right_.latest_for_partner(waiting_.least(match_.keys)));
  }

  void finish(std::size_t port, Emitter& /*out*/) override {
    pace_.finish(port);
    if (port == 1) bound_ = Limits::max();
  }

  bool rewind() override { return stage_.kept_port.has_value(); }

  [[nodiscard]] bool busy() const override {
    return !waiting_.empty() && (may_have_matched_ || waiting_.has_settled(bound_));
  }

  void resume(Emitter& out) override {
    if (waiting_.has_settled(bound_)) return emit_settled(waiting_.take_settled(bound_), out);
    // The first row tells cheaply whether the others are worth a look.
    may_have_matched_ = decide(columns::slice(waiting_.front(), 0, 1), bound_).rows != 0;
    if (!may_have_matched_) return;
    const Decided decided = decide(waiting_.front(), bound_);
    emit(waiting_.take_front(decided.rows), decided.kept, out);
  }

  [[nodiscard]] std::optional<std::size_t> key_count() const override { return right_.stored_rows() + waiting_.rows(); }

  void save(state::Saver& out) override {
    right_.save(out);
    waiting_.save(out);
  }

  [[nodiscard]] std::uint32_t state_version() const override { return 1; }

  void restore(std::size_t /*port*/, std::uint8_t /*kind*/, columns::Batch batch) override { right_.restore(batch); }

 private:
  using Limits = std::numeric_limits<std::int64_t>;

  /// The leading rows of a batch that are settled or have a match.
  struct Decided {
    std::uint32_t rows = 0;
    columns::RowList kept{};
  };

  Decided decide(const columns::Batch& batch, std::int64_t bound) {
    const columns::Column& times = batch.columns[match_.keys];
    right_.search_for(batch);
    Decided decided;
    for (std::uint32_t& row = decided.rows; row < batch.rows; ++row) {
      bool has_match = false;
      right_.each_match(row, [&](IntervalSide::Run /*run*/) { has_match = true; });
      if (!has_match && bound != Limits::max() && !times.is_null(row) && columns::time_at(times, row) >= bound) break;
      if (has_match == within_) decided.kept.push_back(row);
    }
    return decided;
  }

  void emit_settled(columns::Batch batch, Emitter& out) {
    const Decided decided = decide(batch, Limits::max());
    emit(std::move(batch), decided.kept, out);
  }

  void emit(columns::Batch batch, columns::Rows kept, Emitter& out) {
    drop_unused_positions(batch, stage_);
    out.emit(columns::keep_rows(without_time(std::move(batch), match_.keys), kept));
  }

  void forget() {
    if (streams_) right_.forget_for(std::min(pace_.watermark(0), waiting_.least(match_.keys)));
  }

  const plan::Stage& stage_;
  plan::IntervalMatch match_;
  bool within_;
  bool streams_;
  IntervalSide right_;
  UnsettledRows waiting_;
  SidePace pace_;
  std::int64_t bound_ = Limits::min();  ///< It settles left rows, and is the greatest number once the right has ended.
  bool may_have_matched_ = false;       ///< The first waiting row has not been looked at since the last change.
};

}  // namespace

template <>
std::unique_ptr<Operator> make_operator(const plan::IntervalWithout& action, const Context& context) {
  return spilling<IntervalWithout>(action, context, action.match.keys);
}

}  // namespace cleave::operators
