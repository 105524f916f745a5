#pragma once

#include <cstdint>
#include <span>

#include "runtime/columns/encoding.hpp"
#include "runtime/columns/selection.hpp"

namespace cleave::state {

/// The keys by which rows sort: a leading column for each of `descending`, and then `ties`, unless that is null.
columns::EncodedRows encode_sort_keys(const columns::Batch& rows, std::span<const std::uint8_t> descending,
                                      const columns::Column* ties);

/// The numbers of the rows in order of their keys. Rows with equal keys come in any order.
columns::RowList radix_sort(const columns::EncodedRows& keys, std::size_t rows);

/// The keys of these rows, as a column of positions.
columns::Column keys_as_positions(const columns::EncodedRows& keys, columns::Rows rows);

}  // namespace cleave::state
