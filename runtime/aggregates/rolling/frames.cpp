#include "runtime/aggregates/rolling/frames.hpp"

#include <algorithm>
#include <utility>

namespace cleave::aggregates::rolling {
namespace {

/// The store is compacted when it has more than so many rows for each that is held.
constexpr std::size_t most_stored_per_held = 4;

}  // namespace

Frames::Frames(const std::vector<columns::Type>& types, Shape shape)
    : shape_(shape), columns_(types.size()), store_(types), spare_(types) {}

Frames::Change Frames::enter(columns::Rows slots, std::size_t slot_end, Arguments rows) {
  if (store_.size() > most_stored_per_held * held_) compact();
  const std::size_t first = store_.size();
  store_.append(rows, slots.size());
  slots_.grow_to(store_.size());
  std::ranges::copy(slots, slots_.data() + first);
  frames_.resize(slot_end);
  left_before_.resize(slots.size());
  Change change{{.entering = slots, .leaving = {}, .left_before = left_before_, .slot_end = slot_end}};
  has_lists() ? move_lists(first, change) : move_queue(first, change);
  held_ += slots.size() - change.movement.leaving.size();
  return change;
}

inline void Frames::link(std::uint32_t row, Frame& frame) {
  if (frame.rows++ == 0) {
    frame.oldest = row;
  } else {
    next_[frame.newest] = row;
  }
  frame.newest = row;
}

void Frames::move_lists(std::size_t first, Change& change) {
  const columns::Rows slots = change.movement.entering;
  next_.grow_to(store_.size());
  leaving_rows_.resize(slots.size());
  leaving_slots_.resize(slots.size());
  const std::int64_t size = shape_.size;
  std::uint32_t left = 0;
  for (std::size_t row = 0; row < slots.size(); ++row) {
    const std::uint32_t slot = slots[row];
    Frame& frame = frames_[slot];
    link(first + row, frame);
    if (frame.rows > size) {
      leaving_rows_[left] = frame.oldest;
      leaving_slots_[left++] = slot;
      frame.oldest = next_[frame.oldest];
      __builtin_prefetch(&next_[frame.oldest]);
      --frame.rows;
    }
    left_before_[row] = left;
  }
  change.movement.leaving = columns::Rows(leaving_slots_).first(left);
  store_.gather(columns::Rows(leaving_rows_).first(left), change.leaving);
}

void Frames::move_queue(std::size_t first, Change& change) {
  shape_.is_timed ? count_by_time(first) : count_by_rows(first);
  const std::size_t before = std::exchange(start_, start_ + left_before_.back());
  change.movement.leaving = {slots_.data() + before, start_ - before};
  for (std::size_t column = 0; column < columns_; ++column) {
    change.leaving.push_back(columns::slice(store_.view(column), before));
  }
  if (!shape_.is_keyed) return;
  for (std::size_t row = first, end = store_.size(); row < end; ++row) frames_[slots_[row]].newest = row;
  for (std::size_t row = before, end = start_; row < end; ++row) {
    if (frames_[slots_[row]].newest == row) change.emptied.push_back(slots_[row]);
  }
}

void Frames::count_by_rows(std::size_t first) {
  const std::int64_t room = shape_.size - static_cast<std::int64_t>(first - start_);
  for (std::int64_t row = 0; row < std::ssize(left_before_); ++row) {
    left_before_[row] = std::max<std::int64_t>(row + 1 - room, 0);
  }
}

void Frames::count_by_time(std::size_t first) {
  const columns::Column column = columns::slice(store_.view(0), start_);
  // Unsigned differences hold between any two times.
  const auto* const times = column.as<const std::uint64_t>();
  const std::uint8_t* const nulls = column.nulls();
  const auto size = static_cast<std::uint64_t>(shape_.size);
  std::size_t old = 0;
  std::size_t row = first - start_;
  for (std::uint32_t& left : left_before_) {
    // A row without a time is in no frame but its own.
    while (nulls != nullptr && old < row && nulls[old] != 0) ++old;
    while (times[row] - times[old] >= size) ++old;
    left = old;
    ++row;
  }
}

columns::RowList Frames::held_rows(state::SlotRun run) const {
  if (!has_lists()) return columns::row_run(run.first, run.count);
  columns::RowList rows = columns::rows_where(run.count, [&](std::size_t index) { return holds(run[index]); });
  for (std::uint32_t& row : rows) row += run.first;
  return rows;
}

void Frames::compact() {
  const columns::RowList held = held_rows({start_, store_.size() - start_});
  columns::in_runs(held.size(), columns::batch_rows, [&](std::size_t first, std::size_t count) {
    const columns::Rows rows = columns::Rows(held).subspan(first, count);
    std::uint32_t moved = spare_.size();
    std::vector<columns::Column> columns;
    store_.gather(rows, columns);
    spare_.append(columns, rows.size());
    if (!shape_.is_keyed) return;
    // No row's number rises, so nothing is overwritten that is still to be read.
    for (const std::uint32_t row : rows) {
      Frame& frame = frames_[slots_[moved] = slots_[row]];
      if (shape_.is_timed) {
        frame.newest = moved++;
        continue;
      }
      if (frame.oldest == row) frame.rows = 0;
      link(moved++, frame);
    }
  });
  std::swap(store_, spare_);
  spare_.clear();
  start_ = 0;
  log_.reset();
}

void Frames::save(state::Segments* out, std::size_t batch_rows,
                  const std::function<void(columns::Rows, std::vector<columns::Column>)>& show) {
  while (start_ < store_.size() && !holds(start_)) ++start_;
  log_.save(out, {start_, store_.size() - start_}, batch_rows, [&](state::SlotRun run) {
    const columns::RowList rows = held_rows(run);
    std::vector<columns::Column> columns;
    store_.gather(rows, columns);
    columns.push_back(columns::Column::make({columns::Scalar::I64}, rows.size()));
    std::ranges::copy(rows, columns.back().as<std::int64_t>());
    show(columns::pick({slots_.data(), store_.size()}, rows), std::move(columns));
  });
}

}  // namespace cleave::aggregates::rolling
