#include "runtime/state/packed_rows.hpp"

#include <algorithm>
#include <cstring>
#include <iterator>
#include <numeric>
#include <type_traits>
#include <utility>

#include "planner/ir/error.hpp"
#include "runtime/columns/compaction.hpp"
#include "runtime/columns/wide_vectors.hpp"

namespace cleave::state {
namespace {

/// Runs are written so many cells at a time, and the next run goes over what was too much. A short run then costs no
/// branch. Every array has room for so many more cells than it uses.
constexpr std::size_t run_stride = 8;

template <class From, class To>
void copy_run_cells(const From* from, std::span<const MatchRun> runs, To* cells) {
  columns::with_wide_vectors([=] {
    constexpr std::size_t runs_ahead = 12;
    To* to = cells;
    for (std::size_t index = 0; index < runs.size(); ++index) {
      __builtin_prefetch(from + runs[std::min(index + runs_ahead, runs.size() - 1)].first);
      const MatchRun run = runs[index];
      std::size_t done = 0;
      do {
        if constexpr (std::is_same_v<From, To>) {
          std::memcpy(to + done, from + run.first + done, run_stride * sizeof(To));
        } else {
          using Narrow [[gnu::vector_size(run_stride * sizeof(std::int32_t))]] = std::int32_t;
          using Wide [[gnu::vector_size(run_stride * sizeof(std::int64_t))]] = std::int64_t;
          Narrow narrow;
          std::memcpy(&narrow, from + run.first + done, sizeof narrow);
          const Wide wide = __builtin_convertvector(narrow, Wide);
          std::memcpy(to + done, &wide, sizeof wide);
        }
      } while ((done += run_stride) < run.count);
      to += run.count;
    }
  });
}

template <class Cell>
void repeat_run_cells(const Cell* from, std::span<const MatchRun> runs, Cell* cells) {
  columns::with_wide_vectors([=] {
    Cell* to = cells;
    for (const MatchRun run : runs) {
      const Cell cell = from[run.row];
      std::size_t done = 0;
      do {
        for (std::size_t index = 0; index < run_stride; ++index) to[done + index] = cell;
      } while ((done += run_stride) < run.count);
      to += run.count;
    }
  });
}

/// Calls `use` with a zero of a type that a cell of this type can be copied as.
template <class Use>
void with_copied_type(const columns::Type& type, Use use) {
  type.is_array() ? use(static_cast<const void*>(nullptr)) : columns::with_cell_type(type.scalar, use);
}

bool fits_32_bits(const columns::Column& column, std::size_t rows) {
  std::uint64_t excess = 0;
  for (const std::uint64_t cell : std::span(column.as<const std::uint64_t>(), rows)) {
    excess |= cell + (std::uint64_t{1} << 31);
  }
  return excess >> 32 == 0;
}

template <class From, class To>
void place_cells(const From* from, columns::Rows places, To* to) {
  for (const std::uint32_t place : places) to[place] = static_cast<To>(*from++);
}

}  // namespace

columns::Column repeat_cells(const columns::Column& column, std::span<const MatchRun> runs, std::size_t total) {
  columns::Column repeated = columns::Column::make(column.type, total + run_stride);
  repeated.payload = column.payload;
  with_copied_type(column.type,
                   [&]<class Cell>(Cell) { repeat_run_cells(column.as<const Cell>(), runs, repeated.as<Cell>()); });
  if (column.null_flags) repeat_run_cells(column.nulls(), runs, repeated.nulls());
  return repeated;
}

PackedRows::PackedRows(columns::Fields fields) : fields_(fields.begin(), fields.end()) {
  for (const ir::Field& field : fields) {
    columns_.push_back({info(field.type.scalar).storage == ir::Storage::I64 && !field.type.is_array()});
  }
}

void PackedRows::add(columns::Rows slots, columns::Batch batch) {
  ensure(!is_packed(), "rows came after their index was packed");
  columns::RowList found;
  if (std::ranges::count(slots, absent) != 0) {
    const columns::RowList kept = found_rows(slots);
    batch = columns::compact(columns::gather(batch, kept));
    slots = found = columns::pick(slots, kept);
  }
  if (batch.rows == 0) return;
  size_ += batch.rows;
  if (size_ >= absent) throw RunError("error: one shard must keep over 4 billion rows; use more --shards");
  std::ranges::copy(slots, places_.extend(slots.size()));
  for (std::size_t column = 0; column < columns_.size(); ++column) {
    columns_[column].is_narrow = columns_[column].is_narrow && fits_32_bits(batch.columns[column], batch.rows);
  }
  batches_.push_back(std::move(batch));
}

void PackedRows::pack(std::size_t slot_end) {
  // A slot's count stands one place after its end. The sums make each end a start, and the rows move it back.
  starts_.grow_to(slot_end + 3);
  std::uint32_t* const ends = starts_.data() + 2;
  const std::span places(places_.data(), size_);
  for (const std::uint32_t slot : places) ++ends[std::size_t{slot} + 1];
  std::partial_sum(ends, ends + slot_end + 1, ends);
  for (std::uint32_t& slot : places) slot = ends[slot]++;
  for (std::size_t column = 0; column < columns_.size(); ++column) pack_column(column);
  batches_ = {};
  places_ = {};
}

/// Takes the column out of every batch, so that only that one is ever held twice.
void PackedRows::pack_column(std::size_t column) {
  Stored& stored = columns_[column];
  const columns::Type& type = fields_[column].type;
  stored.cells.grow_to((size_ + run_stride) * (stored.is_narrow ? sizeof(std::int32_t) : columns::cell_width(type)));
  if (type.optional) stored.nulls.grow_to(size_ + run_stride);
  std::vector<columns::Owner> payloads;
  const std::uint32_t* next = places_.data();
  for (columns::Batch& batch : batches_) {
    const columns::Column part = std::move(batch.columns[column]);
    const columns::Rows places(std::exchange(next, next + batch.rows), batch.rows);
    if (stored.is_narrow) {
      place_cells(part.as<const std::int64_t>(), places, reinterpret_cast<std::int32_t*>(stored.cells.data()));
    } else {
      with_copied_type(type, [&]<class Cell>(Cell) {
        place_cells(part.as<const Cell>(), places, reinterpret_cast<Cell*>(stored.cells.data()));
      });
    }
    if (type.optional) place_cells(part.nulls(), places, stored.nulls.data());
    payloads.push_back(part.payload);
  }
  stored.payload = columns::join_owners(std::move(payloads));
}

std::size_t PackedRows::find_runs(columns::Rows slots, MatchRun* runs) const {
  const std::uint32_t* const starts = starts_.data();
  std::size_t unmatched = 0;
  for (std::uint32_t row = 0; row < slots.size(); ++row) {
    const std::uint32_t* const start = starts + std::uint32_t{slots[row] + 1};
    const std::uint32_t count = start[1] - start[0];
    runs[row] = {row, start[0], count};
    unmatched += count == 0 ? 1 : 0;
  }
  if (unmatched == 0) return slots.size();
  MatchRun* next = runs;
  for (const MatchRun run : std::span(runs, slots.size())) {
    *next = run;
    next += run.count != 0 ? 1 : 0;
  }
  return next - runs;
}

void PackedRows::copy_runs(std::span<const MatchRun> runs, std::size_t total, std::vector<columns::Column>& out) const {
  for (std::size_t index = 0; index < columns_.size(); ++index) {
    const Stored& stored = columns_[index];
    columns::Column& column = out.emplace_back(columns::Column::make(fields_[index].type, total + run_stride));
    column.payload = stored.payload;
    if (stored.is_narrow) {
      copy_run_cells(reinterpret_cast<const std::int32_t*>(stored.cells.data()), runs, column.as<std::int64_t>());
    } else {
      with_copied_type(column.type, [&]<class Cell>(Cell) {
        copy_run_cells(reinterpret_cast<const Cell*>(stored.cells.data()), runs, column.as<Cell>());
      });
    }
    if (column.null_flags) copy_run_cells(stored.nulls.data(), runs, column.nulls());
  }
}

void PackedRows::save(Saver& out, std::size_t port, const KeySet* keys) {
  if (!out.takes(port, size_)) return;
  const std::vector<ir::Field> fields = columns::joined(keys != nullptr ? keys->fields() : columns::Fields(), fields_);
  const SavedTable table{port, 0, columns::names_of(fields)};
  const auto keys_of = [&](columns::Rows slots) {
    return keys != nullptr ? keys->keys(slots) : columns::Batch{slots.size()};
  };
  if (!is_packed()) {
    const std::uint32_t* next = places_.data();
    for (const columns::Batch& rows : batches_) {
      columns::Batch batch = keys_of({std::exchange(next, next + rows.rows), rows.rows});
      std::ranges::copy(rows.columns, std::back_inserter(batch.columns));
      out.keyed_state(table, std::move(batch));
    }
    return;
  }
  log_.save(out.state_segments(port), {0, size_}, columns::rows_per_batch(fields), [&](SlotRun rows) {
    const std::span ends(starts_.data() + 2, starts_.size() - 3);
    auto slot = static_cast<std::uint32_t>(std::ranges::upper_bound(ends, rows.first) - ends.begin());
    columns::RowList slots(rows.count);
    for (std::size_t index = 0; index < rows.count; ++index) {
      while (ends[slot] <= rows[index]) ++slot;
      slots[index] = slot;
    }
    columns::Batch batch = keys_of(slots);
    const MatchRun run{0, static_cast<std::uint32_t>(rows.first), static_cast<std::uint32_t>(rows.count)};
    copy_runs({&run, 1}, rows.count, batch.columns);
    out.keyed_state(table, std::move(batch));
  });
}

}  // namespace cleave::state
