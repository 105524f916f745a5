#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "runtime/io/collector.hpp"
#include "runtime/io/formats/parquet/field_reader.hpp"

namespace cleave::io::parquet {

/// Makes batches of the rows of one row group, from front to back. It decodes the fields that the collector's filter
/// tests first, and builds cells only for the rows that pass. Throws Unreadable.
class GroupReader {
 public:
  /// The `number` is above 0, and tells this reader from the others of its decoder.
  GroupReader(const GroupInput& group, const FileLayout& layout, const Collector& collector, std::uint64_t number);

  /// The row after the last that was read.
  [[nodiscard]] std::int64_t row() const { return end_; }
  /// How many rows are best read next: more than a batch, while the filter leaves few of them.
  [[nodiscard]] std::size_t suitable_rows() const { return suitable_rows_; }
  [[nodiscard]] std::size_t most_rows() const { return most_rows_; }
  /// Gives the collector so many rows from `first` on, and counts them. It has a filler for each field that is not
  /// needed.
  void read(std::int64_t first, std::size_t rows, bool filters, std::span<const columns::Column> fillers,
            Collector& collector);

 private:
  struct Field {
    std::unique_ptr<FieldReader> reader{};  ///< Null if it need not be read.
    bool should_fit = false;                ///< The file's metadata says that every value does.
    bool may_pass_over = false;             ///< It has no bad row, so its values matter only in rows that are wanted.
    std::int64_t row = 0;                   ///< The reader's next.
    FieldValues values{};
    columns::RowList indices{};
    Misfits misfits{};
  };

  const FieldValues& values_of(std::size_t number);
  /// Of these among the rows in hand, or else of all.
  void add_batch(std::optional<columns::Rows> rows, std::span<const columns::Column> fillers, Collector& collector);
  void reject_misfits(std::size_t begin, std::size_t end, Collector& collector) const;

  std::uint64_t number_;
  std::vector<Field> fields_;
  std::size_t suitable_rows_;
  std::size_t most_rows_;
  // The rows in hand.
  std::int64_t begin_ = 0;
  std::int64_t end_ = 0;
};

}  // namespace cleave::io::parquet
