#include "runtime/data/batch.hpp"

#include <algorithm>

namespace cleave::data {
namespace {

template <class Cell>
void gather_cells(const std::byte* from, std::byte* to, Rows rows) {
  for (std::size_t row = 0; row < rows.size(); ++row) {
    std::memcpy(to + row * sizeof(Cell), from + std::size_t{rows[row]} * sizeof(Cell), sizeof(Cell));
  }
}

template <class Choose>
Column concatenate_column(std::span<const Batch> batches, std::size_t rows, Choose choose) {
  Column whole = Column::make(choose(batches.front()).type, rows);
  const std::size_t width = cell_width(whole.type);
  std::shared_ptr<Arena> payloads;
  std::size_t done = 0;
  for (const Batch& batch : batches) {
    if (batch.rows == 0) continue;
    const Column& part = choose(batch);
    std::memcpy(whole.cells.get() + done * width, part.cells.get(), batch.rows * width);
    if (whole.null_flags) std::memcpy(whole.nulls() + done, part.nulls(), batch.rows);
    if (part.payload) {
      if (!payloads) payloads = std::make_shared<Arena>();
      payloads->hold(part.payload);
    }
    done += batch.rows;
  }
  whole.payload = payloads;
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
  const std::byte* const from = column.cells.get();
  switch (cell_width(column.type)) {
    case 1: gather_cells<std::uint8_t>(from, chosen.cells.get(), rows); break;
    case 4: gather_cells<std::uint32_t>(from, chosen.cells.get(), rows); break;
    case 8: gather_cells<std::uint64_t>(from, chosen.cells.get(), rows); break;
    default: gather_cells<Text>(from, chosen.cells.get(), rows);
  }
  if (column.null_flags) gather_cells<std::uint8_t>(column.null_flags.get(), chosen.null_flags.get(), rows);
  return chosen;
}

Batch gather(const Batch& batch, Rows rows) {
  Batch chosen{rows.size()};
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
  Batch part{rows};
  part.columns.reserve(batch.columns.size());
  for (const Column& column : batch.columns) part.columns.push_back(slice(column, first));
  if (batch.position) part.position = slice(*batch.position, first);
  return part;
}

Batch concatenate(std::span<const Batch> batches) {
  if (batches.size() == 1) return batches.front();
  Batch whole;
  for (const Batch& batch : batches) whole.rows += batch.rows;
  for (std::size_t column = 0; column < batches.front().columns.size(); ++column) {
    whole.columns.push_back(concatenate_column(
        batches, whole.rows, [column](const Batch& batch) -> const Column& { return batch.columns[column]; }));
  }
  if (batches.front().position) {
    whole.position =
        concatenate_column(batches, whole.rows, [](const Batch& batch) -> const Column& { return *batch.position; });
  }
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

}  // namespace cleave::data
