#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include "planner/ir/type.hpp"
#include "runtime/columns/batch.hpp"
#include "runtime/io/formats/arrow/array.hpp"

namespace cleave::io::arrow {

/// The type that Arrow's readers give a Parquet output's column, except that an array is a list of a fixed size.
Type type_for(const ir::Type& type);

/// Gathers batches into long arrays of those types.
class Builder {
 public:
  /// A chunk ends before one of its columns would have more text than `most_text_bytes`, unless it has one row.
  explicit Builder(std::vector<ir::Field> fields, std::size_t most_text_bytes = INT32_MAX);
  Builder(const Builder&) = delete;
  Builder& operator=(const Builder&) = delete;
  ~Builder();

  void append(const columns::Batch& batch);
  /// Structs with a member for each field: at least one, which is empty only if there are no rows.
  Chunks finish() &&;

 private:
  class Buffers;

  void end_chunk();

  const std::vector<ir::Field> fields_;
  const std::size_t most_text_bytes_;
  std::vector<std::shared_ptr<Buffers>> columns_;
  std::size_t rows_ = 0;
  Chunks chunks_;
};

}  // namespace cleave::io::arrow
