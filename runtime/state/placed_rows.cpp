#include "runtime/state/placed_rows.hpp"

#include <cstring>

namespace cleave::state {
namespace {

template <std::size_t width>
void place_cells(const std::byte* from, columns::Rows places, std::byte* to) {
  for (const std::size_t place : places) {
    std::memcpy(to + place * width, from, width);
    from += width;
  }
}

}  // namespace

PlacedRows::PlacedRows(const std::vector<columns::Type>& types) {
  columns_.reserve(types.size());
  for (const columns::Type& type : types) columns_.push_back({type});
}

void PlacedRows::grow_to(std::size_t places) {
  for (Stored& stored : columns_) {
    stored.cells.grow_to(places * columns::cell_width(stored.type));
    if (stored.type.optional) stored.nulls.grow_to(places);
  }
}

void PlacedRows::put(columns::Rows places, std::span<const columns::Column> columns) {
  for (std::size_t index = 0; index < columns_.size(); ++index) {
    Stored& stored = columns_[index];
    const columns::Column& source = columns[index];
    columns::with_cell_width(stored.type,
                             [&](auto width) { place_cells<width>(source.cells.get(), places, stored.cells.data()); });
    if (stored.type.optional) {
      place_cells<1>(source.null_flags.get(), places, reinterpret_cast<std::byte*>(stored.nulls.data()));
    }
    if (!source.payload) continue;
    if (!stored.payloads) stored.payloads = std::make_shared<columns::Arena>();
    stored.payloads->hold(source.payload);
  }
}

void PlacedRows::forget() {
  for (Stored& stored : columns_) stored.payloads.reset();
}

columns::Column PlacedRows::view(std::size_t column) const {
  const Stored& stored = columns_[column];
  return {stored.type, columns::borrow(stored.cells.data()),
          columns::borrow(stored.type.optional ? stored.nulls.data() : nullptr), stored.payloads};
}

}  // namespace cleave::state
