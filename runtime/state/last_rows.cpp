#include "runtime/state/last_rows.hpp"

#include <cstdint>
#include <cstring>
#include <utility>

#include "runtime/columns/compaction.hpp"

namespace cleave::state {
namespace {

using columns::Text;

/// Arrays come first in a block, and each starts at a multiple of 8.
std::size_t array_room(const columns::Type& type) { return (type.bytes() + 7) / 8 * 8; }

}  // namespace

LastRows::LastRows(const std::vector<columns::Type>& types) {
  columns_.reserve(types.size());
  for (const columns::Type& type : types) {
    if (type.is_array()) arrays_.push_back(columns_.size());
    if (type.scalar == columns::Scalar::Str) texts_.push_back(columns_.size());
    columns_.push_back({type});
  }
}

void LastRows::grow_to(std::size_t slots) {
  for (Stored& stored : columns_) {
    stored.cells.grow_to(slots * columns::cell_width(stored.type));
    if (stored.type.optional) stored.nulls.grow_to(slots);
  }
  if (arrays_.size() + texts_.size() != 0 && slots > blocks_.size()) blocks_.resize(slots);
}

void LastRows::write(columns::Rows slots, std::span<const columns::Column> columns, columns::Rows rows) {
  for (std::size_t index = 0; index < columns_.size(); ++index) {
    const Stored& stored = columns_[index];
    columns::with_cell_width(stored.type, [&, to = stored.cells.data(), from = columns[index].cells.get()](auto width) {
      for (std::size_t at = 0; at < slots.size(); ++at)
        std::memcpy(to + slots[at] * width, from + rows[at] * width, width);
    });
    if (!stored.type.optional) continue;
    for (std::size_t at = 0; at < slots.size(); ++at) stored.nulls[slots[at]] = columns[index].nulls()[rows[at]];
  }
  if (blocks_.empty()) return;
  for (const std::uint32_t slot : slots) adopt_values(slot);
}

void LastRows::adopt_values(std::uint32_t slot) {
  const auto text_in = [&](std::size_t column) -> Text& {
    return reinterpret_cast<Text*>(columns_[column].cells.data())[slot];
  };
  std::size_t needed = 0;
  for (const std::size_t column : arrays_) needed += array_room(columns_[column].type);
  for (const std::size_t column : texts_) needed += text_in(column).is_inline() ? 0 : text_in(column).size;
  constexpr std::size_t granule = 64;
  Block& block = blocks_[slot];
  if (needed > block.size || block.size > 4 * (needed + granule) || (!block.bytes && !arrays_.empty())) {
    block.size = (needed + granule - 1) / granule * granule;
    block.bytes = std::make_unique_for_overwrite<char[]>(block.size);
  }
  char* next = block.bytes.get();
  const auto copy = [&](const void* value, std::size_t bytes, std::size_t room) {
    return static_cast<const char*>(std::memcpy(std::exchange(next, next + room), value, bytes));
  };
  for (const std::size_t column : arrays_) {
    const columns::Type& type = columns_[column].type;
    const void*& array = reinterpret_cast<const void**>(columns_[column].cells.data())[slot];
    if (array != nullptr) array = copy(array, type.bytes(), array_room(type));
  }
  for (const std::size_t column : texts_) {
    Text& text = text_in(column);
    if (!text.is_inline()) text = Text({copy(text.view().data(), text.size, text.size), text.size});
  }
}

std::vector<columns::Column> LastRows::read(columns::Rows slots) const {
  const auto arena = std::make_shared<columns::Arena>();
  std::vector<columns::Column> columns;
  columns.reserve(columns_.size());
  for (const Stored& stored : columns_) {
    columns::Column& column = columns.emplace_back(columns::gather(
        columns::Column{stored.type, columns::borrow(stored.cells.data()), columns::borrow(stored.nulls.data()), {}},
        slots));
    if (!stored.type.is_array() && stored.type.scalar != columns::Scalar::Str) continue;
    columns::copy_payload(stored.type, column.cells.get(), slots.size(), *arena);
    column.payload = arena;
  }
  return columns;
}

}  // namespace cleave::state
