#pragma once

#include <cstdint>
#include <vector>

#include "runtime/io/formats/parquet/schema.hpp"

namespace cleave::io::parquet {

/// What a node of the schema means, whichever of the specification's forms of lists and maps it has.
struct Shape {
  enum class Form : std::uint8_t { Value, Struct, List, Map };

  Form form = Form::Value;
  const Node* node = nullptr;
  std::uint8_t present = 0;  ///< It is null at any lower definition level.
  std::uint8_t filled = 0;   ///< A list or a map is empty at any lower one.
  std::uint8_t repeats = 0;  ///< The repetition level of its elements after the first.
  /// A struct's members, a list's element, or a map's key and value.
  std::vector<Shape> parts{};
};

/// A map that has only keys is a list of them. A group that is annotated as what it cannot be is a struct.
Shape shape_of(const Schema& schema, const Node& node);

/// The lists within lists that a shape is, from the outermost, and then their element.
std::vector<const Shape*> list_levels(const Shape& shape);

}  // namespace cleave::io::parquet
