#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/io/address.hpp"
#include "runtime/io/layout.hpp"

namespace cleave::schema {

/// How the table in a CSV file is laid out.
struct Dialect {
  char separator = ',';
  std::string comment;
  bool header = true;
  bool header_in_doubt = false;    ///< The types below the first row neither confirm nor refute it.
  std::vector<std::string> cells;  ///< Of the table's first row; a header's, without those of stray separators.
  std::size_t offset = 0;          ///< Where that row starts.
  bool titled = false;             ///< Rows that are not part of the table stand above it.
};

/// Judges by the start of a file, which is all of it if `final`, and keeps to the options that the address has.
/// Nothing if the text is no table.
std::optional<Dialect> find_dialect(std::string_view text, bool final, const io::Address& address,
                                    std::string_view path, const io::Layout& layout,
                                    std::optional<char> named_separator);

}  // namespace cleave::schema
