#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "runtime/io/formats/parquet/metadata.hpp"

// The tree of a file's columns.
namespace cleave::io::parquet {

/// Groups are nested no deeper, so a level fits in a byte.
inline constexpr std::size_t deepest_nesting = 100;

/// What the values of a leaf mean. `Bytes` have no annotation, and a `Null` leaf has no values.
enum class Kind : std::uint8_t {
  Bool,
  Signed,
  Unsigned,
  Float,
  Decimal,
  Date,
  Timestamp,
  TimeOfDay,
  Interval,
  Text,
  Bytes,
  Uuid,
  Null,
  Unknown
};

struct LeafType {
  Physical physical = Physical::Boolean;
  Kind kind = Kind::Unknown;
  std::size_t width = 0;  ///< Bytes of a decoded value: one for a bool, and a `columns::Text` for a byte array.
  int bits = 0;           ///< Of an integer.
  int precision = 0;      ///< Of a decimal, like the next.
  int scale = 0;
  std::int64_t per_second = 0;  ///< The unit of a timestamp or a time of day.
  bool is_local = false;        ///< A date, or a timestamp that is not adjusted to UTC.
};

/// For messages, as in "it holds timestamps".
std::string describe(const LeafType& type);

struct Node {
  SchemaElement element;
  std::size_t parent = 0;
  std::vector<std::size_t> children{};
  /// The levels at which the node is there, and at which it repeats.
  std::uint8_t max_definition = 0;
  std::uint8_t max_repetition = 0;
  /// The leaves at and below it, numbered as the chunks of a row group are.
  std::size_t first_leaf = 0;
  std::size_t leaf_count = 0;
  LeafType type{};  ///< Of a leaf.

  [[nodiscard]] bool is_leaf() const { return children.empty() && leaf_count == 1; }
  /// It has one value, or null, in each row.
  [[nodiscard]] bool is_flat() const { return is_leaf() && max_repetition == 0; }
  [[nodiscard]] bool is_repeated() const { return element.repetition_type == Repetition::Repeated; }
  /// Whether it is annotated as one.
  [[nodiscard]] bool is_list() const;
  [[nodiscard]] bool is_map() const;
};

struct Schema {
  /// Throws Unreadable unless the elements make a tree.
  explicit Schema(std::vector<SchemaElement> elements);

  std::vector<Node> nodes;          ///< Depth first, from the root.
  std::vector<std::size_t> leaves;  ///< The node of each.

  [[nodiscard]] const Node& leaf(std::size_t number) const { return nodes[leaves[number]]; }
  /// The names from below the root down to the node, with dots between them.
  [[nodiscard]] std::string path_of(const Node& node) const;
};

}  // namespace cleave::io::parquet
