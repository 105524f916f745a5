#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <vector>

#include "runtime/columns/batch.hpp"
#include "runtime/columns/buffer.hpp"

namespace cleave::state {

/// One row for each slot, which a later one replaces. A slot has a block of its own for the row's long texts and
/// arrays, and uses it again for the next. So no input is kept alive, and a steady stream allocates nothing.
class LastRows {
 public:
  explicit LastRows(const std::vector<columns::Type>& types);

  void grow_to(std::size_t slots);
  /// Gives each of the slots, which differ, the row that stands at the same place in `rows`.
  void write(columns::Rows slots, std::span<const columns::Column> columns, columns::Rows rows);
  /// The rows of these slots, which have all been written, in memory of their own.
  [[nodiscard]] std::vector<columns::Column> read(columns::Rows slots) const;

 private:
  struct Stored {
    columns::Type type;
    columns::Buffer<std::byte> cells{};
    columns::Buffer<std::uint8_t> nulls{};
  };
  struct Block {
    std::unique_ptr<char[]> bytes;
    std::size_t size = 0;
  };

  /// Points the slot's views at copies in its block.
  void adopt_values(std::uint32_t slot);

  std::vector<Stored> columns_;
  std::vector<std::size_t> arrays_;  ///< Among the columns, as are the texts.
  std::vector<std::size_t> texts_;
  std::vector<Block> blocks_;  ///< By slot, if there are arrays or texts.
};

}  // namespace cleave::state
