#include "runtime/columns/batch.hpp"

#include <algorithm>
#include <cstring>

#include "runtime/columns/choosers.hpp"

namespace cleave::columns {
namespace {

template <std::size_t width>
void gather_cells(const std::byte* from, std::byte* to, Rows rows) {
  for (std::size_t row = 0; row < rows.size(); ++row) {
    std::memcpy(to + row * width, from + std::size_t{rows[row]} * width, width);
  }
}

template <class Choose>
Column concatenate_column(std::span<const Batch> batches, std::size_t rows, Choose choose) {
  Column whole = Column::make(choose(batches.front()).type, rows);
  whole.payload = all_payloads(batches, choose);
  const std::size_t width = cell_width(whole.type);
  std::size_t done = 0;
  for (const Batch& batch : batches) {
    if (batch.rows == 0) continue;
    const Column& part = choose(batch);
    std::memcpy(whole.cells.get() + done * width, part.cells.get(), batch.rows * width);
    if (whole.null_flags) std::memcpy(whole.nulls() + done, part.nulls(), batch.rows);
    done += batch.rows;
  }
  return whole;
}

std::size_t weigh(const Column& column, std::size_t rows) {
  std::size_t bytes = rows * column.type.bytes();
  if (column.type.scalar == Scalar::Str) {
    for (const Text& text : std::span(column.as<const Text>(), rows)) bytes += text.is_inline() ? 0 : text.size;
  }
  return bytes;
}

}  // namespace

Column Column::make(const Type& type, std::size_t rows) {
  return {type, allocate(rows * cell_width(type)), type.optional ? allocate(rows) : nullptr, nullptr};
}

Column gather(const Column& column, Rows rows) {
  Column chosen = Column::make(column.type, rows.size());
  chosen.payload = column.payload;
  with_cell_width(column.type, [&](auto width) { gather_cells<width>(column.cells.get(), chosen.cells.get(), rows); });
  if (column.null_flags) gather_cells<1>(column.null_flags.get(), chosen.null_flags.get(), rows);
  return chosen;
}

Batch gather(const Batch& batch, Rows rows) {
  Batch chosen{.rows = rows.size(), .uncombined = batch.uncombined};
  chosen.columns.reserve(batch.columns.size());
  for (const Column& column : batch.columns) chosen.columns.push_back(gather(column, rows));
  if (batch.position) chosen.position = gather(*batch.position, rows);
  return chosen;
}

Column slice(const Column& column, std::size_t first) {
  Column rest = column;
  rest.cells = {column.cells, column.cells.get() + first * cell_width(column.type)};
  if (column.null_flags) rest.null_flags = {column.null_flags, column.null_flags.get() + first};
  return rest;
}

Batch slice(const Batch& batch, std::size_t first, std::size_t rows) {
  Batch part{.rows = rows, .uncombined = batch.uncombined};
  part.columns.reserve(batch.columns.size());
  for (const Column& column : batch.columns) part.columns.push_back(slice(column, first));
  if (batch.position) part.position = slice(*batch.position, first);
  return part;
}

Batch concatenate(std::span<const Batch> batches) {
  if (batches.size() == 1) return batches.front();
  Batch whole{.uncombined = batches.front().uncombined};
  for (const Batch& batch : batches) whole.rows += batch.rows;
  for (std::size_t column = 0; column < batches.front().columns.size(); ++column) {
    whole.columns.push_back(concatenate_column(batches, whole.rows, column_at(column)));
  }
  if (batches.front().position) whole.position = concatenate_column(batches, whole.rows, positions_of);
  return whole;
}

Column widen(Column column, const Type& type, std::size_t rows) {
  if (type.optional && !column.type.optional) {
    column.type.optional = true;
    column.null_flags = allocate(rows);
    std::fill_n(column.nulls(), rows, 0);
  }
  return column;
}

std::size_t weigh(const Batch& batch) {
  std::size_t bytes = batch.position ? weigh(*batch.position, batch.rows) : 0;
  for (const Column& column : batch.columns) bytes += weigh(column, batch.rows);
  return bytes;
}

std::size_t rows_within(const Batch& batch, std::size_t bytes) {
  std::size_t rows = batch.rows;
  for (std::size_t weight = weigh(batch); weight > bytes && rows > 1; weight = weigh(slice(batch, 0, rows))) {
    rows = std::clamp<std::size_t>(bytes / (weight / rows + 1), 1, rows / 2);
  }
  return rows;
}

}  // namespace cleave::columns
