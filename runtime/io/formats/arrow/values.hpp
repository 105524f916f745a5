#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "runtime/columns/batch.hpp"
#include "runtime/io/byte_stream.hpp"
#include "runtime/io/formats/arrow/slice.hpp"
#include "runtime/io/formats/parquet/conversion.hpp"

namespace cleave::io::arrow {

/// A Slice as a shard has read it. It has the shape of what its type has `meant`.
struct Values {
  std::size_t count = 0;
  std::shared_ptr<std::byte> nulls{};  ///< A byte for each value, unless none is null.
  columns::Column cells{};             ///< Of a leaf. It is not optional, and a null has any valid cell.
  parquet::Misfits misfits{};          ///< Of a leaf. They may be of nulls.
  std::vector<std::size_t> offsets{};  ///< Of a list or a map: where each starts in its child, and where the last ends.
  std::vector<Values> children{};

  [[nodiscard]] std::uint8_t* null_flags() const { return reinterpret_cast<std::uint8_t*>(nulls.get()); }
  [[nodiscard]] bool is_null(std::size_t index) const { return nulls && null_flags()[index] != 0; }
  /// The first among the values in begin..end, or null.
  [[nodiscard]] const parquet::Misfit* find_misfit(std::size_t begin, std::size_t end) const;
};

/// Reads the slices of one split. Throws a RunError for offsets, indices and views that are out of range.
class ValueReader {
 public:
  ValueReader(const StoredFile& file, const std::string& name) : file_(file), name_(name) {}

  /// Converts each leaf to the scalar, or else to its own.
  Values read(const Type& type, const Slice& slice, std::optional<ir::Scalar> to);

 private:
  /// The texts of a slice, as cells.
  struct Texts {
    std::shared_ptr<std::byte> cells;
    columns::Owner data;
    bool is_ascii = false;
  };

  [[nodiscard]] std::shared_ptr<std::byte> fetch(std::uint64_t offset, std::size_t size) const;
  /// A byte for each bit, which is 1 if the bit is `one`.
  [[nodiscard]] std::shared_ptr<std::byte> fetch_bits(std::uint64_t offset, const Slice& slice, bool one) const;
  /// As `parquet::Conversion` takes them.
  [[nodiscard]] std::shared_ptr<std::byte> fetch_fixed(const Type& type, const Slice& slice) const;
  /// From 0. The last is `total`.
  [[nodiscard]] std::vector<std::size_t> fetch_offsets(const Type& type, const Slice& slice, std::size_t total) const;
  [[nodiscard]] Texts fetch_texts(const Type& type, const Slice& slice) const;
  [[nodiscard]] Texts fetch_views(const Slice& slice, const Values& values) const;
  void read_leaf(const Type& type, const Slice& slice, ir::Scalar to, Values& values) const;
  void look_up(const Type& type, const Slice& slice, std::optional<ir::Scalar> to, Values& values);

  const StoredFile& file_;
  const std::string& name_;
  /// The last dictionary of each type, with the scalar that it was read as.
  std::map<std::pair<const Type*, std::optional<ir::Scalar>>, std::pair<Slice, Values>> dictionaries_;
};

}  // namespace cleave::io::arrow
