#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "runtime/io/formats/parquet/metadata.hpp"

// What the splits of a Parquet file tell a decoder. Journals store these, so a tag or an id never changes its meaning.
namespace cleave::io::parquet {

/// What all the splits of a file share.
struct FileLayout {
  std::string footer{};  ///< In Thrift, without its row groups and its keys and values.
  /// The nodes of the schema that each field matches, one field after another, and where each field's end.
  std::vector<std::size_t> nodes{};
  std::vector<std::size_t> node_ends{};
  std::string zone{};  ///< The rules of the zone of dates and local timestamps; empty for UTC.

  [[nodiscard]] std::span<const std::size_t> nodes_of(std::size_t field) const {
    return std::span(nodes).first(node_ends[field]).subspan(field == 0 ? 0 : node_ends[field - 1]);
  }

  static void tags(auto visit) {
    visit("footer", &FileLayout::footer);
    visit("nodes", &FileLayout::nodes);
    visit("node_ends", &FileLayout::node_ends);
    visit("zone", &FileLayout::zone);
  }
};

/// Some of the rows of one row group.
struct Stretch {
  std::int64_t group_start = 0;  ///< The rows of the file before the group.
  std::int64_t group_rows = 0;
  std::int64_t begin = 0;  ///< Rows of the group, like the next.
  std::int64_t end = 0;
  std::vector<std::int32_t> leaves{};    ///< Those that fields read, in order.
  std::vector<ColumnMetaData> chunks{};  ///< Of those. The first page is at `data_page_offset`.

  static void fields(auto& self, auto visit) {
    visit(1, "group_start", self.group_start);
    visit(2, "group_rows", self.group_rows);
    visit(3, "begin", self.begin);
    visit(4, "end", self.end);
    visit(5, "leaves", self.leaves);
    visit(6, "chunks", self.chunks);
  }
};

/// A split's `bytes` start with this, in Thrift. Unless the split is a range of a file, the chunks follow, and their
/// offsets count from there. Cursors and extents count rows.
struct Piece {
  std::vector<Stretch> stretches{};  ///< Neighbours, in order. There is at least one.

  static void fields(auto& self, auto visit) { visit(1, "stretches", self.stretches); }
};

}  // namespace cleave::io::parquet
