#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "runtime/io/fields/supplement.hpp"
#include "runtime/io/format.hpp"

namespace cleave::io {

/// Parses the splits of one input, in any order, each with the decoder of the format that it names.
class Parser {
 public:
  /// `needed` has a flag for each field, as in a Projection. If it is empty, all are.
  explicit Parser(std::vector<ir::Field> fields, std::vector<bool> needed = {}, ir::Condition wanted = {});

  /// Before the first split. The caller must then unpack each batch that has a Packing.
  void allow_packing() { projection_.packs = true; }
  /// A row is bad if this field is further ahead of the clock than its split's arrival allows.
  void watch_time(std::size_t field) { time_field_ = field; }
  /// From now on, good rows may also be left out if they do not meet the condition, or fail one of the filters.
  void narrow(ir::Condition bounds, std::vector<KeyFilter> filters);

  /// The bytes that `parse` is likely to read of the file that the split is a range of.
  std::vector<ByteRange> ranges_of(const Split& split);

  /// `start` replaces the guess. It may lie past the split's end, when one record covers the whole split.
  /// `file` replaces the one that the split is a range of.
  ParsedSplit parse(const Split& split, std::int64_t base, std::optional<std::uint64_t> start = {},
                    const StoredFile* file = nullptr);

  /// Some senders' splits that were parsed as one text, in which each line is a good row.
  struct Joint {
    ParsedSplit parsed;
    std::vector<std::int64_t> lines;  ///< Of each split.
  };
  /// How many of the leading splits it may pay to parse as one. At least 1.
  static std::size_t count_joinable(std::span<const Split> splits);
  /// For so many. Nothing if any line is not a good row: each split must then be parsed alone.
  std::optional<Joint> parse_jointly(std::span<const Split> splits, std::int64_t base);

  /// Gives each of these rows, which are in order, its text. The extent is the one that `parse` found for the split.
  void copy_texts(const Split& split, std::int64_t base, const Extent& extent, std::span<BadRow> rows,
                  const StoredFile* file = nullptr);

 private:
  void adopt_layout(const Split& split);
  [[nodiscard]] const Projection& stored() const { return supplier_ ? supplier_->stored() : projection_; }
  /// Null if the split holds its bytes.
  std::unique_ptr<StoredFile> open(const Split& split);

  Projection projection_;
  std::optional<std::size_t> time_field_;
  std::string encoded_layout_;
  bool skips_bad_rows_ = false;
  std::optional<Supplier> supplier_;  ///< If the file lacks any fields.
  std::optional<RowFilter> filter_;   ///< Of the stored fields.
  std::unique_ptr<Decoder> decoder_;
};

}  // namespace cleave::io
