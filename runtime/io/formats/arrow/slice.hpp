#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/io/formats/arrow/array.hpp"

// What a split says of some rows of a frame. It stands for a file that has, end to end, the parts of the buffers that
// those rows take. Journals store all of this.
namespace cleave::io::arrow {

inline constexpr std::string_view format_name = "arrow";

/// The part of a Layout.
struct FrameLayout {
  std::string columns;  ///< An encoded `Header`.
  static void tags(auto visit) { visit("columns", &FrameLayout::columns); }
};

/// The types of a `Match`, each with the name of its column.
struct Header {
  std::vector<Type> types;
  std::vector<std::uint64_t> ends;
  void serialize(auto& archive) { archive(types, ends); }
};

/// Some values of one array, by the offsets of their buffers in that file.
struct Slice {
  std::uint64_t count = 0;
  std::optional<std::uint64_t> validity{};
  std::uint8_t first_bit = 0;  ///< Of that, and of bools.
  std::uint64_t values = 0;    ///< Or offsets, views or indices.
  std::uint64_t data = 0;      ///< The texts that are not in their views, in order.
  std::uint64_t data_size = 0;
  std::vector<Slice> children{};
  bool operator==(const Slice&) const = default;
  void serialize(auto& archive) { archive(count, validity, first_bit, values, data, data_size, children); }
};

/// Rows that lie in one chunk of every column.
struct Stretch {
  std::uint64_t rows = 0;
  std::vector<Slice> columns{};
  void serialize(auto& archive) { archive(rows, columns); }
};

/// In a split's `bytes` it follows the pieces that are lent. If there are none, the file follows it.
struct Index {
  std::uint64_t first_row = 0;
  std::vector<Stretch> stretches{};
  void serialize(auto& archive) { archive(first_row, stretches); }
};

}  // namespace cleave::io::arrow
