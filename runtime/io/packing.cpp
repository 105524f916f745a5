#include "runtime/io/packing.hpp"

#include <algorithm>
#include <cstring>
#include <numeric>

namespace cleave::io {
namespace {

template <class Index>
std::shared_ptr<std::byte> narrow_indices(columns::Rows indices) {
  auto narrow = columns::allocate(indices.size() * sizeof(Index));
  std::ranges::transform(indices, reinterpret_cast<Index*>(narrow.get()),
                         [](std::uint32_t index) { return static_cast<Index>(index); });
  return narrow;
}

template <std::size_t width, class Index>
void look_up_cells(const std::byte* __restrict from, const std::byte* __restrict indices, std::size_t rows,
                   std::byte* __restrict to) {
#pragma GCC unroll 8
  for (std::size_t row = 0; row < rows; ++row) {
    std::memcpy(to + row * width, from + reinterpret_cast<const Index*>(indices)[row] * width, width);
  }
}

}  // namespace

PackedColumn::PackedColumn(const ir::Type& type, columns::Column dictionary, std::size_t size, columns::Rows indices)
    : type_(type),
      dictionary_(std::move(dictionary)),
      has_bytes_(size <= 1 << 8),
      indices_(has_bytes_ ? narrow_indices<std::uint8_t>(indices) : narrow_indices<std::uint16_t>(indices)) {}

columns::Column PackedColumn::unpack(std::size_t rows) const {
  columns::Column column = columns::Column::make(dictionary_.type, rows);
  column.payload = dictionary_.payload;
  columns::with_cell_width(column.type, [&](auto width) {
    const auto look_up = has_bytes_ ? look_up_cells<width, std::uint8_t> : look_up_cells<width, std::uint16_t>;
    look_up(dictionary_.cells.get(), indices_.get(), rows, column.cells.get());
  });
  return columns::widen(std::move(column), type_, rows);
}

columns::Batch Packing::unpack(columns::Batch batch) const {
  for (const auto& [place, column] : packed) batch.columns[place] = column.unpack(batch.rows);
  if (first_position) {
    batch.position = columns::Column::make({ir::Scalar::I64}, batch.rows);
    std::iota(batch.position->as<std::int64_t>(), batch.position->as<std::int64_t>() + batch.rows, *first_position);
  }
  return batch;
}

}  // namespace cleave::io
