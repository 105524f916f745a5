#include <algorithm>

#include "runtime/aggregates/combiner.hpp"
#include "runtime/aggregates/pane_table.hpp"
#include "runtime/aggregates/sliding_values.hpp"
#include "runtime/aggregates/window_blocks.hpp"
#include "runtime/aggregates/window_grid.hpp"
#include "runtime/aggregates/window_tree.hpp"
#include "runtime/columns/position.hpp"
#include "runtime/operators/combiner_room.hpp"
#include "runtime/operators/operator.hpp"
#include "runtime/operators/running_window.hpp"
#include "runtime/operators/spilling/spilling.hpp"
#include "runtime/state/sorted_run.hpp"

namespace cleave::operators {
namespace {

using aggregates::first_time;
using aggregates::last_time;
using aggregates::saved_names;
using aggregates::WindowGrid;

/// Rows go into panes, panes into windows, and closed windows are sorted. Partial is the first step and Final the
/// others. Whole takes all three if its windows overlap, so that each row is still aggregated only once.
class Window final : public Operator {
 public:
  Window(const plan::Window& action, const Context& context)
      : grid_(action.every, action.size),
        size_(action.size),
        time_column_(action.group.keys - 1),
        releasing_column_(context.stage.inputs[0].released_by.value_or(time_column_)),
        time_type_(context.stage.fields[time_column_].type),
        batch_rows_(columns::rows_per_batch(context.stage.fields)),
        positioned_(context.stage.positioned),
        room_(context, time_column_) {
    if (action.block_windows != 0) blocks_.emplace(action.every, action.block_windows);
    const auto in_phase = [&](plan::Phase phase) {
      return plan::Group{action.group.keys, action.group.aggregates, phase};
    };
    const columns::Fields keys = context.keys(0, time_column_);
    const plan::Phase phase = action.group.phase;
    const bool splits = phase == plan::Phase::Whole && size_ > action.every;
    if (splits || phase == plan::Phase::Partial) {
      panes_.emplace(in_phase(plan::Phase::Partial), keys, batch_rows_, context.recoverable);
    }
    if (phase == plan::Phase::Partial) return;
    plan::Group merging = in_phase(splits ? plan::Phase::Final : phase);
    const std::vector<ir::Field> fields =
        columns::joined(context.keys(0, action.group.keys), std::span(context.stage.fields).subspan(action.group.keys));
    const columns::Fields timed_keys = std::span(fields).first(action.group.keys);
    pane_names_ = window_names_ = saved_names(action.group, timed_keys, std::span(fields).subspan(action.group.keys));
    if (action.slides) {
      merging.aggregates = sliding_.emplace(action, fields).other_aggregates().aggregates;
      window_names_ = saved_names(merging, timed_keys, sliding_->other_results());
    }
    windows_.emplace(merging, keys, action.every, size_, batch_rows_, context.recoverable);
  }

  void accept(std::size_t /*port*/, columns::Batch batch, Emitter& /*out*/) override {
    if (!panes_) return add_to_windows(std::move(batch));
    add_to_panes(std::move(batch));
    constexpr std::size_t group_bytes = 96;  // About what its key and start take in the tables of panes.
    overflows_ = aggregates::combiner_is_full(panes_->groups(), panes_->aggregate_bytes()) ||
                 (!windows_ && room_.is_full(panes_->groups() * group_bytes + panes_->aggregate_bytes()));
  }

  void watermark(std::size_t /*port*/, std::size_t column, std::int64_t time, Emitter& out) override {
    if (column != releasing_column_) return;
    open_pane_ = grid_.pane_at(time).start;
    open_window_ = grid_.first_open(time);
    owes_frontier_ = positioned_ && windows_;
    settle(out);
  }

  [[nodiscard]] std::optional<std::int64_t> awaited(std::size_t /*port*/, std::size_t column) override {
    if (column != releasing_column_) return {};
    std::optional<std::int64_t> due;
    if (windows_ && windows_->has_below(last_time)) due = watermark_past(windows_->first(), size_);
    if (!panes_ || !panes_->has_below(last_time)) return due;
    return watermark_past(std::min(grid_.pane_at(panes_->first()).last, due ? *due - 1 : last_time));
  }

  void finish(std::size_t /*port*/, Emitter& /*out*/) override { open_pane_ = open_window_ = last_time; }

  [[nodiscard]] bool busy() const override {
    return !partials_.empty() || has_closed_panes() || closed_ || (windows_ && windows_->has_below(open_window_));
  }

  void resume(Emitter& out) override {
    if (!partials_.empty() || has_closed_panes()) {
      pass_panes(out);
    } else {
      release_windows(out);
    }
    settle(out);
  }

  [[nodiscard]] bool can_save() const override { return true; }

  /// A pane that has been passed on is saved as a change to its windows, and not again at every checkpoint.
  bool flush(Emitter& out) override {
    if (partials_.empty() && !(panes_ && panes_->has_below(last_time))) return false;
    overflows_ = true;
    pass_panes(out);
    settle(out);
    return true;
  }

  [[nodiscard]] std::optional<std::size_t> key_count() const override {
    return (panes_ ? panes_->groups() : 0) + (windows_ ? windows_->groups() : 0);
  }

  void save(state::Saver& out) override {
    const auto save_panes = [&](columns::Batch batch) {
      windows_ ? out.keyed_state({0, saved_panes, pane_names_}, std::move(batch))
               : out.pending_output(as_partials(std::move(batch)));
    };
    std::ranges::for_each(partials_, save_panes);
    if (panes_) panes_->save(nullptr, save_panes);
    const auto save_level = [&](std::size_t level, columns::Batch batch) {
      out.keyed_state({0, static_cast<std::uint8_t>(saved_windows + level), window_names_}, std::move(batch));
    };
    if (windows_) windows_->save(out.state_segments(0), save_level);
    if (sliding_) sliding_->save(out, saved_values);
    if (!closed_) return;
    closed_->save_unreleased(out.output_segments(), batch_rows_, positioned_,
                             [&](columns::Batch batch) { out.pending_output(as_windows(std::move(batch))); });
  }

  [[nodiscard]] std::uint32_t state_version() const override { return 1; }

  void restore(std::size_t /*port*/, std::uint8_t kind, columns::Batch batch) override {
    if (kind == saved_panes) return add_to_windows(std::move(batch));
    if (kind == saved_values) return sliding_.value().restore(batch);
    windows_->restore(kind - saved_windows, batch);
  }

 private:
  static constexpr std::uint8_t saved_panes = 0;
  static constexpr std::uint8_t saved_windows = 1;  ///< The later kinds are the levels of blocks.
  static constexpr std::uint8_t saved_values = 255;

  [[nodiscard]] std::int64_t pane_bound() const { return overflows_ ? last_time : open_pane_; }
  [[nodiscard]] bool has_closed_panes() const { return panes_ && panes_->has_below(pane_bound()); }

  void settle(Emitter& out) {
    if (busy()) return;
    overflows_ = false;
    if (std::exchange(owes_frontier_, false)) out.advance(columns::position_bytes(open_window_));
  }

  /// The rows that are in some window. `note` is given the pane of each, in order.
  template <class Note>
  columns::Batch locate(columns::Batch batch, Note note) const {
    const columns::RowList kept = grid_.locate(batch.columns[time_column_], batch.rows, note);
    return columns::keep_rows(std::move(batch), kept);
  }

  void add_to_panes(columns::Batch batch) {
    std::vector<std::int64_t> starts(batch.rows);
    std::size_t row = 0;
    batch = locate(std::move(batch), [&](const WindowGrid::Pane& pane) { starts[row++] = pane.start; });
    if (row != 0) panes_->add(batch, std::span(starts).first(row));
  }

  void add_to_windows(columns::Batch batch) {
    std::vector<std::int64_t> starts(batch.rows);
    std::vector<std::int64_t> counts(batch.rows);
    std::size_t located = 0;
    // Blocks come only with panes, of which none is left out.
    const auto* const blocks = blocks_ ? batch.columns[0].as<const std::int64_t>() : nullptr;
    batch = locate(std::move(batch), [&](WindowGrid::Pane pane) {
      if (blocks != nullptr) pane = blocks_->within(pane, blocks[located]);
      starts[located] = pane.latest;
      counts[located++] = pane.windows;
    });
    starts.resize(located);
    counts.resize(located);
    if (located == 0) return;
    windows_->add(sliding_ ? sliding_->take_lists(std::move(batch)) : batch, std::move(starts), std::move(counts));
  }

  void pass_panes(Emitter& out) {
    if (partials_.empty()) partials_ = panes_->take_below(pane_bound());
    columns::Batch batch = std::move(partials_.back());
    partials_.pop_back();
    if (windows_) return add_to_windows(std::move(batch));
    out.emit(as_partials(std::move(batch)));
  }

  [[nodiscard]] columns::Batch as_partials(columns::Batch panes) const {
    panes.columns[time_column_] = columns::widen(std::move(panes.columns[time_column_]), time_type_, panes.rows);
    return blocks_ ? for_each_block(std::move(panes)) : panes;
  }

  /// Repeats each pane for each block in which it has windows, and appends that block.
  [[nodiscard]] columns::Batch for_each_block(columns::Batch panes) const {
    columns::RowList rows;
    std::vector<std::int64_t> blocks;
    for (std::uint32_t row = 0; row < panes.rows; ++row) {
      const WindowGrid::Pane pane = grid_.pane_at(panes.columns[time_column_].as<const std::int64_t>()[row]);
      for (std::int64_t block = blocks_->first_of(pane); block <= blocks_->last_of(pane); ++block) {
        rows.push_back(row);
        blocks.push_back(block);
      }
    }
    if (rows.size() != panes.rows) panes = columns::gather(panes, rows);
    const columns::Column& column =
        panes.columns.emplace_back(columns::Column::make({columns::Scalar::I64}, panes.rows));
    std::ranges::copy(blocks, column.as<std::int64_t>());
    return panes;
  }

  /// The run holds the start first, and the last of its sort keys once more at the end, where it asks for that.
  void sort_closed_windows() {
    std::vector<columns::Batch> due = windows_->take_below(open_window_);
    if (sliding_ && !due.empty()) due = {sliding_->complete(columns::concatenate(due))};
    for (columns::Batch& batch : due) {
      std::vector<columns::Column>& columns = batch.columns;
      std::rotate(columns.begin(), columns.begin() + time_column_, columns.begin() + time_column_ + 1);
      columns.push_back(columns::Column(columns[time_column_]));
      if (!closed_) {
        std::vector<columns::Type> types(columns.size());
        std::ranges::transform(columns, types.begin(), &columns::Column::type);
        closed_.emplace(std::move(types), std::vector<std::uint8_t>(time_column_));
      }
      closed_->add(std::exchange(batch, {}));
    }
    if (closed_) closed_->sort();
  }

  /// From the columns of the run to those of the stage.
  [[nodiscard]] columns::Batch as_windows(columns::Batch batch) const {
    std::vector<columns::Column>& columns = batch.columns;
    const columns::Column ends = columns::Column::make({columns::Scalar::Time}, batch.rows);
    std::ranges::transform(std::span(columns[0].as<const std::int64_t>(), batch.rows), ends.as<std::int64_t>(),
                           [this](std::int64_t start) { return start + size_; });
    std::rotate(columns.begin(), columns.begin() + 1, columns.begin() + time_column_ + 1);
    columns.push_back(ends);
    return batch;
  }

  void release_windows(Emitter& out) {
    if (!closed_) sort_closed_windows();
    if (!closed_) return;
    out.emit(as_windows(closed_->release(std::min(batch_rows_, closed_->unreleased()), positioned_)));
    if (closed_->unreleased() == 0) {
      closed_.reset();
    } else if (positioned_) {
      out.advance(std::string(closed_->next_position()));
    }
  }

  WindowGrid grid_;
  std::optional<aggregates::WindowBlocks> blocks_;
  std::int64_t size_;
  std::size_t time_column_;
  std::size_t releasing_column_;  ///< The time, or a key that is the same column.
  columns::Type time_type_;       ///< As it is emitted. That of a pane is optional if the rows' is.
  std::size_t batch_rows_;
  bool positioned_;
  CombinerRoom room_;
  std::vector<std::string> pane_names_;  ///< Of the columns that are saved.
  std::vector<std::string> window_names_;

  std::optional<aggregates::PaneTable> panes_;
  std::vector<columns::Batch> partials_;  ///< Panes that were taken out, and not yet passed on.
  std::optional<aggregates::WindowTree> windows_;
  std::optional<aggregates::SlidingValues> sliding_;
  std::optional<state::SortedRun> closed_;

  // The lowest starts that can still get a row.
  std::int64_t open_pane_ = first_time;
  std::int64_t open_window_ = first_time;
  bool overflows_ = false;  ///< The open panes are passed on too.
  bool owes_frontier_ = false;
};

}  // namespace

template <>
std::unique_ptr<Operator> make_operator(const plan::Window& action, const Context& context) {
  const bool is_combiner = action.group.phase == plan::Phase::Partial;
  if (action.since != 0 && !is_combiner) return make_running_window(action, context);
  return spilling<Window>(action, context, is_combiner ? 0 : action.group.keys - 1);
}

}  // namespace cleave::operators
