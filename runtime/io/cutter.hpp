#pragma once

#include <optional>
#include <string>
#include <vector>

#include "runtime/io/address.hpp"
#include "runtime/io/block_queue.hpp"

namespace cleave::io {

/// What the files of one source have in common.
struct Reading {
  Address address;
  std::vector<graph::Field> fields;
  std::optional<std::size_t> rows;  ///< About how many to a block.
  bool shared_files = true;         ///< A block may name a range of a file instead of holding its bytes.
};

/// The encoding to convert from, unless it is UTF-8.
std::optional<std::string> foreign_encoding(const Address& address);

inline constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";

/// Cuts one file or pipe into blocks, and queues each as soon as it is known. Waits for the input.
/// `from` has the file's number, and an offset that is 0 or that of an earlier block's `after`.
void cut_into_blocks(const Reading& reading, const std::string& path, Cursor from, BlockQueue& queue);

}  // namespace cleave::io
