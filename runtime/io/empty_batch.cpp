#include "runtime/io/empty_batch.hpp"

#include <algorithm>
#include <cstring>

namespace cleave::io {

std::size_t rows_to_a_batch(const std::vector<ir::Field>& fields) {
  std::size_t row_bytes = 1;
  for (const ir::Field& field : fields) row_bytes += field.type.bytes();
  return std::clamp<std::size_t>(columns::batch_bytes / row_bytes, 1, columns::batch_rows);
}

columns::Column make_empty_column(const ir::Type& type, std::size_t rows, const columns::Owner& texts) {
  columns::Column column = columns::Column::make(type, rows);
  if (type.optional) std::fill_n(column.nulls(), rows, 0);
  if (type.scalar == ir::Scalar::Str) column.payload = texts;
  if (type.is_array()) {
    const std::size_t bytes = type.bytes();
    const auto elements = columns::allocate(rows * bytes);
    for (std::size_t row = 0; row < rows; ++row) column.as<std::byte*>()[row] = elements.get() + row * bytes;
    column.payload = elements;
  }
  return column;
}

columns::Batch make_empty_batch(const std::vector<ir::Field>& fields, std::size_t rows, const columns::Owner& texts) {
  columns::Batch batch{rows};
  batch.columns.reserve(fields.size());
  for (const ir::Field& field : fields) batch.columns.push_back(make_empty_column(field.type, rows, texts));
  return batch;
}

std::vector<columns::Column> filler_columns(const std::vector<ir::Field>& fields, const std::vector<bool>& needed,
                                            std::size_t rows) {
  const auto filled = [](std::size_t bytes, int byte) {
    auto memory = columns::allocate(bytes);
    std::memset(memory.get(), byte, bytes);
    return memory;
  };
  std::vector<columns::Column> fillers(fields.size());
  if (std::ranges::count(needed, false) == 0) return fillers;
  const auto zeros = filled(rows * sizeof(columns::Text), 0);
  const auto ones = filled(rows, 1);
  for (std::size_t field = 0; field < fields.size(); ++field) {
    if (needed[field]) continue;
    const ir::Type& type = fields[field].type;
    columns::Column& column = fillers[field] = {type, zeros, type.optional ? ones : nullptr};
    if (type.optional || !type.is_array()) continue;
    const auto elements = filled(type.bytes(), 0);
    column = columns::Column::make(type, rows);
    std::fill_n(column.as<std::byte*>(), rows, elements.get());
    column.payload = elements;
  }
  return fillers;
}

void set_null(const columns::Column& column, std::size_t row) {
  const std::size_t width = columns::cell_width(column.type);
  std::memset(column.cells.get() + row * width, 0, width);
  column.nulls()[row] = 1;
}

}  // namespace cleave::io
