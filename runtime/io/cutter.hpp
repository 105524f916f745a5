#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "runtime/io/address.hpp"
#include "runtime/io/source.hpp"
#include "runtime/io/system.hpp"

namespace cleave::io {

/// What the files of one source have in common.
struct Reading {
  Address address;
  std::vector<graph::Field> fields;
  std::optional<std::size_t> rows;  ///< About how many to a block.
};

/// The encoding to convert from, unless it is UTF-8.
std::optional<std::string> foreign_encoding(const Address& address);

/// Cuts one file or pipe into blocks, and hands each over as soon as it is known. Waits for the input.
void cut_into_blocks(const Reading& reading, const std::string& path, const Event& stop,
                     const std::function<void(Block)>& hand_over);

}  // namespace cleave::io
