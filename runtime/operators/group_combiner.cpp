#include <algorithm>
#include <optional>

#include "runtime/aggregates/combiner.hpp"
#include "runtime/aggregates/direct_groups.hpp"
#include "runtime/aggregates/group_table.hpp"
#include "runtime/aggregates/key_runs.hpp"
#include "runtime/operators/combiner_room.hpp"
#include "runtime/operators/forgetting.hpp"
#include "runtime/operators/operator.hpp"
#include "runtime/state/hot_keys.hpp"
#include "runtime/state/watermarked_keys.hpp"

namespace cleave::operators {
namespace {

/// Turns a shard's rows into accumulators ahead of an exchange, for as long as that leaves fewer to send.
class GroupCombiner final : public Operator {
 public:
  GroupCombiner(const plan::GroupCombiner& action, const Context& context)
      : group_(action.group),
        passes_rows_(action.passes_rows),
        rewinds_(context.rewinds()),
        keys_(columns::joined(context.keys(0, group_.keys), {})),
        batch_rows_(columns::rows_per_batch(context.stage.fields)),
        policy_({passes_cheaply(action, context), context.stage.loop.has_value(), context.shards}),
        room_(context, group_.keys),
        watermarked_(watermarked_keys(context.stage, group_.keys)),
        table_(new_table()) {
    if (rewinds_) direct_ = aggregates::DirectGroups::if_suited(group_, keys_, small_table_bytes(context));
    // A lone shard has a combiner only so that its checkpoints fit other counts.
    if (passes_cheaply(action, context) && !context.stage.loop && context.recoverable && context.shards == 1)
      policy_.give_up();
    if (context.shards > 1 && !context.stage.loop && !table_.values().keeps_values()) {
      hot_.emplace(group_.keys, context.shards, context.epoch_rows);
    }
  }

  void accept(std::size_t /*port*/, columns::Batch batch, Emitter& out) override {
    // Keys that repeat only in runs need no table, so a run is judged as one row.
    const bool has_runs = policy_.seeks_runs() && runs_.find(batch, group_.keys);
    const std::size_t rows = has_runs ? runs_.size() : batch.rows;
    if (!policy_.passes(rows)) {
      if (direct_ && direct_->add(batch)) {
        direct_rows_ += rows;
        return;
      }
      const bool is_full = enter(batch);
      if (policy_.must_flush(rows, table_.size(), table_.max_keys(), is_full)) start_flushing();
      // Lists of all the values are no smaller than the rows, and would only be copied again and again.
      if (is_full && passes_rows_ && table_.values().keeps_values() && table_.values().max_keys_aside() == 0) {
        policy_.give_up();
      }
    } else if (has_runs && rows <= batch_rows_ && !table_.values().keeps_values()) {
      out.emit(combine(batch, runs_.slots(), columns::gather(keys_of(batch), runs_.members())));
    } else {
      pass(std::move(batch), out);
    }
  }

  /// A group must go ahead of the watermark that passes it.
  void watermark(std::size_t /*port*/, std::size_t column, std::int64_t time, Emitter& /*out*/) override {
    watermarked_.raise(column, time);
    if (watermarked_.has_passed_some()) start_flushing();
  }

  [[nodiscard]] std::optional<std::int64_t> awaited(std::size_t /*port*/, std::size_t column) override {
    return watermark_past(watermarked_.least(column));
  }

  void finish(std::size_t /*port*/, Emitter& /*out*/) override {
    finished_ = true;
    start_flushing();
    if (direct_) policy_.note_direct(direct_rows_, direct_unflushed_ = direct_->size());
  }

  [[nodiscard]] bool busy() const override { return direct_unflushed_ != 0 || unflushed_ != 0 || passing_.rows != 0; }

  void resume(Emitter& out) override {
    out.emit(direct_unflushed_ != 0 ? next_direct_groups() : unflushed_ != 0 ? next_groups() : next_single_rows());
  }

  bool rewind() override {
    if (direct_) direct_->end_round(table_.size());
    direct_rows_ = 0;
    if (!direct_ || table_.size() != 0) table_.rewind();
    policy_.rewind();
    room_.clear();
    finished_ = false;
    return true;
  }

  [[nodiscard]] bool can_save() const override { return passing_.rows == 0; }

  /// Every shard's combiner may hold all the keys, and the groups that they merge into hold each once.
  bool flush(Emitter& out) override {
    if (unflushed_ == 0) start_flushing();
    if (unflushed_ == 0) return false;
    out.emit(next_groups());
    return true;
  }

  void save(state::Saver& out) override {
    const std::size_t held = unflushed_ != 0 ? unflushed_ : table_.size();
    columns::in_runs(held, batch_rows_, [&](std::size_t first, std::size_t count) {
      out.pending_output(table_.emit({table_.size() - held + first, count}));
    });
  }

  [[nodiscard]] std::uint32_t state_version() const override { return 1; }

  void restore(std::size_t /*port*/, std::uint8_t /*kind*/, columns::Batch /*batch*/) override {
    throw InternalError("state was saved for a combiner, which saves only its output");
  }

 private:
  /// Whether rows that go past the table cost the exchange no more than they would without a combiner.
  static bool passes_cheaply(const plan::GroupCombiner& action, const Context& context) {
    return action.passes_rows || context.inputs[0].size() == action.group.keys;
  }

  [[nodiscard]] aggregates::GroupTable new_table() const {
    return {keys_, aggregates::Aggregates(group_), {.rewinds = rewinds_}};
  }

  /// True if that fills the table.
  bool enter(const columns::Batch& batch) {
    const std::size_t known = table_.size();
    table_.add(batch);
    watermarked_.note(batch);
    room_.note(batch, table_.size() - known);
    return room_.is_full(table_.values().bytes());
  }

  /// The rows of a hot key still enter the table, or they would all go to one shard.
  void pass(columns::Batch batch, Emitter& out) {
    if (hot_) {
      const columns::Batch hot = hot_->take_from(batch);
      if (hot.rows != 0 && enter(hot)) start_flushing();
      if (batch.rows == 0) return;
    }
    if (passes_rows_) {
      batch.uncombined = true;
      return out.emit(std::move(batch));
    }
    passing_ = std::move(batch);
    resume(out);
  }

  void start_flushing() { unflushed_ = table_.size(); }

  columns::Batch next_groups() {
    const state::SlotRun run{table_.size() - unflushed_, std::min(batch_rows_, unflushed_)};
    columns::Batch batch = table_.emit(run);
    unflushed_ -= run.count;
    // At the end of a round the table is left for `rewind`, which keeps what it has learned of the keys.
    if (unflushed_ == 0 && !(finished_ && rewinds_)) {
      table_ = new_table();
      watermarked_.clear();
      policy_.note_flushed();
      room_.clear();
    }
    return batch;
  }

  columns::Batch next_direct_groups() {
    const state::SlotRun run{direct_->size() - direct_unflushed_, std::min(batch_rows_, direct_unflushed_)};
    direct_unflushed_ -= run.count;
    return direct_->emit(run);
  }

  /// Makes each row a group of its own.
  columns::Batch next_single_rows() {
    const std::size_t rows = std::min(batch_rows_, passing_.rows);
    const columns::Batch batch = columns::slice(passing_, 0, rows);
    passing_ = rows == passing_.rows ? columns::Batch() : columns::slice(passing_, rows, passing_.rows - rows);
    return combine(batch, columns::row_run(0, rows), keys_of(batch));
  }

  [[nodiscard]] columns::Batch keys_of(const columns::Batch& batch) const {
    return {batch.rows, {batch.columns.begin(), batch.columns.begin() + std::ssize(keys_)}};
  }

  /// Appends accumulators to the keys of some groups. `slots` has the group of each row.
  [[nodiscard]] columns::Batch combine(const columns::Batch& batch, columns::Rows slots, columns::Batch groups) const {
    aggregates::Aggregates values(group_);
    values.grow_to(groups.rows);
    values.add(batch, slots);
    values.emit(state::SlotRun{0, groups.rows}, groups.columns);
    return groups;
  }

  plan::Group group_;
  bool passes_rows_;
  bool rewinds_;
  std::vector<ir::Field> keys_;
  std::size_t batch_rows_;
  aggregates::CombinerPolicy policy_;
  CombinerRoom room_;
  aggregates::KeyRuns runs_;
  std::optional<state::HotRows> hot_;
  state::WatermarkedKeys watermarked_;
  aggregates::GroupTable table_;
  std::size_t unflushed_ = 0;  ///< While it flushes: the last groups of the table, which it has yet to emit.
  std::optional<aggregates::DirectGroups> direct_;  ///< In a loop. The table takes the rows that these refuse.
  std::size_t direct_rows_ = 0;
  std::size_t direct_unflushed_ = 0;
  bool finished_ = false;
  columns::Batch passing_;  ///< Rows that go past the table, and are still to be emitted.
};

}  // namespace

template <>
std::unique_ptr<Operator> make_operator(const plan::GroupCombiner& action, const Context& context) {
  return std::make_unique<GroupCombiner>(action, context);
}

}  // namespace cleave::operators
