#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "runtime/columns/batch.hpp"
#include "runtime/columns/buffer.hpp"

namespace cleave::state {

/// Rows that come in any order, each with the place at which it is to be found. It shares their texts and arrays.
class PlacedRows {
 public:
  explicit PlacedRows(const std::vector<columns::Type>& types);

  /// Makes room for the places below this one.
  void grow_to(std::size_t places);
  void put(columns::Rows places, std::span<const columns::Column> columns);
  /// Lets go of the texts and arrays. No place may be read until it is put again.
  void forget();
  /// Valid until the next `grow_to`.
  [[nodiscard]] columns::Column view(std::size_t column) const;
  [[nodiscard]] std::size_t width() const { return columns_.size(); }

 private:
  struct Stored {
    columns::Type type;
    columns::Buffer<std::byte> cells{};
    columns::Buffer<std::uint8_t> nulls{};
    std::shared_ptr<columns::Arena> payloads{};
  };

  std::vector<Stored> columns_;
};

}  // namespace cleave::state
