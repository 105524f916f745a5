#include <optional>

#include "runtime/aggregates/combiner.hpp"
#include "runtime/aggregates/key_runs.hpp"
#include "runtime/operators/combiner_room.hpp"
#include "runtime/operators/forgetting.hpp"
#include "runtime/operators/operator.hpp"
#include "runtime/state/direct_slots.hpp"
#include "runtime/state/hot_keys.hpp"
#include "runtime/state/key_set.hpp"
#include "runtime/state/repeat_filter.hpp"

namespace cleave::operators {
namespace {

class Distinct final : public Operator {
 public:
  Distinct(const plan::Distinct& action, const Context& context)
      : seen_(context.inputs[0], {.rewinds = context.rewinds()}), room_(context, context.inputs[0].size()) {
    if (context.rewinds() && state::DirectSlots::suits(context.inputs[0])) {
      direct_.emplace(context.inputs[0][0].type,
                      state::DirectSlots::Setting{.most_bytes = small_table_bytes(context), .keeps_order = true});
    }
    if (!context.rewinds() && state::DirectSlots::suits(context.inputs[0])) repeats_.emplace();
    if (action.combiner) {
      combiner_.emplace(aggregates::CombinerPolicy::Setting{true, context.stage.loop.has_value(), context.shards});
      if (context.shards > 1 && !context.stage.loop)
        hot_.emplace(seen_.fields().size(), context.shards, context.epoch_rows);
    }
  }

  void accept(std::size_t /*port*/, columns::Batch batch, Emitter& out) override {
    if (combiner_ && combiner_->seeks_runs() && runs_.find(batch, batch.columns.size())) {
      batch = columns::gather(batch, runs_.members());
    }
    if (combiner_ && combiner_->passes(batch.rows)) {
      // An earlier row has had each hot key.
      if (hot_) hot_->take_from(batch);
      return out.emit(std::move(batch));
    }
    if (direct_ && takes_directly(batch, out)) return;
    const std::size_t known = seen_.size();
    const std::size_t rows = batch.rows;
    if (repeats_) repeats_->drop_from(batch);
    if (batch.rows != 0) seen_.insert(batch);
    columns::Batch fresh = seen_.keys(state::SlotRun{known, seen_.size() - known});
    if (repeats_) repeats_->note(rows, fresh);
    if (combiner_) {
      room_.note(fresh, fresh.rows);
      if (combiner_->must_flush(rows, seen_.size(), seen_.size(), room_.is_full(0))) {
        seen_.clear();
        if (repeats_) repeats_.emplace();
        combiner_->note_flushed();
        room_.clear();
      }
    }
    out.emit(std::move(fresh));
  }

  bool rewind() override {
    if (direct_) direct_->end_round(direct_->used().size() + seen_.size());
    if (!direct_ || seen_.size() != 0) seen_.rewind();
    if (repeats_) repeats_.emplace();
    if (combiner_) combiner_->rewind();
    room_.clear();
    return true;
  }

  [[nodiscard]] std::optional<std::size_t> key_count() const override { return seen_.size(); }

  void save(state::Saver& out) override {
    if (!combiner_) seen_.save(out, 0);
  }

  [[nodiscard]] std::uint32_t state_version() const override { return 1; }

  void restore(std::size_t /*port*/, std::uint8_t /*kind*/, columns::Batch batch) override { seen_.insert(batch); }

 private:
  /// Once the direct slots refuse a key, the set takes theirs and serves for the rest of the round.
  bool takes_directly(const columns::Batch& batch, Emitter& out) {
    const std::size_t known = direct_->used().size();
    const bool takes = direct_->insert(batch).has_value();
    const columns::Rows slots = direct_->used().subspan(takes ? known : 0);
    columns::Batch keys{slots.size(), {direct_->keys(slots)}};
    if (takes) {
      if (combiner_) combiner_->note_direct(batch.rows, keys.rows);
      out.emit(std::move(keys));
    } else if (known != 0) {
      seen_.insert(keys);
      direct_->clear();
    }
    return takes;
  }

  std::optional<state::DirectSlots> direct_;    ///< In a loop.
  std::optional<state::RepeatFilter> repeats_;  ///< Outside one.
  state::KeySet seen_;
  CombinerRoom room_;
  aggregates::KeyRuns runs_;
  std::optional<state::HotRows> hot_;
  std::optional<aggregates::CombinerPolicy> combiner_;
};

}  // namespace

template <>
std::unique_ptr<Operator> make_operator(const plan::Distinct& action, const Context& context) {
  const std::size_t keys = context.inputs[0].size();
  if (action.combiner) return forgetting_in_memory(context, keys, maker_of<Distinct>(action, context));
  return forgetting<Distinct>(action, context, keys);
}

}  // namespace cleave::operators
