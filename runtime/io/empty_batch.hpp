#pragma once

#include <vector>

#include "runtime/columns/batch.hpp"

// Batches that are filled a row at a time.
namespace cleave::io {

/// How many rows of these fields suit one batch.
std::size_t rows_to_a_batch(const std::vector<ir::Field>& fields);

/// Room for rows. No cell is null yet, and each array has memory of its own. `texts` keeps the long texts alive.
columns::Batch make_empty_batch(const std::vector<ir::Field>& fields, std::size_t rows, const columns::Owner& texts);
columns::Column make_empty_column(const ir::Type& type, std::size_t rows, const columns::Owner& texts);

/// A column for each field: valid cells if it is not needed, and otherwise none.
std::vector<columns::Column> filler_columns(const std::vector<ir::Field>& fields, const std::vector<bool>& needed,
                                            std::size_t rows);

void set_null(const columns::Column& column, std::size_t row);

/// Where the values of one row go.
struct RowSlot {
  const columns::Batch& batch;
  std::size_t row;
  columns::Arena& texts;
};

}  // namespace cleave::io
