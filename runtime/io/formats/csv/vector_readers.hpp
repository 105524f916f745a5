#pragma once

#include <cstddef>
#include <cstdint>

#include "runtime/io/text/quick.hpp"

// Each of these reads what the quick reader of its kind does, but four rows at a time, with AVX2. It starts at `row`,
// stops before four rows of which it cannot read one, and gives the next row.
namespace cleave::io {

/// Where a cell's text is in its window.
struct Span {
  std::uint32_t begin;
  std::uint32_t end;
};

/// Cells of one column of the file, and where their values go.
struct CellRun {
  const char* text;
  const Span* spans;
  std::size_t rows;
  std::byte* values;
  std::size_t stride;  ///< In values.
  /// Cells of these sizes may be null.
  std::size_t empty_size;
  std::size_t null_size;
};

/// Of up to 16 bytes.
template <class Integer>
std::size_t read_four_integers(const CellRun& run, std::size_t row);
/// Of up to 16 bytes, with all their digits, of which there are from 1 to 7 after the mark.
std::size_t read_four_decimals(const CellRun& run, std::size_t row, quick::DecimalReader form);
/// Of up to 8 bytes.
template <class Float>
std::size_t read_four_floats(const CellRun& run, std::size_t row, char decimal);
/// Such as `2001-01-31`, in UTC.
std::size_t read_four_dates(const CellRun& run, std::size_t row);

}  // namespace cleave::io
