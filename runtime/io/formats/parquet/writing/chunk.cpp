#include "runtime/io/formats/parquet/writing/chunk.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <type_traits>

#include "planner/ir/error.hpp"
#include "runtime/io/crc.hpp"
#include "runtime/io/formats/parquet/codecs.hpp"
#include "runtime/io/formats/parquet/thrift.hpp"
#include "runtime/io/formats/parquet/writing/bounds.hpp"
#include "runtime/io/formats/parquet/writing/runs.hpp"
#include "runtime/io/formats/parquet/writing/values.hpp"

namespace cleave::io::parquet::writing {
namespace {

/// A page has whole rows: at most so many, and of about so many bytes before they are encoded.
constexpr std::size_t most_page_rows = std::size_t{1} << 16;
constexpr std::size_t usual_page_bytes = std::size_t{1} << 20;
/// A page's sizes have 31 bits, and zstd may add a little.
constexpr std::size_t largest_page_bytes = 2'000'000'000;

/// One column of a row group, in one piece.
template <class Cell>
struct FlatColumn {
  FlatColumn(std::span<const columns::Batch> batches, std::size_t index) {
    const ir::Type& type = batches.front().columns[index].type;
    const std::size_t elements = type.elements();
    for (const columns::Batch& batch : batches) rows += batch.rows;
    values.reserve(rows * elements);
    for (const columns::Batch& batch : batches) {
      const columns::Column& column = batch.columns[index];
      if (column.null_flags) nulls.insert(nulls.end(), column.nulls(), column.nulls() + batch.rows);
      if (type.is_array()) {
        for (std::size_t row = 0; row < batch.rows && elements != 0; ++row) {
          const Cell* const array = column.as<const Cell*>()[row];
          if (!column.is_null(row)) values.insert(values.end(), array, array + elements);
        }
      } else {
        append_cells(column, batch.rows);
      }
    }
  }

  void append_cells(const columns::Column& column, std::size_t count) {
    std::size_t kept = values.size();
    const Cell* const cells = column.as<const Cell>();
    values.insert(values.end(), cells, cells + count);
    const std::uint8_t* const flags = column.nulls();
    if (flags == nullptr) return;
    for (std::size_t row = 0; row < count; ++row) {
      values[kept] = cells[row];
      kept += flags[row] == 0 ? 1 : 0;
    }
    values.resize(kept);
  }

  [[nodiscard]] std::size_t bytes() const {
    std::size_t sum = values.size() * sizeof(Cell);
    if constexpr (std::is_same_v<Cell, columns::Text>) {
      for (const columns::Text& text : values) sum += text.is_inline() ? 0 : text.size;
    }
    return sum;
  }

  std::size_t rows = 0;
  std::vector<Cell> values;         ///< Of the rows that are not null.
  std::vector<std::uint8_t> nulls;  ///< A flag for each row, if the type is optional.
};

/// Appends the pages of a chunk, and keeps its metadata.
class PageWriter {
 public:
  PageWriter(std::string& out, const Leaf& leaf, const ChunkOptions& options)
      : out_(out), leaf_(leaf), options_(options), row_repetitions_(leaf.repetitions()) {}

  template <class Cell>
  ColumnMetaData write(const FlatColumn<Cell>& column) {
    const ChunkValues<Cell> values(column.values, leaf_.physical(), options_.level);
    metadata_ = {.type = leaf_.physical(), .encodings = {Encoding::Rle, values.encoding()}, .codec = Codec::Zstd};
    for (const SchemaElement& element : leaf_.schema) metadata_.path_in_schema.push_back(element.name);
    if (values.encoding() == Encoding::RleDictionary) {
      metadata_.encodings.push_back(Encoding::Plain);
      metadata_.dictionary_page_offset = static_cast<std::int64_t>(out_.size());
      put_plain(page_, values.entries(), leaf_.physical());
      end_page({.type = PageType::Dictionary,
                .dictionary_page_header =
                    DictionaryPageHeader{static_cast<std::int32_t>(values.entries().size()), Encoding::Plain}});
    }
    metadata_.data_page_offset = static_cast<std::int64_t>(out_.size());
    const std::size_t row_bytes = column.bytes() / column.rows + 1;
    const std::size_t page_rows = std::clamp<std::size_t>(usual_page_bytes / row_bytes, 1, most_page_rows);
    for (std::size_t first = 0, first_value = 0; first < column.rows; first += page_rows) {
      const std::size_t rows = std::min(page_rows, column.rows - first);
      const auto nulls =
          column.nulls.empty() ? std::span<const std::uint8_t>() : std::span(column.nulls).subspan(first, rows);
      const std::size_t present = rows - static_cast<std::size_t>(std::ranges::count(nulls, 1));
      const std::size_t levels = present * leaf_.levels_in_row + (rows - present);
      const std::size_t count = present * leaf_.field.type.elements();
      put_levels(rows, nulls);
      values.put(page_, first_value, count);
      first_value += count;
      if (levels > largest_page_bytes) fail_too_large();
      metadata_.num_values += static_cast<std::int64_t>(levels);
      end_page({.type = PageType::Data,
                .data_page_header = DataPageHeader{static_cast<std::int32_t>(levels), values.encoding(), Encoding::Rle,
                                                   Encoding::Rle}});
    }
    metadata_.statistics = column.values.empty() ? Statistics() : bounds_of(values.entries(), leaf_.physical());
    metadata_.statistics->null_count = metadata_.num_values - std::ssize(column.values);
    return std::move(metadata_);
  }

 private:
  void put_levels(std::size_t rows, std::span<const std::uint8_t> nulls) {
    if (leaf_.max_definition == 0) return;
    const std::uint8_t defined = leaf_.definition;
    if (leaf_.max_repetition == 0) {
      levels_.resize(rows);
      std::ranges::transform(nulls, levels_.begin(), [](std::uint8_t null) { return null ^ 1; });
      return put_level_runs(leaf_.max_definition);
    }
    const auto is_null = [&](std::size_t row) { return !nulls.empty() && nulls[row] != 0; };
    for (std::size_t row = 0; row < rows; ++row) {
      levels_.insert(levels_.end(), row_repetitions_.begin(),
                     is_null(row) ? row_repetitions_.begin() + 1 : row_repetitions_.end());
    }
    put_level_runs(leaf_.max_repetition);
    for (std::size_t row = 0; row < rows; ++row) {
      is_null(row) ? levels_.push_back(0) : levels_.resize(levels_.size() + leaf_.levels_in_row, defined);
    }
    put_level_runs(leaf_.max_definition);
  }

  void put_level_runs(unsigned highest) {
    std::string runs;
    put_hybrid(runs, levels_, static_cast<unsigned>(std::bit_width(highest)));
    levels_.clear();
    put_length(page_, static_cast<std::uint32_t>(runs.size()));
    page_ += runs;
  }

  void end_page(PageHeader header) {
    if (page_.size() > largest_page_bytes) fail_too_large();
    packed_.clear();
    compress_zstd(page_, options_.level, packed_);
    header.uncompressed_page_size = static_cast<std::int32_t>(page_.size());
    header.compressed_page_size = static_cast<std::int32_t>(packed_.size());
    header.crc = static_cast<std::int32_t>(crc_of(packed_));
    const std::size_t start = out_.size();
    thrift::write(out_, header);
    metadata_.total_uncompressed_size += static_cast<std::int64_t>(out_.size() - start + page_.size());
    out_ += packed_;
    metadata_.total_compressed_size += static_cast<std::int64_t>(out_.size() - start);
    page_.clear();
  }

  [[noreturn]] void fail_too_large() const {
    throw RunError(fmt::format("{}: error: a value of `{}` is too large for Parquet, whose pages hold 2 GB; use jsonl",
                               options_.output, leaf_.field.name));
  }

  std::string& out_;
  const Leaf& leaf_;
  const ChunkOptions& options_;
  const std::vector<std::uint8_t> row_repetitions_;
  ColumnMetaData metadata_;
  std::vector<std::uint8_t> levels_;
  std::string page_;
  std::string packed_;
};

}  // namespace

ColumnMetaData put_chunk(std::string& out, std::span<const columns::Batch> rows, std::size_t column, const Leaf& leaf,
                         const ChunkOptions& options) {
  return columns::with_cell_type(leaf.field.type.scalar, [&]<class Cell>(Cell) {
    return PageWriter(out, leaf, options).write(FlatColumn<Cell>(rows, column));
  });
}

}  // namespace cleave::io::parquet::writing
