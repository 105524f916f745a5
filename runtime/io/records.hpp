#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "runtime/io/layout.hpp"

// Where records end: the one grammar behind cutting an input into blocks and parsing them.
namespace cleave::io {

std::int64_t count_line_breaks(std::string_view text);

inline constexpr std::string_view quote_cure =
    "a quote inside a quoted cell is written twice, and a file that quotes no cell needs `quote=no`";

/// One CSV record. Offsets are into the text that was split.
struct Record {
  enum class Kind : std::uint8_t {
    Cells,
    Empty,       ///< A comment, or nothing but separators.
    Stray,       ///< Text follows a closing quote.
    Unclosed,    ///< The input ends inside a quoted cell.
    Incomplete,  ///< The rest is still to come.
  };
  struct Cell {
    std::size_t begin = 0;  ///< Quotes around the cell are left out.
    std::size_t end = 0;
    bool quoted = false;
  };

  Kind kind = Kind::Incomplete;
  std::size_t end = 0;  ///< After its line break.
  std::size_t count = 0;
  std::vector<Cell> cells;  ///< The first `most_cells` of them.
  std::size_t most_cells = 0;
  Cell culprit;  ///< The stray or unclosed cell.
};

/// Splits the record that starts at `at`. `final` says that nothing follows the text.
void split_record(std::string_view text, std::size_t at, bool final, const Layout& layout, Record& record);

/// Halves each pair of quotes in place, and gives the new size.
std::size_t unescape(char* cell, std::size_t size);

/// Where a CSV record probably starts, at or after the line start `at`, going by the quotes that follow.
std::optional<std::size_t> guess_record(std::string_view text, std::size_t at, char separator);

/// Just after the `,` or `]` that ends the element of a JSON array which starts at `at`.
std::optional<std::size_t> end_of_element(std::string_view text, std::size_t at);

}  // namespace cleave::io
