#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "runtime/columns/selection.hpp"

namespace cleave::state {

/// Whether a column is one 64-bit integer for each row, as times are.
inline bool is_plain_integer(const columns::Type& type) {
  return info(type.scalar).storage == ir::Storage::I64 && !type.is_array() && !type.optional;
}

/// The order that `radix_sort` finds for the same `encode_sort_keys`, if the rows already lie in long stretches of it,
/// as those of a log do. Otherwise, and unless every key `is_plain_integer`, it soon gives up.
std::optional<columns::RowList> natural_merge(const columns::Batch& rows, std::span<const std::uint8_t> descending,
                                              const columns::Column* ties);

}  // namespace cleave::state
