#include "runtime/state/timelines.hpp"

#include <utility>

#include "planner/ir/error.hpp"
#include "runtime/columns/selection.hpp"

namespace cleave::state {

bool Timeline::repeats(std::int64_t time) {
  std::size_t count = 0;
  each_run(
      [&](std::span<const Moment> run) { count += std::ranges::equal_range(run, time, {}, &Moment::time).size(); });
  return count > 1;
}

void Timeline::sort_tail() {
  // The last run may have grown since it was left apart.
  while (!breaks_.empty() && merge_last(false)) {
  }
  std::sort(moments_.begin() + static_cast<std::ptrdiff_t>(sorted_), moments_.end());
  breaks_.push_back(static_cast<std::uint32_t>(std::exchange(sorted_, moments_.size())));
  while (!breaks_.empty() && merge_last(false)) {
  }
}

bool Timeline::merge_last(bool at_any_cost) {
  constexpr std::ptrdiff_t few = 32;
  Moment* const middle = moments_.data() + breaks_.back();
  Moment* const end = moments_.data() + sorted_;
  Moment* const before = moments_.data() + (breaks_.size() > 1 ? breaks_[breaks_.size() - 2] : 0);
  Moment* const displaced = std::upper_bound(before, middle, *middle);
  if (!at_any_cost && middle - displaced > 2 * (end - middle) + few) return false;
  const std::vector<Moment> newer(middle, end);
  Moment* older = middle;
  Moment* to = end;
  for (auto next = newer.rbegin(); next != newer.rend();) {
    *--to = older != displaced && *next < older[-1] ? *--older : *next++;
  }
  breaks_.pop_back();
  return true;
}

Timelines::Timelines(columns::Fields fields, Layout layout)
    : fields_(fields.begin(), fields.end()),
      layout_(layout),
      keys_(fields.first(layout.keys), {.skips_nulls = true}),
      rows_(columns::types_of(fields.subspan(layout.first_kept))) {}

void Timelines::add(const columns::Batch& batch) {
  const auto column = [&](std::size_t index) { return batch.columns.begin() + static_cast<std::ptrdiff_t>(index); };
  columns::Batch taken{batch.rows, {column(0), column(layout_.keys)}};
  taken.columns.push_back(batch.columns[layout_.time]);
  const std::optional<columns::RowList> present = columns::strip_nulls(taken.columns, taken.rows);
  taken.columns.insert(taken.columns.end(), column(layout_.first_kept), batch.columns.end());
  insert(present ? columns::gather(taken, *present) : std::move(taken), nullptr);
}

void Timelines::insert(columns::Batch batch, const std::int64_t* arrivals) {
  if (batch.rows == 0) return;
  auto row = static_cast<std::uint32_t>(rows_.size());
  rows_.append(std::span(batch.columns).subspan(layout_.keys + 1), batch.rows);
  const columns::Rows slots = keys_.insert(batch);
  lines_.resize(keys_.slot_end());
  const auto* const times = batch.columns[layout_.keys].as<const std::int64_t>();
  for (std::size_t index = 0; index < batch.rows; ++index) {
    const std::uint32_t arrival = arrivals != nullptr ? static_cast<std::uint32_t>(arrivals[index]) : next_arrival_;
    next_arrival_ = std::max(next_arrival_, arrival + 1);
    const Moment moment{times[index], row++, arrival};
    lines_[slots[index]].add(moment);
    if (places_) places_->push_back({slots[index], moment});
  }
  bytes_ += columns::weigh(batch) + batch.rows * sizeof(Moment);
}

columns::Batch Timelines::copy(std::span<const Place> places) const {
  columns::RowList slots(places.size());
  columns::RowList rows(places.size());
  const columns::Column times = columns::Column::make({fields_[layout_.time].type.scalar}, places.size());
  for (std::size_t index = 0; index < places.size(); ++index) {
    slots[index] = places[index].slot;
    rows[index] = places[index].moment.row;
    times.as<std::int64_t>()[index] = places[index].moment.time;
  }
  columns::Batch batch = keys_.keys(slots);
  batch.columns.push_back(times);
  rows_.gather(rows, batch.columns);
  return batch;
}

bool Timelines::has_doubled() const {
  constexpr std::size_t least_bytes = std::size_t{1} << 18;
  return bytes_ > 2 * bytes_after_drop_ + least_bytes;
}

void Timelines::drop_below(std::int64_t time, bool keeps_newest) {
  std::vector<Place> kept;
  for (std::uint32_t slot = 0; slot < lines_.size(); ++slot) {
    const std::span<const Moment> all = lines_[slot].merged();
    const std::size_t count = std::min(all.size(), from_time(all, time).size() + (keeps_newest ? 1 : 0));
    for (const Moment& moment : all.last(count)) kept.push_back({slot, moment});
  }
  if (kept.size() != size()) {
    Timelines rest(fields_, layout_);
    columns::in_runs(kept.size(), columns::rows_per_batch(fields_), [&](std::size_t first, std::size_t count) {
      rest.insert(copy(std::span(kept).subspan(first, count)), nullptr);
    });
    *this = std::move(rest);
  }
  bytes_after_drop_ = bytes_;
}

void Timelines::save(Saver& out, std::size_t port) {
  if (!out.takes(port, size())) return;
  if (!places_) {
    places_.emplace(size());
    for (std::uint32_t slot = 0; slot < lines_.size(); ++slot) {
      for (const Moment& moment : lines_[slot].merged()) (*places_)[moment.row] = {slot, moment};
    }
  }
  SavedTable table{port, 0, columns::names_of(keys_.fields())};
  table.names.push_back(fields_[layout_.time].name);
  for (const ir::Field& field : std::span(fields_).subspan(layout_.first_kept)) table.names.push_back(field.name);
  table.names.emplace_back("arrival");
  log_.save(out.state_segments(port), {0, size()}, columns::rows_per_batch(fields_), [&](SlotRun run) {
    const std::span<const Place> places = std::span(*places_).subspan(run.first, run.count);
    columns::Batch batch = copy(places);
    const columns::Column& arrivals =
        batch.columns.emplace_back(columns::Column::make({columns::Scalar::I64}, run.count));
    std::ranges::transform(places, arrivals.as<std::int64_t>(), [](const Place& one) { return one.moment.arrival; });
    out.keyed_state(table, std::move(batch));
  });
}

void Timelines::restore(const columns::Batch& batch) {
  ensure(batch.columns.size() == layout_.keys + 2 + fields_.size() - layout_.first_kept,
         "saved rows have the columns of their timelines");
  insert({batch.rows, {batch.columns.begin(), batch.columns.end() - 1}}, batch.columns.back().as<const std::int64_t>());
}

}  // namespace cleave::state
