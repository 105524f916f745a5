#include "runtime/operators/running_window.hpp"

#include <algorithm>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "runtime/aggregates/pane_table.hpp"
#include "runtime/aggregates/running_totals.hpp"
#include "runtime/aggregates/window_grid.hpp"
#include "runtime/columns/position.hpp"
#include "runtime/operators/spilling/spilling.hpp"
#include "runtime/state/radix_sort.hpp"

namespace cleave::operators {
namespace {

/// The keys, the start and the results, as the stage emits them.
columns::Fields without_end(const Context& context) {
  return std::span(context.stage.fields).first(context.stage.fields.size() - 1);
}

/// Rows go into panes. Closed panes are sorted, and each is added to its key's totals and gives a row.
class RunningWindow final : public Operator {
 public:
  RunningWindow(const plan::Window& action, const Context& context)
      : every_(action.every),
        grid_(action.every, action.every),
        first_pane_(aggregates::first_time - aggregates::first_time % action.since),
        time_column_(action.group.keys - 1),
        releasing_column_(context.stage.inputs[0].released_by.value_or(time_column_)),
        batch_rows_(columns::rows_per_batch(context.stage.fields)),
        positioned_(context.stage.positioned),
        form_(action.group.phase == plan::Phase::Final ? aggregates::Form::Accumulators : aggregates::Form::Rows),
        pane_names_(aggregates::saved_names(action.group, without_end(context).first(action.group.keys),
                                            without_end(context).subspan(action.group.keys))),
        panes_({action.group.keys, action.group.aggregates, plan::Phase::Partial}, context.keys(0, time_column_),
               batch_rows_, true),
        totals_(action.group, action.since, without_end(context), context.recoverable) {}

  void accept(std::size_t /*port*/, columns::Batch batch, Emitter& /*out*/) override { add(std::move(batch), form_); }

  void watermark(std::size_t /*port*/, std::size_t column, std::int64_t time, Emitter& out) override {
    if (column != releasing_column_) return;
    open_pane_ = grid_.first_open(time);
    settle(out);
  }

  [[nodiscard]] std::optional<std::int64_t> awaited(std::size_t /*port*/, std::size_t column) override {
    if (column != releasing_column_ || !panes_.has_below(aggregates::last_time)) return {};
    return watermark_past(panes_.first(), every_);
  }

  void finish(std::size_t /*port*/, Emitter& /*out*/) override { open_pane_ = aggregates::last_time; }

  [[nodiscard]] bool busy() const override { return released_ < order_.size() || panes_.has_below(open_pane_); }

  void resume(Emitter& out) override {
    if (released_ == order_.size()) sort_closed_panes();
    const columns::Rows rows = next_rows(released_);
    const columns::Batch panes = columns::gather(closed_, rows);
    std::vector<columns::Batch> spans;
    for (std::size_t done = 0; done < panes.rows; done += spans.back().rows) {
      spans.push_back(totals_.add(columns::slice(panes, done, panes.rows - done)));
    }
    columns::Batch batch = columns::concatenate(spans);
    const columns::Column& ends =
        batch.columns.emplace_back(columns::Column::make({columns::Scalar::Time}, batch.rows));
    std::ranges::transform(std::span(panes.columns[time_column_].as<const std::int64_t>(), batch.rows),
                           ends.as<std::int64_t>(), [this](std::int64_t start) { return start + every_; });
    if (positioned_) batch.position = positions_of(rows);
    released_ += rows.size();
    out.emit(std::move(batch));
    if (released_ == order_.size()) {
      closed_ = {};
    } else if (positioned_) {
      out.advance(std::string(sort_keys_[order_[released_]]));
    }
    settle(out);
  }

  [[nodiscard]] bool can_save() const override { return true; }

  [[nodiscard]] std::optional<std::size_t> key_count() const override { return panes_.groups() + totals_.size(); }

  void save(state::Saver& out) override {
    panes_.save(out.state_segments(0),
                [&](columns::Batch batch) { out.keyed_state({0, saved_open, pane_names_}, std::move(batch)); });
    for (std::size_t first = released_; first < order_.size(); first += batch_rows_) {
      out.keyed_state({0, saved_closed, pane_names_}, columns::gather(closed_, next_rows(first)));
    }
    totals_.save(out);
  }

  [[nodiscard]] std::uint32_t state_version() const override { return 1; }

  void restore(std::size_t /*port*/, std::uint8_t kind, columns::Batch batch) override {
    if (kind >= aggregates::RunningTotals::first_saved_kind) return totals_.restore(kind, batch);
    add(std::move(batch), aggregates::Form::Accumulators);
  }

 private:
  static constexpr std::uint8_t saved_open = 0;
  static constexpr std::uint8_t saved_closed = 1;

  void add(columns::Batch batch, aggregates::Form form) {
    std::vector<std::int64_t> starts;
    starts.reserve(batch.rows);
    const columns::RowList kept = grid_.locate(
        batch.columns[time_column_], batch.rows,
        [&](const aggregates::WindowGrid::Pane& pane) { starts.push_back(pane.start); }, first_pane_);
    if (!kept.empty()) panes_.add(columns::keep_rows(std::move(batch), kept), starts, form);
  }

  void sort_closed_panes() {
    closed_ = columns::concatenate(panes_.take_below(open_pane_));
    columns::Batch keys{closed_.rows, {closed_.columns[time_column_]}};
    for (std::size_t key = 0; key < time_column_; ++key) keys.columns.push_back(closed_.columns[key]);
    sort_keys_ = state::encode_sort_keys(keys, std::vector<std::uint8_t>(keys.columns.size()), nullptr);
    order_ = state::radix_sort(sort_keys_, closed_.rows);
    released_ = 0;
  }

  [[nodiscard]] columns::Rows next_rows(std::size_t first) const {
    return columns::Rows(order_).subspan(first, std::min(batch_rows_, order_.size() - first));
  }

  [[nodiscard]] columns::Column positions_of(columns::Rows rows) const {
    columns::Column positions = columns::Column::make({columns::Scalar::Str}, rows.size());
    positions.payload = sort_keys_.owner();
    std::ranges::transform(rows, positions.as<columns::Text>(),
                           [this](std::uint32_t row) { return columns::Text(sort_keys_[row]); });
    return positions;
  }

  void settle(Emitter& out) {
    if (busy()) return;
    totals_.forget_before(open_pane_);
    if (positioned_ && open_pane_ != aggregates::last_time) out.advance(columns::position_bytes(open_pane_));
  }

  std::int64_t every_;
  aggregates::WindowGrid grid_;
  std::int64_t first_pane_;  ///< The lowest time at which a span starts.
  std::size_t time_column_;
  std::size_t releasing_column_;  ///< The time, or a key that is the same column.
  std::size_t batch_rows_;
  bool positioned_;
  aggregates::Form form_;  ///< Of its input.
  std::vector<std::string> pane_names_;

  aggregates::PaneTable panes_;
  std::int64_t open_pane_ = aggregates::first_time;  ///< The lowest start that can still get a row.
  columns::Batch closed_;                            ///< Panes that were taken out together.
  columns::EncodedRows sort_keys_;                   ///< Their starts and keys, which are their positions.
  columns::RowList order_;
  std::size_t released_ = 0;  ///< Of `order_`.
  aggregates::RunningTotals totals_;
};

}  // namespace

std::unique_ptr<Operator> make_running_window(const plan::Window& action, const Context& context) {
  return spilling<RunningWindow>(action, context, action.group.keys - 1);
}

}  // namespace cleave::operators
