#include "runtime/state/keyed_rows.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

namespace cleave::state {
namespace {

bool counts_from(columns::Rows slots, std::uint32_t first) {
  std::uint32_t differences = 0;
  for (const std::uint32_t slot : slots) differences |= slot ^ first++;
  return differences == 0;
}

}  // namespace

void UniqueRows::save(columns::Rows slots, const ValueSink& sink) const {
  const columns::Rows stored = slots.first(std::ranges::lower_bound(slots, size()) - slots.begin());
  std::vector<columns::Column> values;
  gather(stored, values);
  sink(stored, std::move(values));
}

void RowChains::add(columns::Rows slots, std::span<const columns::Column> columns) {
  auto row = static_cast<std::uint32_t>(rows_.size());
  if (rows_are_slots_ && !counts_from(slots, row)) {
    rows_are_slots_ = false;
    heads_.grow_to(slots_);
    std::iota(heads_.data(), heads_.data() + row, 1);
    links_.grow_to(row);
  }
  if (!rows_are_slots_) {
    std::uint32_t* link = links_.extend(slots.size());
    for (const std::uint32_t slot : slots) *link++ = std::exchange(heads_[slot], ++row);
  }
  rows_.append(columns, slots.size());
  if (owners_) owners_->insert(owners_->end(), slots.begin(), slots.end());
}

void RowChains::grow_to(std::size_t slots) {
  slots_ = std::max(slots_, slots);
  if (!rows_are_slots_) heads_.grow_to(slots);
}

void RowChains::clear() {
  rows_.clear();
  slots_ = 0;
  heads_.clear();
  links_.clear();
  rows_are_slots_ = true;
  owners_.reset();
  log_.reset();
}

void RowChains::find_owners() {
  columns::RowList& owners = owners_.emplace(rows_.size());
  for (std::uint32_t slot = 0; slot < slot_end(); ++slot) {
    for (std::uint32_t link = head(slot); link != 0; link = next(link)) owners[link - 1] = slot;
  }
}

void RowChains::save(Saver& out, std::size_t port, const KeySet* keys) {
  if (!out.takes(port, rows_.size())) return;
  if (keys != nullptr && !owners_) find_owners();
  const std::vector<ir::Field> fields = columns::joined(keys != nullptr ? keys->fields() : columns::Fields(), fields_);
  const SavedTable table{port, 0, columns::names_of(fields)};
  log_.save(out.state_segments(port), {0, rows_.size()}, columns::rows_per_batch(fields), [&](SlotRun run) {
    columns::Batch batch{run.count};
    if (keys != nullptr) batch = keys->keys(columns::Rows(*owners_).subspan(run.first, run.count));
    rows_.gather(columns::row_run(run.first, run.count), batch.columns);
    out.keyed_state(table, std::move(batch));
  });
}

}  // namespace cleave::state
