#pragma once

#include <memory>
#include <span>
#include <vector>

#include "runtime/columns/batch.hpp"
#include "runtime/columns/buffer.hpp"

namespace cleave::state {

/// Rows that an operator keeps, numbered from 0. It copies long texts and arrays, so that a few rows do not keep their
/// input's buffers alive, but shares large arrays that fill their buffer.
class RowStore {
 public:
  explicit RowStore(const std::vector<columns::Type>& types);

  void append(std::span<const columns::Column> columns, std::size_t rows);
  /// Adds rows of zeros, which are to be overwritten before they are read.
  void grow_to(std::size_t rows);
  /// The texts and arrays that were there are kept until `clear`. A column may lack an `optional`.
  void overwrite(columns::Rows rows, std::span<const columns::Column> columns);
  /// Drops the rows, but keeps the room for their cells. What was gathered stays valid.
  void clear();
  /// Appends these rows' columns, which share its texts and arrays. `absent` gives zeros, or a null.
  void gather(columns::Rows rows, std::vector<columns::Column>& out) const;
  [[nodiscard]] columns::Column gather(columns::Rows rows, std::size_t index) const;
  /// All of one column, valid until the next `append`.
  [[nodiscard]] columns::Column view(std::size_t column) const;
  [[nodiscard]] std::size_t size() const { return size_; }

 private:
  /// The first cell is that of the absent row, whose number plus one is 0.
  struct Stored {
    columns::Type type;
    columns::Buffer<std::byte> cells{};
    columns::Buffer<std::uint8_t> nulls{};
    std::shared_ptr<columns::Arena> arena{};
  };

  void set_size(std::size_t rows);

  std::vector<Stored> columns_;
  std::size_t size_ = 0;
};

}  // namespace cleave::state
