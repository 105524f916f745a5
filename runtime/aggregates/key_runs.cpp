#include "runtime/aggregates/key_runs.hpp"

#include <algorithm>
#include <span>
#include "runtime/columns/changed_cells.hpp"

namespace cleave::aggregates {
namespace {

void mark_changed_values(const columns::Column& column, std::span<std::uint8_t> starts) {
  if (column.null_flags) columns::mark_changed_cells<1>(column.null_flags.get(), starts);
  columns::with_cell_width(column.type,
                           [&](auto width) { columns::mark_changed_cells<width()>(column.cells.get(), starts); });
}

}  // namespace

bool KeyRuns::find(const columns::Batch& batch, std::size_t keys) {
  constexpr std::size_t sampled_rows = 128;
  return (batch.rows <= sampled_rows || find_in(batch, keys, sampled_rows)) && find_in(batch, keys, batch.rows);
}

bool KeyRuns::find_in(const columns::Batch& batch, std::size_t keys, std::size_t rows) {
  starts_.assign(rows, 0);
  for (const columns::Column& column : std::span(batch.columns).first(keys)) mark_changed_values(column, starts_);
  slots_.resize(rows);
  members_.resize(rows);
  const std::uint8_t* const starts = starts_.data();
  std::uint32_t* const slots = slots_.data();
  std::uint32_t* const members = members_.data();
  std::uint32_t run = 0;
  for (std::uint32_t row = 0; row < rows; ++row) {
    run += starts[row];
    slots[row] = run;
    members[run] = row;
  }
  members_.resize(std::min<std::size_t>(rows, run + 1));
  return 5 * size() <= 3 * rows;
}

}  // namespace cleave::aggregates
