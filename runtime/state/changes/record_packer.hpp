#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "runtime/columns/batch.hpp"
#include "runtime/state/key_table.hpp"

namespace cleave::state {

using Word = std::uint64_t;
using RecordVisitor = std::function<void(const Word* record)>;

/// Turns rows into *records* of a few words and back. Two records are equal exactly if their rows have the same bits,
/// so -0.0 is not 0.0. A row's texts and arrays stand as one code, and are kept here once.
class RecordPacker {
 public:
  explicit RecordPacker(const std::vector<columns::Type>& types);

  /// The words of a record.
  [[nodiscard]] std::size_t width() const { return width_; }
  /// Writes a record for each row of the leading columns, `stride` words apart.
  void pack(std::span<const columns::Column> columns, std::size_t rows, Word* out, std::size_t stride);
  /// Appends the columns of these records.
  void unpack(std::span<const Word* const> records, std::vector<columns::Column>& out) const;

  /// Whether enough texts and arrays have come to pay for a `sweep` that looks at so many records.
  [[nodiscard]] bool wants_sweep(std::size_t records) const {
    return new_bytes_ > kept_bytes_ + records * sizeof(Word) + harmless_bytes;
  }
  /// Frees the texts and arrays of all records but those that `show` gives its visitor.
  void sweep(const std::function<void(const RecordVisitor&)>& show);

 private:
  static constexpr std::size_t harmless_bytes = std::size_t{16} << 10;

  struct Place {
    columns::Type type;
    bool is_coded = false;
    std::size_t offset = 0;  ///< In bytes. The null flag of an optional value follows it.
  };

  void pack_codes(const columns::Batch& coded, Word* out, std::size_t stride);

  std::vector<Place> places_;
  std::size_t width_ = 0;
  bool has_padding_ = false;
  std::optional<KeyTable> codes_;  ///< A record starts with its slot here.
  std::size_t kept_bytes_ = 0;     ///< About how much the last sweep left,
  std::size_t new_bytes_ = 0;      ///< and how much has come since.
};

}  // namespace cleave::state
