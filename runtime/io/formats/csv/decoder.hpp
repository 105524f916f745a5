#pragma once

#include <cstdint>
#include <vector>

#include "runtime/io/formats/csv/cell_table.hpp"
#include "runtime/io/formats/csv/records.hpp"
#include "runtime/io/text/text_decoder.hpp"

namespace cleave::io {

class OddLines;

/// Reads CSV in three passes over what fits the cache: it marks every separator, quote and line break; walks the marks
/// to find the cells of regular records, leaving any other record to `split_record`; and converts column by column.
class CsvDecoder final : public TextDecoder {
 public:
  explicit CsvDecoder(const Layout& layout) : TextDecoder(layout), layout_(layout.as<CsvLayout>()) {}

 private:
  std::size_t read(const InputSlice& window, std::size_t at, Collector& collector) override;
  [[nodiscard]] std::optional<std::size_t> guess_record(std::string_view text, std::size_t line_start) const override;
  [[nodiscard]] std::string_view record_at(std::string_view text, std::size_t at) const override;

  void mark(const InputSlice& window, std::size_t at);
  std::size_t take_regular(const InputSlice& window, std::size_t at, const OddLines& odd, Collector& collector);
  /// Takes the next records together if they are regular and have no quotes, and gives the offset after them.
  std::size_t take_bare(const InputSlice& window, std::size_t at, const OddLines& odd, std::size_t capacity);
  /// Of the record in hand, whose text this is. Gives any notice that is due.
  bool is_row(std::string_view text, std::int64_t line, Collector& collector) const;
  void take_record(const InputSlice& window, std::size_t at, Collector& collector);

  const CsvLayout layout_;
  /// Offsets, ending with that of a zero in the window's padding.
  std::vector<std::uint32_t> marks_;
  const std::uint32_t* next_mark_ = nullptr;
  const std::uint32_t* marks_end_ = nullptr;
  std::size_t marked_until_ = 0;
  bool may_be_bare_ = false;  ///< Once `take_bare` has met a record that it cannot take, it leaves the chunk alone.
  Record record_;
  bool all_optional_ = false;
  CellTable table_;
  std::size_t rows_ = 0;
};

}  // namespace cleave::io
