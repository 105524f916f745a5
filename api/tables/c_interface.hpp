#pragma once

#include <memory>
#include <vector>

#include "include/cleave/arrow.h"
#include "runtime/io/formats/arrow/array.hpp"

// The structs of Arrow's C interface as the engine's arrays, and back.
namespace cleave::api {

struct TypedChunks {
  io::arrow::Type type;
  io::arrow::Chunks chunks;
};

/// Both take over the structs, also if they throw a BadCall for what is not valid.
TypedChunks import_stream(ArrowArrayStream* stream);
TypedChunks import_array(ArrowSchema* schema, ArrowArray* array);

/// Each of the type's children is nullable only if it is `optional`.
void export_schema(const io::arrow::Type& type, const std::vector<bool>& optional, ArrowSchema* out);
void export_stream(std::shared_ptr<const TypedChunks> data, std::vector<bool> optional, ArrowArrayStream* out);

}  // namespace cleave::api
