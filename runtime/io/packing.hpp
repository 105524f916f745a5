#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "runtime/columns/batch.hpp"

// A split's rows wait until all of it is parsed and confirmed. Until then some columns stay in a form that takes far
// less memory, so that their cells are made just before they are used, and are still in the cache.
namespace cleave::io {

/// Indices into a dictionary, of one byte or two.
class PackedColumn {
 public:
  /// A larger dictionary is not worth keeping.
  static constexpr std::size_t largest_dictionary = std::size_t{1} << 16;

  /// The dictionary has so many cells, and no nulls.
  PackedColumn(const ir::Type& type, columns::Column dictionary, std::size_t size, columns::Rows indices);

  [[nodiscard]] columns::Column unpack(std::size_t rows) const;

 private:
  ir::Type type_;
  columns::Column dictionary_;
  bool has_bytes_;
  std::shared_ptr<std::byte> indices_;
};

/// What a batch still lacks. The default is nothing.
struct Packing {
  std::vector<std::pair<std::size_t, PackedColumn>> packed{};  ///< With their places in the batch.
  std::optional<std::int64_t> first_position{};                ///< If its positions count up from this one.

  [[nodiscard]] columns::Batch unpack(columns::Batch batch) const;
};

}  // namespace cleave::io
