#include "runtime/columns/encoding.hpp"

#include <algorithm>
#include <string>
#include <utility>

#include "runtime/columns/buffer.hpp"
#include "runtime/columns/escapes.hpp"

namespace cleave::columns {
namespace {

// An optional value starts with 0 if it is null, and ends there, or else with 1. A descending encoding is the
// complement of the ascending one.

bool is_reserved_byte(char byte) { return static_cast<unsigned char>(byte) <= escape; }

/// Whether the text has at least a word's bytes, and none needs an escape.
bool is_plain_words(std::string_view text) {
  constexpr std::uint64_t ones = 0x0101010101010101;
  const auto escapes = [&](std::size_t index) {
    const auto word = load<std::uint64_t>(text.data() + index);
    return (word - ones * (escape + 1)) & ~word & ones * 0x80;
  };
  if (text.size() < 8) return false;
  std::uint64_t found = escapes(text.size() - 8);
  for (std::size_t index = 0; index + 8 < text.size(); index += 8) found |= escapes(index);
  return found == 0;
}

char* write_text(std::string_view text, char flip, char* out) {
  if (is_plain_words(text)) {
    const std::uint64_t flips = flip == 0 ? 0 : ~std::uint64_t{0};
    const auto copy = [&](std::size_t index) { store(out + index, load<std::uint64_t>(text.data() + index) ^ flips); };
    for (std::size_t index = 0; index + 8 < text.size(); index += 8) copy(index);
    copy(text.size() - 8);
    return out + text.size();
  }
  for (char byte : text) {
    if (is_reserved_byte(byte)) {
      *out++ = static_cast<char>(escape ^ flip);
      ++byte;
    }
    *out++ = static_cast<char>(byte ^ flip);
  }
  return out;
}

/// A sort reads its keys at random, so many of them get huge pages.
std::shared_ptr<std::byte> allocate_keys(std::size_t bytes) {
  constexpr std::size_t large = std::size_t{4} << 20;
  if (bytes < large) return allocate(bytes);
  const auto block = std::make_shared<PageBuffer>();
  block->reserve(bytes);
  return {block, static_cast<std::byte*>(block->start())};
}

char flip_of(Collation collation) { return static_cast<char>(collation == Collation::Descending ? 0xFF : 0); }

void add_sizes(const Column& column, std::span<std::size_t> sizes) {
  const std::size_t flag = column.type.optional ? 1 : 0;
  if (column.type.scalar != Scalar::Str) {
    const std::size_t bytes = column.type.bytes();
    for (std::size_t row = 0; row < sizes.size(); ++row) sizes[row] += flag + (column.is_null(row) ? 0 : bytes);
    return;
  }
  for (std::size_t row = 0; row < sizes.size(); ++row) {
    const std::string_view text = column.as<const Text>()[row].view();
    const std::size_t escapes = is_plain_words(text) ? 0 : std::ranges::count_if(text, is_reserved_byte);
    sizes[row] += flag + (column.is_null(row) ? 0 : text.size() + escapes + 1);
  }
}

/// `write` encodes a row's value, and returns where that ends.
template <class Write>
void write_rows(const Column& column, char flip, char* bytes, std::span<std::size_t> cursors, Write write) {
  const std::uint8_t* const nulls = column.nulls();
  for (std::size_t row = 0; row < cursors.size(); ++row) {
    char* out = bytes + cursors[row];
    const bool null = nulls != nullptr && nulls[row] != 0;
    if (nulls != nullptr) *out++ = static_cast<char>((null ? 0 : 1) ^ flip);
    cursors[row] = (null ? out : write(row, out)) - bytes;
  }
}

void write_column(Collated source, char* bytes, std::span<std::size_t> cursors) {
  const Column& column = *source.column;
  const char flip = flip_of(source.collation);
  if (column.type.scalar == Scalar::Str) {
    write_rows(column, flip, bytes, cursors, [&](std::size_t row, char* out) {
      out = write_text(column.as<const Text>()[row].view(), flip, out);
      *out++ = flip;
      return out;
    });
  }
  with_number_type(column.type.scalar, [&]<class Cell>(Cell) {
    const Bits<Cell> mask = flip != 0 ? std::numeric_limits<Bits<Cell>>::max() : 0;
    const bool is_key = source.collation == Collation::Key;
    const std::size_t count = column.type.elements();
    write_rows(column, flip, bytes, cursors, [&](std::size_t row, char* out) {
      for (const Cell value : std::span(elements_of<Cell>(column, row), count)) {
        store(out, big_endian<Bits<Cell>>(to_ordered(is_key ? canonical(value) : value) ^ mask));
        out += sizeof value;
      }
      return out;
    });
  });
}

const char* read_text(const char* in, char flip, std::string& text) {
  text.clear();
  for (; *in != flip; ++in) {
    const bool escaped = static_cast<char>(*in ^ flip) == escape;
    if (escaped) ++in;
    text.push_back(static_cast<char>((*in ^ flip) - (escaped ? 1 : 0)));
  }
  return in + 1;
}

}  // namespace

DenseColumn::DenseColumn(const Type& type, std::size_t rows)
    : column(Column::make(type, rows)), elements(column.cells.get()) {
  if (type.optional) std::fill_n(column.nulls(), rows, 0);
  if (!type.is_array()) return;
  const std::size_t bytes = type.bytes();
  const auto arrays = allocate(rows * bytes);
  elements = arrays.get();
  column.payload = arrays;
  for (std::size_t row = 0; row < rows; ++row) column.as<std::byte*>()[row] = elements + row * bytes;
}

void DenseColumn::set_null(std::size_t row) {
  const std::size_t width = cell_width(column.type);
  std::memset(column.cells.get() + row * width, 0, width);
  column.nulls()[row] = 1;
}

EncodedRows::EncodedRows(std::span<const Collated> columns, std::size_t rows) : starts_(rows + 1) {
  // Each of these is in turn a row's size, its cursor, and its end, which is where the next row starts.
  const std::span<std::size_t> cursors(starts_.data() + 1, rows);
  for (const Collated& source : columns) add_sizes(*source.column, cursors);
  std::size_t total = 0;
  for (std::size_t& cursor : cursors) total += std::exchange(cursor, total);
  bytes_ = allocate_keys(total + padding);
  std::memset(bytes_.get() + total, 0, padding);
  for (const Collated& source : columns) write_column(source, reinterpret_cast<char*>(bytes_.get()), cursors);
}

Column decode(const Type& type, Collation collation, std::span<const char*> cursors, bool optional) {
  DenseColumn made({type.scalar, type.shape, type.optional || optional}, cursors.size());
  const char flip = flip_of(collation);
  const auto read_rows = [&](auto read) {
    for (std::size_t row = 0; row < cursors.size(); ++row) {
      const char*& in = cursors[row];
      const bool null = in == nullptr || (type.optional && *in == flip);
      if (in != nullptr && type.optional) ++in;
      if (null) {
        made.set_null(row);
      } else {
        in = read(row, in);
      }
    }
  };
  if (type.scalar == Scalar::Str) {
    const auto arena = std::make_shared<Arena>();
    made.column.payload = arena;
    std::string text;
    read_rows([&](std::size_t row, const char* in) {
      in = read_text(in, flip, text);
      made.column.as<Text>()[row] = arena->copy(text);
      return in;
    });
  }
  with_number_type(type.scalar, [&]<class Cell>(Cell) {
    const Bits<Cell> mask = flip != 0 ? std::numeric_limits<Bits<Cell>>::max() : 0;
    const std::size_t count = type.elements();
    read_rows([&](std::size_t row, const char* in) {
      for (Cell& value : std::span(reinterpret_cast<Cell*>(made.elements) + row * count, count)) {
        value = from_ordered<Cell>(big_endian(load<Bits<Cell>>(in)) ^ mask);
        in += sizeof value;
      }
      return in;
    });
  });
  return std::move(made.column);
}

std::size_t encoded_size(const Type& type, const char* start) {
  return type.scalar == Scalar::Str ? std::strlen(start) + 1 : type.bytes();
}

}  // namespace cleave::columns
