#include "runtime/state/table_rows.hpp"

#include <algorithm>
#include <utility>

namespace cleave::state {

TableRows::TableRows(std::vector<columns::Type> types)
    : types_(std::move(types)), store_(types_), has_payload_(std::ranges::any_of(types_, [](const columns::Type& type) {
        return type.is_array() || type.scalar == columns::Scalar::Str;
      })) {}

void TableRows::grow_to(std::size_t slots) {
  if (slots <= occupancy_.size()) return;
  occupancy_.grow_to(slots);
  is_chained_ ? heads_.grow_to(slots) : store_.grow_to(slots);
}

void TableRows::vacate(columns::Rows slots, columns::RowList& had_rows) {
  const std::size_t first = had_rows.size();
  had_rows.resize(first + slots.size());
  std::uint32_t* listed = had_rows.data() + first;
  Occupancy* const occupancy = occupancy_.data();
  std::size_t repeated = 0;
  for (const std::uint32_t slot : slots) {
    if (slot == absent) continue;
    const Occupancy was = std::exchange(occupancy[slot], Occupancy::Empty);
    *listed = slot;
    listed += was != Occupancy::Empty ? 1 : 0;
    repeated += was == Occupancy::Repeated ? 1 : 0;
  }
  had_rows.resize(static_cast<std::size_t>(listed - had_rows.data()));
  repeated_ -= repeated;
  has_garbage_ = has_garbage_ || had_rows.size() > first;
  if (!is_chained_) return;
  for (const std::uint32_t slot : columns::Rows(had_rows).subspan(first)) {
    for (std::uint32_t link = std::exchange(heads_[slot], 0); link != 0; link = links_[link - 1]) {
      const std::uint32_t row = link - 1;
      numbers_.release({&row, 1});
    }
  }
}

/// Stops at the first slot that has a row, and tells how many came before it.
std::size_t TableRows::fill_in_place(columns::Rows slots) {
  Occupancy* const occupancy = occupancy_.data();
  std::size_t count = 0;
  for (; count < slots.size() && occupancy[slots[count]] == Occupancy::Empty; ++count) {
    occupancy[slots[count]] = Occupancy::One;
  }
  return count;
}

void TableRows::start_chains() {
  is_chained_ = true;
  const std::size_t slots = occupancy_.size();
  heads_.grow_to(slots);
  links_.grow_to(slots);
  for (std::uint32_t slot = 0; slot < slots; ++slot) heads_[slot] = is_filled(slot) ? slot + 1 : 0;
  numbers_ = SlotAllocator(slots);
  numbers_.release(columns::rows_where(slots, [&](std::uint32_t slot) { return !is_filled(slot); }));
}

void TableRows::fill(columns::Rows slots, std::span<const columns::Column> key,
                     std::span<const columns::Column> values) {
  if (has_payload_) {
    (has_garbage_ ? written_bytes_ : kept_bytes_) += columns::weigh({slots.size(), {values.begin(), values.end()}});
  }
  const std::size_t placed = is_chained_ ? 0 : fill_in_place(slots);
  if (placed == slots.size()) return store_.overwrite(slots, values);
  if (!is_chained_) start_chains();
  columns::RowList rows(slots.begin(), slots.end());
  links_.grow_to(numbers_.end() + slots.size());
  for (std::size_t index = placed; index < slots.size(); ++index) {
    const std::uint32_t slot = slots[index];
    rows[index] = numbers_.take();
    links_[rows[index]] = std::exchange(heads_[slot], rows[index] + 1);
    Occupancy& occupancy = occupancy_[slot];
    if (occupancy == Occupancy::Empty) {
      occupancy = Occupancy::One;
    } else if (occupancy == Occupancy::One) {
      const bool has_null = std::ranges::any_of(key, [&](const columns::Column& part) { return part.is_null(index); });
      occupancy = has_null ? Occupancy::SeveralWithNull : Occupancy::Repeated;
      repeated_ += has_null ? 0 : 1;
    }
  }
  store_.grow_to(numbers_.end());
  store_.overwrite(rows, values);
}

void TableRows::collect_garbage() {
  if (!has_garbage_ || written_bytes_ < kept_bytes_ + store_.size() + columns::batch_bytes) return;
  RowStore fresh(types_);
  fresh.grow_to(store_.size());
  kept_bytes_ = written_bytes_ = 0;
  has_garbage_ = false;
  visit(filled_slots(), columns::batch_rows, [&](const Found& found) {
    columns::Batch batch{found.rows.size()};
    store_.gather(found.rows, batch.columns);
    kept_bytes_ += columns::weigh(batch);
    fresh.overwrite(found.rows, batch.columns);
  });
  store_ = std::move(fresh);
}

columns::RowList TableRows::filled_slots() const {
  return columns::rows_where(occupancy_.size(), [&](std::uint32_t slot) { return is_filled(slot); });
}

columns::RowList TableRows::filled_among(columns::Rows slots) const {
  columns::RowList filled(slots.begin(), slots.end());
  std::erase_if(filled, [&](std::uint32_t slot) { return slot == absent || !is_filled(slot); });
  std::ranges::sort(filled);
  filled.erase(std::ranges::unique(filled).begin(), filled.end());
  return filled;
}

columns::RowList TableRows::repeated_slots() const {
  if (repeated_ == 0) return {};
  return columns::rows_where(occupancy_.size(),
                             [&](std::uint32_t slot) { return occupancy_[slot] == Occupancy::Repeated; });
}

columns::Rows TableRows::first_rows(columns::Rows slots, columns::RowList& room) const {
  if (!is_chained_) return slots;
  room.resize(slots.size());
  std::ranges::transform(slots, room.begin(),
                         [&](std::uint32_t slot) { return slot == absent ? absent : heads_[slot] - 1; });
  return room;
}

void TableRows::walk(columns::Rows slots, Cursor& cursor, std::size_t most, bool keeps_absent, Found& found) const {
  if (!is_chained_) {
    const columns::Rows some = slots.subspan(cursor.index, std::min(most, slots.size() - cursor.index));
    found.indices = keeps_absent ? columns::row_run(0, some.size()) : found_rows(some);
    found.rows = found.slots = columns::pick(some, found.indices);
    for (std::uint32_t& index : found.indices) index += static_cast<std::uint32_t>(cursor.index);
    cursor.index += some.size();
    return;
  }
  found.indices.clear();
  found.slots.clear();
  found.rows.clear();
  while (cursor.index < slots.size() && found.rows.size() < most) {
    const std::uint32_t slot = slots[cursor.index];
    if (cursor.link == 0 && slot != absent) cursor.link = heads_[slot];
    if (cursor.link != 0 || keeps_absent) {
      found.indices.push_back(static_cast<std::uint32_t>(cursor.index));
      found.slots.push_back(slot);
      found.rows.push_back(cursor.link - 1);
    }
    if (cursor.link != 0) cursor.link = links_[cursor.link - 1];
    if (cursor.link == 0) ++cursor.index;
  }
}

}  // namespace cleave::state
