#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "runtime/columns/batch.hpp"
#include "runtime/io/formats/parquet/conversion.hpp"
#include "runtime/io/formats/parquet/dictionary.hpp"
#include "runtime/io/formats/parquet/hybrid.hpp"
#include "runtime/io/formats/parquet/pages.hpp"
#include "runtime/io/formats/parquet/values.hpp"

namespace cleave::io::parquet {

/// What a leaf has for some whole rows.
struct Entries {
  /// One of each for every entry, even if the leaf stores none. A row starts at each repetition level of 0.
  std::vector<std::uint8_t> repetitions;
  std::vector<std::uint8_t> definitions;
  columns::Column values;  ///< One for each entry at the leaf's `max_definition`. It is not optional.
  std::size_t value_count = 0;
  Misfits misfits;  ///< Among the values.
};

/// Reads the chunk of one leaf from its first row on. Throws Unreadable, with the column's name.
class LeafReader {
 public:
  /// The chunk has `rows` rows. The source must outlast the reader.
  LeafReader(const Schema& schema, std::size_t leaf, const ColumnMetaData& chunk, std::uint64_t rows,
             PageSource& source, Conversion conversion);

  /// Of a leaf that is not repeated: a cell for each row. Unless it is `optional`, a null is a misfit.
  columns::Column read_column(std::size_t rows, bool optional, Misfits& misfits);
  /// The same, but as indices into the chunk's dictionary if every row has one. They are kept in the list.
  FieldValues read_indexed(std::size_t rows, bool optional, Misfits& misfits, columns::RowList& indices);
  /// Of any leaf. It replaces the entries, and reuses their memory.
  void read_entries(std::size_t rows, Entries& entries);
  /// Where it can, it passes over pages without reading them.
  void skip(std::uint64_t rows);

 private:
  /// Where converted values go.
  struct Target {
    Misfits& misfits;
    std::shared_ptr<columns::Arena> texts{};  ///< Made when it is needed, and then among the owners.
    std::vector<columns::Owner> owners{};
  };

  void open_page();
  void unpack_page();
  bool share_values(std::size_t count, columns::Column& column);
  void read_values(std::size_t count, std::byte* cells, std::size_t first_index, Target& target);
  void read_among_nulls(std::size_t count, std::size_t first_row, const columns::Column& column, Target& target);
  const ChunkDictionary& dictionary();
  columns::Rows read_indices(std::size_t rows, columns::RowList& indices);
  columns::Column fill_column(std::size_t rows, bool optional, columns::Rows leading, Misfits& misfits);
  std::size_t read_repetitions(std::size_t& rows, std::vector<std::uint8_t>& repetitions, bool& ended);
  void fill_entries(std::size_t rows, Entries& entries);
  void skip_flat(std::uint64_t rows);

  std::string path_;
  std::uint8_t max_repetition_;
  std::uint8_t max_definition_;
  std::uint64_t rows_left_;  ///< Counted only for entries.
  Conversion conversion_;
  std::size_t cell_bytes_;
  PageSource& source_;
  PageReader pages_;
  std::unique_ptr<ChunkDictionary> dictionary_;

  // The page in hand.
  PageBytes page_;
  std::size_t entries_left_ = 0;
  Hybrid repetitions_;
  Hybrid definitions_;
  Hybrid indices_;
  std::unique_ptr<ValueDecoder> values_;  ///< Null if it has indices.
  std::vector<std::uint8_t> repetitions_ahead_;
  std::size_t next_ahead_ = 0;
};

}  // namespace cleave::io::parquet
