#pragma once

#include <cstdint>
#include <string>

#include "runtime/io/address.hpp"

namespace cleave::io {

/// The part of a Layout that all text formats have.
struct TextLayout {
  std::string comment{};  ///< Starts the lines to pass over, unless it is empty.
  std::string null{};     ///< A second spelling of null, unless it is empty.
  std::string time{};     ///< The format of times, unless it is empty.
  std::string zone{};     ///< The rules of the zone of times that have no offset; empty for UTC.
  char decimal = '.';
  bool thousands = false;  ///< The decimal mark was named, so another mark may stand between groups of digits.
  /// Values are the cells of a table: nothing marks their types, and `decimal=` applies. Its format sets this.
  bool tabular = false;
  bool header = true;  ///< Values are found by their names, not by their order.
  /// If not empty, each line of the split is a bad row. Its reason is the line, in quotes, and then this.
  std::string fault{};

  std::int64_t skipped_lines = 0;  ///< At the start of the file. No decoder sees them, so this is not stored.

  static void tags(auto visit) {
    visit("comment", &TextLayout::comment);
    visit("null", &TextLayout::null);
    visit("time", &TextLayout::time);
    visit("zone", &TextLayout::zone);
    visit("decimal", &TextLayout::decimal);
    visit("thousands", &TextLayout::thousands);
    visit("header", &TextLayout::header);
    visit("fault", &TextLayout::fault);
  }
};

/// Checks the options that all text formats have.
TextLayout text_layout_of(const Address& address);

}  // namespace cleave::io
