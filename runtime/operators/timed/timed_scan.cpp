#include "runtime/operators/timed/timed_scan.hpp"

#include <algorithm>
#include <optional>
#include <set>
#include <unordered_set>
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
  runner_.report(outcome);
  note_keys(part, slots);
  outcome.skipped.empty() ? deliver(part, slots, outcome, out) : deliver_unskipped(part, slots, outcome, out);
  if (!outcome.fault) return;
  waiting_ = {};
  timers_ = {};
  out.fail(std::move(*outcome.fault));
}

void TimedScan::deliver_unskipped(const columns::Batch& input, columns::Rows slots, RoutineOutcome& outcome,
                                  Emitter& out) {
  if (!deadlines_.emits) return deliver(input, slots, outcome, out);
  const columns::RowList rest = columns::rows_where(
      input.rows, [&](std::uint32_t row) { return !std::ranges::binary_search(outcome.skipped, row); });
  const columns::RowList rest_slots = columns::pick(slots, rest);

  // A key that has had only failing rows is still as a free slot is, and has no timer to free it.
  const std::unordered_set<std::uint32_t> used(rest_slots.begin(), rest_slots.end());
  std::set<std::uint32_t> unstarted;
  for (const std::uint32_t row : outcome.skipped) {
    if (states_.values().is_free(slots[row]) && !used.contains(slots[row])) unstarted.insert(slots[row]);
  }
  erase(columns::RowList(unstarted.begin(), unstarted.end()));
  if (!rest.empty()) deliver(columns::gather(input, rest), rest_slots, outcome, out);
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
