#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <tuple>
#include <vector>

#include "runtime/io/formats/arrow/matching.hpp"
#include "runtime/io/formats/arrow/slice.hpp"
#include "runtime/io/lent_memory.hpp"
#include "runtime/io/split.hpp"

namespace cleave::io::arrow {

/// The matched columns of a frame, in the launcher.
class Rows {
 public:
  /// `name` is for messages.
  Rows(std::string name, Match match);

  [[nodiscard]] std::uint64_t count() const { return count_; }
  /// The values of its largest dictionary. Each split has all of those.
  [[nodiscard]] std::uint64_t longest_dictionary() const { return longest_dictionary_; }
  [[nodiscard]] std::string layout(bool skips_bad_rows) const;

 private:
  friend class Slicer;

  std::string name_;
  Match match_;
  std::vector<std::vector<std::uint64_t>> chunk_ends_;  ///< For each column.
  std::uint64_t count_ = 0;
  std::uint64_t longest_dictionary_ = 0;
};

/// Makes one split of some runs of rows. It reads the ends of offsets and the views of long texts, and no other values.
class Slicer {
 public:
  explicit Slicer(const Rows& rows) : rows_(rows) {}

  /// Throws a RunError for buffers that point outside their arrays.
  void add(std::uint64_t begin, std::uint64_t end);

  [[nodiscard]] std::uint64_t bytes() const { return size_; }
  [[nodiscard]] std::uint64_t dictionary_bytes() const { return dictionary_bytes_; }

  /// It lacks a layout. With a `path` it is a range of lent memory, unless that is too scattered. Otherwise it holds a
  /// copy, which does not depend on where the buffers lie.
  [[nodiscard]] Split finish(const std::string& path = {}) const;

 private:
  Slice slice(const Type& type, const Array& array, std::uint64_t begin, std::uint64_t count);
  Slice slice_dictionary(const Type& type, const Array& array);
  void slice_long_texts(const Array& array, std::uint64_t first, Slice& slice);
  /// Gives the offset of these bytes in the split's file.
  std::uint64_t lend(const void* buffer, std::uint64_t offset, std::uint64_t size);

  const Rows& rows_;
  Index index_;
  std::vector<LentPiece> pieces_;
  std::uint64_t size_ = 0;
  std::uint64_t dictionary_bytes_ = 0;
  std::uint64_t row_count_ = 0;
  /// Chunks often share one.
  std::map<std::tuple<const Type*, std::vector<const void*>, std::int64_t, std::int64_t>, Slice> dictionaries_;
};

}  // namespace cleave::io::arrow
