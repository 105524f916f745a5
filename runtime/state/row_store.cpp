#include "runtime/state/row_store.hpp"

#include <algorithm>
#include <cstring>

#include "planner/ir/error.hpp"
#include "runtime/columns/compaction.hpp"
#include "runtime/columns/encoding.hpp"
#include "runtime/state/slot_scans.hpp"
#include "runtime/state/slots.hpp"

namespace cleave::state {
namespace {

constexpr std::size_t largest_copied_array = 4096;

template <class Cell>
void gather_cells(const void* from, columns::Rows rows, Cell* to) {
  const auto cell = [&](std::size_t index) { return static_cast<const Cell*>(from) + std::uint32_t{rows[index] + 1}; };
  if (step_by(rows, 0)) {
    std::fill_n(to, rows.size(), *cell(0));
    return;
  }
  if (step_by(rows, 1)) {
    std::copy_n(cell(0), rows.size(), to);
    return;
  }
  std::size_t index = 0;
  for (; index + columns::prefetch_distance < rows.size(); ++index) {
    __builtin_prefetch(cell(index + columns::prefetch_distance));
    to[index] = *cell(index);
  }
  for (; index < rows.size(); ++index) to[index] = *cell(index);
}

template <std::size_t width>
void scatter_cells(const void* from, columns::Rows rows, void* to) {
  const auto cell = [&](std::size_t index) {
    return static_cast<std::byte*>(to) + (std::size_t{rows[index]} + 1) * width;
  };
  for (std::size_t index = 0; index < rows.size(); ++index) {
    if (index + columns::prefetch_distance < rows.size())
      __builtin_prefetch(cell(index + columns::prefetch_distance), 1);
    std::memcpy(cell(index), static_cast<const std::byte*>(from) + index * width, width);
  }
}

/// Points the cells that were copied from `source` at memory that the arena keeps alive.
void adopt(const columns::Column& source, std::byte* cells, std::size_t rows, columns::Arena& arena) {
  const std::size_t bytes = source.type.bytes();
  if (bytes > largest_copied_array && columns::is_compact(source.payload, rows * bytes))
    return arena.hold(source.payload);
  columns::copy_payload(source.type, cells, rows, arena);
}

}  // namespace

RowStore::RowStore(const std::vector<columns::Type>& types) {
  columns_.reserve(types.size());
  for (const columns::Type& type : types) columns_.push_back({type});
  clear();
}

void RowStore::clear() {
  size_ = 0;
  for (Stored& stored : columns_) {
    const columns::Type& type = stored.type;
    stored.cells.clear();
    stored.nulls.clear();
    std::byte* const absent = stored.cells.extend(columns::cell_width(type));
    if (type.optional) *stored.nulls.extend(1) = 1;
    if (type.is_array() || type.scalar == columns::Scalar::Str) stored.arena = std::make_shared<columns::Arena>();
    if (type.is_array() && !type.optional) {
      const auto zeros = std::make_shared<columns::PageBuffer>();
      zeros->reserve(type.bytes());
      stored.arena->hold(zeros);
      columns::store(absent, zeros->start());
    }
  }
}

void RowStore::append(std::span<const columns::Column> columns, std::size_t rows) {
  if (rows == 0) return;
  set_size(size_ + rows);
  for (std::size_t index = 0; index < columns_.size(); ++index) {
    Stored& stored = columns_[index];
    const columns::Column& source = columns[index];
    const std::size_t bytes = rows * columns::cell_width(stored.type);
    std::byte* const cells = stored.cells.extend(bytes);
    std::memcpy(cells, source.cells.get(), bytes);
    if (stored.type.optional) std::copy_n(source.nulls(), rows, stored.nulls.extend(rows));
    if (stored.arena) adopt(source, cells, rows, *stored.arena);
  }
}

void RowStore::grow_to(std::size_t rows) {
  if (rows <= size_) return;
  set_size(rows);
  for (Stored& stored : columns_) {
    stored.cells.grow_to((rows + 1) * columns::cell_width(stored.type));
    if (stored.type.optional) stored.nulls.grow_to(rows + 1);
  }
}

void RowStore::set_size(std::size_t rows) {
  if (rows >= absent) throw RunError("error: one shard must keep over 4 billion rows; use more --shards");
  size_ = rows;
}

void RowStore::overwrite(columns::Rows rows, std::span<const columns::Column> columns) {
  for (std::size_t index = 0; index < columns_.size(); ++index) {
    Stored& stored = columns_[index];
    const columns::Column source = columns::widen(columns[index], stored.type, rows.size());
    std::shared_ptr<std::byte> cells = source.cells;
    if (stored.arena) {
      const std::size_t bytes = rows.size() * columns::cell_width(stored.type);
      cells = columns::allocate(bytes);
      std::memcpy(cells.get(), source.cells.get(), bytes);
      adopt(source, cells.get(), rows.size(), *stored.arena);
    }
    columns::with_cell_width(stored.type,
                             [&](auto width) { scatter_cells<width>(cells.get(), rows, stored.cells.data()); });
    if (stored.type.optional) scatter_cells<1>(source.nulls(), rows, stored.nulls.data());
  }
}

columns::Column RowStore::gather(columns::Rows rows, std::size_t index) const {
  const Stored& stored = columns_[index];
  columns::Column column = columns::Column::make(stored.type, rows.size());
  column.payload = stored.arena;
  if (stored.type.is_array()) {
    gather_cells(stored.cells.data(), rows, column.as<const void*>());
  } else {
    columns::with_cell_type(stored.type.scalar,
                            [&]<class Cell>(Cell) { gather_cells(stored.cells.data(), rows, column.as<Cell>()); });
  }
  if (stored.type.optional) gather_cells(stored.nulls.data(), rows, column.nulls());
  return column;
}

void RowStore::gather(columns::Rows rows, std::vector<columns::Column>& out) const {
  for (std::size_t index = 0; index < columns_.size(); ++index) out.push_back(gather(rows, index));
}

columns::Column RowStore::view(std::size_t column) const {
  const Stored& stored = columns_[column];
  return {stored.type, columns::borrow(stored.cells.data() + columns::cell_width(stored.type)),
          columns::borrow(stored.type.optional ? stored.nulls.data() + 1 : nullptr), stored.arena};
}

}  // namespace cleave::state
