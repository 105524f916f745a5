#include "api/tables/table.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <memory>
#include <string_view>
#include <utility>

#include "api/library_internals.hpp"
#include "api/library_rows.hpp"
#include "api/tables/c_interface.hpp"
#include "runtime/io/formats/arrow/builder.hpp"

namespace cleave {

struct Table::State : api::TypedChunks {
  std::size_t rows = 0;
  std::vector<ir::Scalar> scalars;
  std::vector<std::string> names;
  std::vector<std::string> types;
  std::vector<bool> optional;
};

namespace {

Value value_in(const io::arrow::Type& type, const io::arrow::Array& array, ir::Scalar scalar, std::size_t index) {
  using namespace io::arrow;
  if (array.null_count != 0 && !bit_at(array.buffers[0], index)) return nullptr;
  if (type.form == Form::FixedList) {
    Value::Array elements(type.width);
    for (std::size_t at = 0; at < elements.size(); ++at) {
      elements[at] = value_in(type.children[0], array.children[0], scalar, index * type.width + at);
    }
    return elements;
  }
  if (type.form == Form::Bits) return bit_at(array.buffers[1], index);
  // The low half of a decimal is its cell.
  if (type.form == Form::Fixed)
    return api::scalar_at(scalar, static_cast<const std::byte*>(array.buffers[1]) + index * type.width);
  const auto letter = [&](std::size_t at) {
    return static_cast<const char*>(array.buffers[2]) + offset_at(array.buffers[1], type.width, at);
  };
  return std::string_view(letter(index), letter(index + 1));
}

}  // namespace

Table api::make_table(const std::vector<ir::Field>& fields, io::arrow::Chunks chunks) {
  const auto state = std::make_shared<Table::State>();
  state->type = io::arrow::Type::of("+s");
  for (const ir::Field& field : fields) {
    state->type.children.emplace_back(io::arrow::type_for(field.type)).name = field.name;
    state->scalars.push_back(field.type.scalar);
    state->names.push_back(field.name);
    state->types.push_back(to_string(field.type));
    state->optional.push_back(field.type.optional);
  }
  state->chunks = std::move(chunks);
  for (const io::arrow::Array& chunk : state->chunks) state->rows += chunk.length;
  return Internals::table(state);
}

std::size_t Table::rows() const { return Internals::of(*this).rows; }
const std::vector<std::string>& Table::names() const { return Internals::of(*this).names; }
const std::vector<std::string>& Table::types() const { return Internals::of(*this).types; }

std::vector<Value> Table::values(std::size_t column, std::size_t first, std::size_t count) const {
  const State& state = Internals::of(*this);
  if (column >= state.names.size()) {
    throw BadCall(
        fmt::format("error: the table has no column {}: it has {}, counted from 0", column, state.names.size()));
  }
  std::vector<Value> found;
  found.reserve(std::min(count, state.rows - std::min(first, state.rows)));
  for (const io::arrow::Array& chunk : state.chunks) {
    const auto rows = static_cast<std::size_t>(chunk.length);
    for (std::size_t row = first; row < rows && found.size() < count; ++row) {
      found.push_back(value_in(state.type.children[column], chunk.children[column], state.scalars[column], row));
    }
    first -= std::min(first, rows);
  }
  return found;
}

void Table::export_stream(ArrowArrayStream* out) const {
  api::export_stream(state_, Internals::of(*this).optional, out);
}

void Table::export_schema(ArrowSchema* out) const {
  const State& state = Internals::of(*this);
  api::export_schema(state.type, state.optional, out);
}

}  // namespace cleave
