#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "runtime/columns/arena.hpp"
#include "runtime/io/formats/parquet/schema.hpp"

// Columns in Arrow's layout, in the memory of the process that launches a job.
namespace cleave::io::arrow {

/// Which buffers and children an array has. Journals store these numbers.
enum class Form : std::uint8_t {
  Unknown = 0,
  Null = 1,
  Bits = 2,
  Fixed = 3,
  Bytes = 4,
  Views = 5,
  List = 6,
  FixedList = 7,
  Map = 8,
  Struct = 9,
  Member = 10,      ///< A struct that stands for one of its members, which is its type's only child.
  Dictionary = 11,  ///< Its format is that of the indices, and its child the dictionary.
};

struct Type {
  /// From a format string of Arrow's C interface. What Cleave cannot read is `Unknown`.
  static Type of(std::string format, std::vector<Type> children = {});
  static Type dictionary(std::string index_format, Type values);

  std::string name;
  std::string format;
  Form form = Form::Unknown;
  /// The bytes of a value, an offset or an index; the length of a fixed list; the place of a `Member`.
  std::uint64_t width = 0;
  std::vector<Type> children;
  void serialize(auto& archive) { archive(name, format, form, width, children); }

  /// For a struct, or a `Member` that stands for one.
  [[nodiscard]] Type member(std::size_t place) const;
  /// What a `Member` or a `Dictionary` stands for, and otherwise itself.
  [[nodiscard]] const Type& meant() const;
  [[nodiscard]] bool is_list() const { return form == Form::List || form == Form::FixedList; }
  [[nodiscard]] bool is_leaf() const { return children.empty() && form != Form::Struct; }
  /// The Parquet column that holds the same values, and whose conversions therefore apply.
  [[nodiscard]] parquet::LeafType leaf() const;
};

/// As the C interface has it, except that a dictionary is the only child of its indices.
struct Array {
  std::int64_t length = 0;
  std::int64_t offset = 0;
  std::int64_t null_count = 0;  ///< -1 if it is not known.
  std::vector<const void*> buffers{};
  std::vector<Array> children{};
  columns::Owner owner{};  ///< Of the buffers, unless an array above it has one.
};

/// Why an array does not have the buffers and children that its type needs, or nothing. It reads no buffer.
std::string flaw_of(const Type& type, const Array& array);

using Chunks = std::vector<Array>;

struct Column {
  std::string name;
  Type type;
  std::shared_ptr<const Chunks> chunks;

  [[nodiscard]] std::uint64_t rows() const;
};

inline bool bit_at(const void* bits, std::uint64_t index) {
  return (static_cast<const std::uint8_t*>(bits)[index / 8] >> (index % 8) & 1) != 0;
}

/// Of 4 bytes or 8.
std::int64_t offset_at(const void* offsets, std::size_t width, std::uint64_t index);

/// Throws a RunError for buffers that break Arrow's rules.
[[noreturn]] void fail_invalid(const std::string& input, const std::string& cause);

}  // namespace cleave::io::arrow
