#include <algorithm>
#include <deque>
#include <functional>
#include <iterator>
#include <limits>

#include "runtime/columns/merge.hpp"
#include "runtime/columns/position.hpp"
#include "runtime/columns/times.hpp"
#include "runtime/operators/operator.hpp"
#include "runtime/spill/merger.hpp"
#include "runtime/spill/sorting.hpp"
#include "runtime/state/sort_backlog.hpp"
#include "runtime/state/sorted_run.hpp"
#include "runtime/state/top_k.hpp"

namespace cleave::operators {
namespace {

/// The bytes with which the position of a row starts, if its first key is the nearest to this that the type holds.
std::string key_bytes(const columns::Type& type, std::int64_t time) {
  using Narrow = std::numeric_limits<std::int32_t>;
  const std::string flag(type.optional ? 1 : 0, '\1');
  if (type.scalar != columns::Scalar::I32) return flag + columns::position_bytes(time);
  const std::int64_t nearest = std::clamp<std::int64_t>(time, Narrow::min(), Narrow::max());
  return flag + columns::position_bytes(nearest << 32).substr(0, sizeof(std::int32_t));
}

/// Passes over the columns that sort alike in all the rows of one limit key. Floats do not: -0.0 and 0.0 are one key.
std::optional<state::TopK::GradedColumn> graded_column(const plan::Sort& action, const Context& context) {
  const auto source = [&](std::size_t index) { return context.stage.inputs[0].columns[index]; };
  for (std::size_t column = 0; column < action.descending.size(); ++column) {
    if (is_float(context.inputs[0][column].type.scalar) ||
        std::ranges::none_of(action.limit_keys, [&](std::size_t key) { return source(key) == source(column); })) {
      return {{column, action.descending[column] != 0}};
    }
  }
  return std::nullopt;
}

class Sort final : public Operator {
 public:
  Sort(const plan::Sort& action, const Context& context)
      : descending_(action.descending),
        types_(columns::types_of(context.inputs[0])),
        batch_rows_(columns::rows_per_batch(context.stage.fields)),
        positioned_(context.stage.positioned),
        streams_(context.stage.inputs[0].released_by.has_value()),
        arrivals_(first_arrival(context)),
        saved_{0, 0, columns::names_of(context.inputs[0])},
        backlog_(descending_),
        budget_(context.budget),
        claim_(budget_, [this] { spill(); }) {
    saved_.names.emplace_back("position");
    if (!action.limit) return;
    start_top_k_ = [this, action, fields = context.inputs[0], graded = graded_column(action, context)] {
      top_k_.emplace(fields, action.limit_keys, *action.limit, graded);
    };
    start_top_k_();
  }

  void accept(std::size_t /*port*/, columns::Batch batch, Emitter& /*out*/) override {
    if (!admit(batch)) return;
    batch.columns.push_back(batch.position ? *batch.position : number_arrivals(batch.rows));
    add(batch);
  }

  void watermark(std::size_t /*port*/, std::size_t column, std::int64_t time, Emitter& out) override {
    if (column != 0) return;
    limit_ = key_bytes(types_[0], time);
    if (positioned_) frontier_ = *limit_;
    if (types_[0].scalar == columns::Scalar::I32 && time > std::numeric_limits<std::int32_t>::max()) limit_.reset();
    const bool has_due = earliest_in_run() < time || backlog_.has_below(time);
    if (has_due) {
      restart_top_k();
      if (run_) hold_back(time);
      take_from_backlog(time);
    }
    release(has_due && run_);
    if (!busy()) settle(out);
  }

  [[nodiscard]] std::optional<std::int64_t> awaited(std::size_t /*port*/, std::size_t column) override {
    if (column != 0 || !streams_) return {};
    return watermark_past(std::min(earliest_in_run(), backlog_.empty() ? never : backlog_.earliest()));
  }

  void finish(std::size_t /*port*/, Emitter& /*out*/) override {
    limit_.reset();
    restart_top_k();
    top_k_.reset();
    empty_backlog();
    release(run_.has_value());
  }

  [[nodiscard]] bool busy() const override { return sorted_ || merging_ || !due_.empty(); }

  void resume(Emitter& out) override {
    if (merging_ || !due_.empty()) return emit_merged(out);
    out.emit(run_->release(std::min(batch_rows_, run_->unreleased()), positioned_));
    if (run_->unreleased() == 0) {
      drop_run();
      settle(out);
    } else if (positioned_) {
      out.advance(std::string(run_->next_position()));
    }
  }

  [[nodiscard]] bool can_save() const override { return true; }

  [[nodiscard]] std::optional<std::size_t> key_count() const override {
    return backlog_.rows() + (run_ ? run_->size() : 0);
  }

  void save(state::Saver& out) override {
    backlog_.save(out.state_segments(0), [&](columns::Batch batch) { out.keyed_state(saved_, std::move(batch)); });
    for (const columns::Batch& batch : due_) out.pending_output(as_emitted(batch));
    if (merger_) save_spilled(out);
    if (!run_) return;
    if (sorted_) {
      run_->save_unreleased(out.output_segments(), batch_rows_, positioned_,
                            [&](columns::Batch batch) { out.pending_output(std::move(batch)); });
    } else {
      run_->save(out.state_segments(0), batch_rows_,
                 [&](columns::Batch batch) { out.keyed_state(saved_, std::move(batch)); });
    }
  }

  [[nodiscard]] std::uint32_t state_version() const override { return 1; }

  void restore(std::size_t /*port*/, std::uint8_t /*kind*/, columns::Batch batch) override {
    if (admit(batch)) add(batch);
  }

 private:
  static constexpr std::int64_t never = std::numeric_limits<std::int64_t>::max();

  /// Restored rows keep their numbers, so each generation of each shard has a stretch of its own.
  static std::int64_t first_arrival(const Context& context) {
    constexpr int arrival_bits = 36;
    constexpr int shard_bits = 10;
    return static_cast<std::int64_t>((context.generation << shard_bits | context.worker_id.shard) << arrival_bits);
  }

  /// Drops the rows that cannot be among the first. False if none is left.
  bool admit(columns::Batch& batch) {
    if (!top_k_) return true;
    const columns::RowList admitted = top_k_->admit(batch);
    if (!admitted.empty()) batch = columns::keep_rows(std::move(batch), admitted);
    return !admitted.empty();
  }

  /// The batch's last column breaks ties.
  void add(const columns::Batch& batch) {
    if (types_.size() < batch.columns.size()) types_.push_back(batch.columns.back().type);
    streams_ && !top_k_ ? backlog_.add(batch) : run().add(batch);
    if (top_k_) thin(false);
    added_rows_ += batch.rows;
    added_bytes_ += columns::weigh(batch);
    claim();
  }

  /// It counts the keys too, and what sorting them will take. Rows that are being released stay in memory.
  void claim() {
    constexpr std::size_t sorting_bytes = 40;
    const std::size_t rows = sorted_ ? 0 : backlog_.rows() + (run_ ? run_->size() : 0);
    claim_.hold(rows == 0 ? 0 : rows * (2 * added_bytes_ / added_rows_ + sorting_bytes));
  }

  void thin(bool is_complete) {
    const std::size_t rows = run_->size();
    top_k_->thin(*run_, is_complete);
    if (run_->size() != rows) scanned_ = 0;
  }

  /// Before rows leave the run. A top-k forgets its keys, and the `take` after it chooses among the best of each run.
  void restart_top_k() {
    if (!top_k_ || !run_) return;
    thin(true);
    start_top_k_();
  }

  void spill() {
    restart_top_k();
    empty_backlog();
    write_run();
  }

  void empty_backlog() {
    while (!backlog_.empty()) run().add(backlog_.take_first());
  }

  /// The rows that are due are merged as they are, unless they are very many, or others are due with them.
  void take_from_backlog(std::int64_t time) {
    constexpr std::size_t most_merged_batches = 64;
    std::vector<columns::Batch> parts = backlog_.take_below(time);
    std::size_t rows = 0;
    for (const columns::Batch& part : parts) rows += part.rows;
    if (run_ || (merger_ && !merger_->empty()) || rows > most_merged_batches * batch_rows_) {
      for (columns::Batch& part : parts) run().add(std::exchange(part, {}));
      return;
    }
    std::vector<std::vector<columns::Batch>> runs;
    for (columns::Batch& part : std::exchange(parts, {})) runs.push_back({std::move(part)});
    columns::merge_runs(std::move(runs), parts);
    std::ranges::move(parts, std::back_inserter(due_));
  }

  void write_run() {
    columns::Batch rows{run_->size()};
    for (std::size_t column = 0; column < types_.size(); ++column) rows.columns.push_back(run_->view(column));
    if (!merger_) merger_.emplace(*budget_);
    spill::Run sorted = spill::sorted_run(*budget_, rows, descending_, true);
    rows = {};
    drop_run();
    merger_->add(std::move(sorted));
  }

  void drop_run() {
    run_.reset();
    sorted_ = false;
    scanned_ = 0;
    earliest_ = never;
    claim();
  }

  /// Starts to emit the spilled rows that are due, and those of the run if it `is_due`.
  void release(bool is_due) {
    if (merger_ && !merger_->empty()) {
      if (is_due) write_run();
      merging_ = has_spilled_due();
    } else if (is_due) {
      run_->sort();
      sorted_ = true;
    }
    claim();
  }

  bool has_spilled_due() { return limit_ ? merger_->has_below(*limit_) : !merger_->empty(); }

  void emit_merged(Emitter& out) {
    const columns::Batch batch = merging_ ? merger_->take() : std::move(due_.front());
    out.emit(as_emitted(batch));
    if (positioned_) out.advance(columns::frontier_after(batch));
    if (merging_) {
      merging_ = has_spilled_due();
    } else {
      due_.pop_front();
    }
    if (!busy()) settle(out);
  }

  /// Of rows that have their keys as positions.
  [[nodiscard]] columns::Batch as_emitted(columns::Batch batch) const {
    batch.columns.pop_back();
    if (!positioned_) batch.position.reset();
    return batch;
  }

  /// Even those that are due are saved as state, so that each piece is saved once.
  void save_spilled(state::Saver& out) {
    std::vector<spill::Piece> pieces;
    std::vector<columns::Batch> batches;
    merger_->list(pieces, batches);
    const auto save_rows = [&](columns::Batch batch) {
      batch.position.reset();
      out.keyed_state(saved_, std::move(batch));
    };
    std::ranges::for_each(batches, save_rows);
    piece_log_.save(out.state_segments(0), pieces, [&](std::size_t piece) { save_rows(pieces[piece].read()); });
  }

  state::SortedRun& run() { return run_ ? *run_ : run_.emplace(types_, descending_); }

  void settle(Emitter& out) {
    if (!frontier_.empty()) out.advance(std::exchange(frontier_, {}));
  }

  std::int64_t earliest_in_run() {
    if (!run_) return never;
    const columns::Column times = run_->view(0);
    for (; scanned_ < run_->size(); ++scanned_) earliest_ = std::min(earliest_, columns::time_at(times, scanned_));
    return earliest_;
  }

  /// Moves the rows that are not below this time from the run to the backlog.
  void hold_back(std::int64_t time) {
    const columns::Column wide = columns::with_wide_cells(run_->view(0), run_->size());
    const auto* const times = wide.as<const std::int64_t>();
    const columns::RowList later =
        columns::rows_where(run_->size(), [&](std::size_t row) { return times[row] >= time; });
    if (later.empty()) return;
    backlog_.add(run_->copy(later));
    run_->retain(columns::rows_where(run_->size(), [&](std::size_t row) { return times[row] < time; }));
  }

  /// Rows without positions tie only if they are equal, so any numbers that no other shard uses can tell them apart.
  columns::Column number_arrivals(std::size_t rows) {
    columns::Column numbers = columns::Column::make({columns::Scalar::I64}, rows);
    for (std::int64_t& number : std::span(numbers.as<std::int64_t>(), rows)) number = arrivals_++;
    return numbers;
  }

  std::vector<std::uint8_t> descending_;
  std::vector<columns::Type> types_;
  std::size_t batch_rows_;
  bool positioned_;
  bool streams_;  ///< Then its rows go straight to the backlog, unless it is a top-k.
  std::int64_t arrivals_;
  state::SavedTable saved_;  ///< The rows, each with what breaks its ties.
  std::optional<state::TopK> top_k_;
  std::function<void()> start_top_k_;
  std::optional<state::SortedRun> run_;  ///< Made for the first row, which shows the type of the positions.
  bool sorted_ = false;

  state::SortBacklog backlog_;
  std::deque<columns::Batch> due_;  ///< From the backlog, in order.
  std::int64_t earliest_ = never;   ///< The least time in the first `scanned_` rows of the run.
  std::size_t scanned_ = 0;
  std::string frontier_;  ///< Of a watermark whose rows are still being released.

  spill::Budget* budget_;
  spill::Claim claim_;
  std::size_t added_rows_ = 0;
  std::size_t added_bytes_ = 0;
  std::optional<spill::Merger> merger_;  ///< The spilled rows, with their keys as positions.
  std::optional<std::string> limit_;     ///< Those below it are due. After the end, all are.
  bool merging_ = false;
  spill::PieceLog piece_log_;
};

}  // namespace

template <>
std::unique_ptr<Operator> make_operator(const plan::Sort& action, const Context& context) {
  return std::make_unique<Sort>(action, context);
}

}  // namespace cleave::operators
