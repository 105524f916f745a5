#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>

#include "runtime/io/filters/row_filter.hpp"
#include "runtime/io/formats/parquet/conversion.hpp"
#include "runtime/io/formats/parquet/layout.hpp"
#include "runtime/io/formats/parquet/pages.hpp"

// How the columns of a row group become the values of a field.
namespace cleave::io::parquet {

class LeafReader;

/// A row group as a decoder has it. Readers may keep the schema and the source, but nothing else.
struct GroupInput {
  const Schema& schema;
  const Stretch& stretch;
  PageSource& source;
  const calendar::Zone* zone;

  /// The chunk of a leaf that some field reads.
  [[nodiscard]] const ColumnMetaData& chunk(std::size_t leaf) const;
  [[nodiscard]] std::unique_ptr<LeafReader> open(std::size_t leaf, ir::Scalar scalar) const;
};

/// Gives one field's values, from the first row of a row group on. Each field has its own, so they may be read in any
/// order. Throws Unreadable.
class FieldReader {
 public:
  virtual ~FieldReader() = default;
  /// Adds the rows whose values do not fit. Their cells must still be valid.
  virtual columns::Column read(std::size_t rows, Misfits& misfits) = 0;
  /// The same, or else indices into a dictionary, which it keeps in the list. A dictionary's column is not optional.
  virtual FieldValues read_values(std::size_t rows, Misfits& misfits, columns::RowList& /*indices*/) {
    return {read(rows, misfits)};
  }
  virtual void skip(std::uint64_t rows) = 0;
};

/// Why a node cannot give values of this type, or nothing.
std::string mismatch(const Schema& schema, const Node& node, const ir::Type& type);

/// Whether types and statistics show that all of the row group's values fit the field.
bool all_fit(const GroupInput& group, std::span<const std::size_t> nodes, const ir::Field& field);

/// There must be no `mismatch`.
std::unique_ptr<FieldReader> make_field_reader(const GroupInput& group, std::span<const std::size_t> nodes,
                                               const ir::Field& field);

/// The reason of a Misfit that is null.
std::string null_reason(const ir::Type& type);

}  // namespace cleave::io::parquet
