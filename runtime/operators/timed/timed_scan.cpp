#include "runtime/operators/timed/timed_scan.hpp"

#include <algorithm>
#include <optional>
#include <utility>

#include "runtime/columns/times.hpp"

namespace cleave::operators {

TimedScan::TimedScan(const plan::Compute& action, const Context& context, std::vector<ir::Field> made,
                     std::vector<ir::Field> repeated)
    : deadlines_(action.deadlines.value()),
      batch_rows_(columns::rows_per_batch(context.stage.fields)),
      runner_(action, context, std::move(made)),
      states_(context.keys(0, action.keys),
              TimedStates(runner_.make_records(), action.state.columns.back(), std::move(repeated))) {
  for (const std::size_t column : context.stage.inputs[0].watermarks) {
    if (column < action.keys) watermarked_keys_.push_back({column});
  }
}

void TimedScan::accept(std::size_t /*port*/, columns::Batch batch, Emitter& out) {
  waiting_ = std::move(batch);
  resume(out);
}

void TimedScan::resume(Emitter& out) {
  if (waiting_.rows == 0) return expire(out);
  const columns::Batch part = runner_.take_part(waiting_);
  const columns::Rows slots = states_.insert(part);
  timers_.grow_to(states_.slot_end());
  runner_.attach_states(slots, 0, states_.values().records(), states_.slot_end());
  RoutineOutcome outcome = runner_.run(part);
  note_keys(part, slots);
  deliver(part, slots, outcome, out);
  if (!outcome.fault) return;
  waiting_ = {};
  timers_ = {};
  out.fail(std::move(*outcome.fault));
}

void TimedScan::watermark(std::size_t /*port*/, std::size_t column, std::int64_t time, Emitter& out) {
  const auto key = std::ranges::find(watermarked_keys_, column, &WatermarkedKey::column);
  if (key != watermarked_keys_.end() && time != std::numeric_limits<std::int64_t>::min()) {
    erase(state::slots_of(key->values.take_due(time - 1)));
  }
  if (column == deadlines_.time) reach(time, out);
}

void TimedScan::restore(std::size_t /*port*/, std::uint8_t /*kind*/, columns::Batch batch) {
  const columns::Rows slots = states_.restore(batch);
  timers_.grow_to(states_.slot_end());
  set_timers(slots);
  note_keys(batch, slots);
}

void TimedScan::set_timers(columns::Rows slots) {
  for (const std::uint32_t slot : slots) {
    const std::optional<std::int64_t> deadline = states_.values().deadline(slot);
    deadline ? timers_.set(slot, *deadline) : timers_.cancel(slot);
  }
}

void TimedScan::note_keys(const columns::Batch& batch, columns::Rows slots) {
  for (auto& [column, values] : watermarked_keys_) {
    values.grow_to(states_.slot_end());
    const columns::Column keys = columns::with_wide_cells(batch.columns[column], batch.rows);
    for (std::size_t row = 0; row < batch.rows; ++row) {
      const std::uint32_t slot = slots[row];
      states_.values().deadline(slot) ? values.cancel(slot) : values.set(slot, keys.as<const std::int64_t>()[row]);
    }
  }
}

void TimedScan::erase(columns::Rows slots) {
  if (slots.empty()) return;
  states_.erase(slots);
  for (WatermarkedKey& key : watermarked_keys_) {
    for (const std::uint32_t slot : slots) key.values.cancel(slot);
  }
}

}  // namespace cleave::operators
