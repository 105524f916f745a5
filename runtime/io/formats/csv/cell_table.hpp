#pragma once

#include <cstdint>
#include <vector>

#include "runtime/io/collector.hpp"
#include "runtime/io/formats/csv/layout.hpp"
#include "runtime/io/formats/csv/vector_readers.hpp"
#include "runtime/io/text/text_decoder.hpp"

namespace cleave::io {

/// The cells of one batch of CSV records, by column.
class CellTable {
 public:
  /// Makes room for a batch. The layout and the collector's fields are the same each time.
  void prepare(const CsvLayout& layout, const Collector& collector);

  /// For each cell of a record, a span for each row. The cells that no field reads share theirs.
  [[nodiscard]] Span* const* columns() const { return columns_.data(); }
  [[nodiscard]] bool is_read(std::size_t cell) const { return columns_[cell] != spans_.data(); }
  [[nodiscard]] std::int64_t* positions() { return positions_.data(); }

  /// Converts the first rows, a column at a time, and hands the collector those that may be wanted.
  void convert(const CsvLayout& layout, const InputSlice& window, std::size_t rows, Collector& collector);

 private:
  /// Of the batch's rows, whose positions it has.
  columns::Column convert_field(const CsvLayout& layout, const InputSlice& window, std::size_t index,
                                const columns::Batch& batch, Collector& collector) const;

  std::vector<Span> spans_;
  std::vector<Span*> columns_;
  std::vector<std::int64_t> positions_;
  std::vector<columns::Column> fillers_;
};

}  // namespace cleave::io
