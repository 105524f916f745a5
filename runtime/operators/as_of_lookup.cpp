#include <algorithm>
#include <array>
#include <cstdint>
#include <limits>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "runtime/columns/position.hpp"
#include "runtime/columns/value_text.hpp"
#include "runtime/operators/matching.hpp"
#include "runtime/operators/spilling/spilling.hpp"
#include "runtime/operators/unsettled_rows.hpp"
#include "runtime/state/as_of_search.hpp"
#include "runtime/state/radix_sort.hpp"

namespace cleave::operators {
namespace {

/// Takes all of its right input first, unless that is live. Then left rows wait for its watermark, and right rows go
/// once a newer one of their key is below every time that can still be asked for.
class AsOfLookup final : public Operator {
 public:
  AsOfLookup(const plan::AsOfLookup& action, const Context& context)
      : action_(action),
        stage_(context.stage),
        inputs_(context.inputs),
        right_(inputs_[1], {.keys = action.keys, .time = action.keys, .first_kept = action.keys + 1}) {
    if (stage_.inputs[1].released_by) waiting_.emplace(stage_, action.keys);
  }

  [[nodiscard]] bool wants(std::size_t port) const override { return port == 1 || waiting_ || bounds_[1] == end; }

  void accept(std::size_t port, columns::Batch batch, Emitter& out) override {
    if (port == 1) {
      right_.add(batch);
      note_right_rows(batch);
      forget();
    } else if (waiting_) {
      waiting_->add(std::move(batch));
    } else {
      answer(std::move(batch), out);
    }
  }

  void watermark(std::size_t port, std::size_t column, std::int64_t time, Emitter& out) override {
    if (stage_.inputs[port].released_by == column) advance(port, time, out);
  }

  [[nodiscard]] std::optional<std::int64_t> awaited(std::size_t port, std::size_t column) override {
    if (port == 0 || stage_.inputs[1].released_by != column || !waiting_) return {};
    return watermark_past(waiting_->least(action_.keys));
  }

  void finish(std::size_t port, Emitter& out) override { advance(port, end, out); }

  [[nodiscard]] bool busy() const override { return waiting_ && waiting_->has_settled(bounds_[1]); }

  void resume(Emitter& out) override { answer(waiting_->take_settled(bounds_[1]), out); }

  [[nodiscard]] const UnsettledRows* unsettled() const override { return waiting_ ? &*waiting_ : nullptr; }

  bool rewind() override {
    if (stage_.kept_port) return true;
    right_.clear();
    search_ = {};
    bounds_[1] = start;
    return true;
  }

  [[nodiscard]] bool can_save() const override { return true; }

  [[nodiscard]] std::optional<std::size_t> key_count() const override {
    return right_.size() + (waiting_ ? waiting_->rows() : 0);
  }

  void save(state::Saver& out) override {
    right_.save(out, 1);
    if (waiting_) waiting_->save(out);
  }

  [[nodiscard]] std::uint32_t state_version() const override { return 1; }

  void restore(std::size_t /*port*/, std::uint8_t /*kind*/, columns::Batch batch) override {
    right_.restore(batch);
    note_right_rows(batch);
  }

 private:
  static constexpr std::int64_t start = std::numeric_limits<std::int64_t>::min();
  static constexpr std::int64_t end = std::numeric_limits<std::int64_t>::max();

  struct Tie {
    std::int64_t time = 0;
    RowFault fault;
  };

  void advance(std::size_t port, std::int64_t bound, Emitter& out) {
    bounds_[port] = bound;
    if (tie_ && (tie_->time < bounds_[1] || bounds_[1] == end)) out.fail(tie_->fault);
  }

  void forget() {
    if (!waiting_ || !right_.has_doubled()) return;
    right_.drop_below(std::min({bounds_[0], bounds_[1], waiting_->least(action_.keys)}), true);
    search_.note_change();
  }

  [[nodiscard]] std::span<const std::int64_t> times_of(const columns::Batch& batch) const {
    return {batch.columns[action_.keys].as<const std::int64_t>(), batch.rows};
  }

  /// They have just been stored.
  void note_right_rows(const columns::Batch& batch) {
    const std::span<const std::int64_t> times = times_of(batch);
    search_.note_added(batch.columns[action_.keys], batch.rows);
    if (!action_.ties_fail) return;
    const columns::Rows slots = right_.find(batch);
    for (std::size_t row = 0; row < batch.rows; ++row) {
      if (slots[row] == state::absent || batch.columns[action_.keys].is_null(row)) continue;
      if ((!tie_ || times[row] <= tie_->time) && right_[slots[row]].repeats(times[row]))
        note_tie(slots[row], times[row]);
    }
  }

  void note_tie(std::uint32_t slot, std::int64_t time) {
    const columns::Column times = columns::Column::make({inputs_[1][action_.keys].type.scalar}, 1);
    *times.as<std::int64_t>() = time;
    columns::Batch tied = right_.keys({&slot, 1});
    tied.columns.insert(tied.columns.begin(), times);
    std::string rank(state::encode_sort_keys(tied, std::vector<std::uint8_t>(tied.columns.size()), nullptr)[0]);
    if (tie_ && tie_->fault.rank <= rank) return;
    std::ranges::rotate(tied.columns, tied.columns.begin() + 1);
    tie_ = {
        time,
        {.fault = ir::Fault::TiedMatch, .span = stage_.span, .detail = describe(1, tied, 0), .rank = std::move(rank)}};
  }

  /// The key and time of a row.
  [[nodiscard]] std::string describe(std::size_t port, const columns::Batch& batch, std::size_t row) const {
    return columns::describe_row(std::span(inputs_[port]).first(action_.keys + 1), batch, row);
  }

  void answer(columns::Batch batch, Emitter& out) {
    columns::RowList partners = search_.find(right_, right_.find(batch), times_of(batch).data());
    if (const std::uint8_t* const nulls = batch.columns[action_.keys].nulls()) {
      for (std::size_t row = 0; row < batch.rows; ++row)
        partners[row] = nulls[row] != 0 ? state::absent : partners[row];
    }
    const auto matching = static_cast<std::size_t>(std::ranges::find(partners, state::absent) - partners.begin());
    if (matching == batch.rows || action_.unmatched == ir::Unmatched::Flag)
      return emit(std::move(batch), partners, out);
    if (action_.unmatched == ir::Unmatched::Drop) {
      drop_unused_positions(batch, stage_);
      const columns::RowList kept = state::found_rows(partners);
      return emit(columns::gather(batch, kept), columns::pick(partners, kept), out);
    }
    emit(columns::slice(batch, 0, matching), columns::Rows(partners).first(matching), out);
    out.fail({ir::Fault::NoMatch, stage_.span, describe(0, batch, matching), columns::position_bytes(batch, matching),
              columns::describe_row(inputs_[0], batch, matching)});
  }

  void emit(columns::Batch batch, columns::Rows partners, Emitter& out) const {
    batch.columns.erase(batch.columns.begin() + static_cast<std::ptrdiff_t>(action_.keys));
    right_.rows().gather(partners, batch.columns);
    if (action_.unmatched == ir::Unmatched::Flag) append_matched(batch, partners);
    out.emit(std::move(batch));
  }

  plan::AsOfLookup action_;
  const plan::Stage& stage_;
  std::vector<std::vector<ir::Field>> inputs_;
  state::Timelines right_;
  state::AsOfSearch search_;
  std::optional<UnsettledRows> waiting_;              ///< Only if the right side is live.
  std::array<std::int64_t, 2> bounds_{start, start};  ///< No later row of each port has a time below this.
  std::optional<Tie> tie_;                            ///< The least so far. It is reported once no lesser one can come.
};

}  // namespace

template <>
std::unique_ptr<Operator> make_operator(const plan::AsOfLookup& action, const Context& context) {
  return spilling<AsOfLookup>(action, context, action.keys);
}

}  // namespace cleave::operators
