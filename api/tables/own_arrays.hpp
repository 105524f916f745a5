#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "api/tables/c_interface.hpp"
#include "include/cleave/tables.hpp"
#include "planner/ir/type.hpp"

// Arrow's arrays for columns that come in other forms. Each function throws a BadCall that names the column.
namespace cleave::api {

struct TypedArray {
  io::arrow::Type type;
  io::arrow::Array array;

  /// Adds a buffer that it keeps.
  template <class Container>
  void keep(Container buffer) {
    const auto kept = std::make_shared<const Container>(std::move(buffer));
    array.buffers.push_back(kept->data());
    array.owner = columns::join_owners({array.owner, kept});
  }

  /// Adds a buffer with a bit for each of its values.
  void keep_bits(auto is_set) {
    std::vector<std::uint8_t> bits(array.length / 8 + 1);
    for (std::int64_t index = 0; index < array.length; ++index) bits[index / 8] |= (is_set(index) ? 1 : 0) << index % 8;
    keep(std::move(bits));
  }
};

TypedArray array_of(const std::string& column, const std::vector<Value>& values);
TypedArray array_of(const std::string& column, const Tensor& tensor);

/// Refuses what is no tensor of rows, and gives it its strides.
Tensor checked_tensor(const std::string& column, Tensor tensor);

/// A column for each field, which take the elements of each of the tensor's rows in order. Throws a BadRow unless they
/// take them all.
std::vector<io::arrow::Column> columns_for(const std::string& input, const Tensor& tensor,
                                           const std::vector<ir::Field>& fields);

io::arrow::Column as_column(std::string name, TypedChunks data);
inline io::arrow::Column as_column(std::string name, TypedArray one) {
  return as_column(std::move(name), TypedChunks{std::move(one.type), {std::move(one.array)}});
}

}  // namespace cleave::api
