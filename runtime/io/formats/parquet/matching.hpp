#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "runtime/io/fields/file_fields.hpp"
#include "runtime/io/formats/parquet/layout.hpp"
#include "runtime/io/formats/parquet/schema.hpp"

namespace cleave::io::parquet {

/// The nodes that a field can name: the file's columns and what their structs hold, by their paths.
struct NamedNodes {
  explicit NamedNodes(const Schema& schema);

  std::vector<std::size_t> nodes;
  std::vector<std::string> names;
};

/// The first names of columns, for a message.
std::string list_some(const std::vector<std::string>& names);

/// Leaves out the fields that the file may lack, and gives the layout the nodes of the others. Throws Unreadable.
void match_fields(const Schema& schema, const Address& address, FileFields& fields, FileLayout& layout);

}  // namespace cleave::io::parquet
