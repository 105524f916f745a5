#include "runtime/io/formats/arrow/builder.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <ranges>
#include <span>
#include <string>
#include <utility>

#include "planner/ir/error.hpp"
#include "runtime/columns/buffer.hpp"
#include "runtime/io/formats/parquet/bits.hpp"
#include "runtime/io/formats/parquet/writing/leaf.hpp"

namespace cleave::io::arrow {
namespace {

std::string format_for(ir::Scalar scalar) {
  using enum ir::Scalar;
  switch (without_scale(scalar)) {
    case Bool: return "b";
    case I32: return "i";
    case I64: return "l";
    case F32: return "f";
    case F64: return "g";
    case Time: return "tsu:UTC";
    case Duration: return "tDu";
    case Decimal: return fmt::format("d:{},{}", parquet::writing::decimal_digits, scale_of(scalar));
    case Str: break;
  }
  return "u";
}

std::size_t text_bytes_of(const columns::Column& column, std::size_t rows) {
  std::size_t bytes = 0;
  for (const columns::Text& text : std::span(column.as<const columns::Text>(), rows)) bytes += text.size;
  return bytes;
}

}  // namespace

Type type_for(const ir::Type& type) {
  Type built = Type::of(format_for(type.scalar));
  for (const std::int64_t extent : type.shape | std::views::reverse) {
    built.name = "item";
    built = Type::of(fmt::format("+w:{}", extent), {std::move(built)});
  }
  return built;
}

class Bitmap {
 public:
  /// A bit for each of the bytes, which are 0 or 1. It is set if the byte is `one`.
  void append(const std::uint8_t* bytes, std::size_t count, bool one) {
    bits_.grow_to((size_ + count) / 8 + 2);
    std::size_t done = 0;
    const auto put = [&](unsigned bits, std::size_t width) {
      bits = (one ? bits : ~bits) & ((1U << width) - 1);
      bits <<= size_ % 8;
      bits_[size_ / 8] |= static_cast<std::uint8_t>(bits);
      bits_[size_ / 8 + 1] = static_cast<std::uint8_t>(bits >> 8);
      size_ += width;
      done += width;
    };
    // The product has the lowest bit of each byte in its highest byte.
    while (count - done >= 8) put(parquet::load<std::uint64_t>(bytes + done) * 0x0102040810204080 >> 56, 8);
    while (done < count) put(bytes[done], 1);
  }

  [[nodiscard]] const void* data() const { return bits_.data(); }

 private:
  columns::Buffer<std::uint8_t> bits_;
  std::size_t size_ = 0;
};

/// Of one column of one chunk.
class Builder::Buffers {
 public:
  explicit Buffers(ir::Type type) : type_(std::move(type)) {
    bools_.append(nullptr, 0, true);
    values_.grow_to(type_.scalar == ir::Scalar::Str ? sizeof(std::int32_t) : 0);
    letters_.grow_to(0);
  }

  [[nodiscard]] std::size_t text_bytes() const { return text_bytes_; }

  void append(const columns::Column& column, std::size_t rows) {
    if (type_.optional) {
      validity_.append(column.nulls(), rows, false);
      null_count_ += std::count(column.nulls(), column.nulls() + rows, 1);
    }
    if (type_.scalar == ir::Scalar::Str) return append_texts(column, rows);
    if (!type_.is_array()) return append_scalars(column.cells.get(), rows);
    const std::vector<std::byte> zeros(type_.optional ? type_.bytes() : 0);
    for (std::size_t row = 0; row < rows && type_.elements() != 0; ++row) {
      append_scalars(column.is_null(row) ? zeros.data() : column.as<const std::byte*>()[row], type_.elements());
    }
  }

  [[nodiscard]] Array array(std::size_t rows) const {
    Array outermost{static_cast<std::int64_t>(rows), 0, null_count_, {null_count_ != 0 ? validity_.data() : nullptr}};
    Array* level = &outermost;
    for (const std::int64_t extent : type_.shape) {
      level = &level->children.emplace_back(Array{.length = level->length * extent, .buffers = {nullptr}});
    }
    level->buffers.push_back(type_.scalar == ir::Scalar::Bool ? bools_.data() : values_.data());
    if (type_.scalar == ir::Scalar::Str) level->buffers.push_back(letters_.data());
    return outermost;
  }

 private:
  void append_scalars(const std::byte* cells, std::size_t count) {
    if (type_.scalar == ir::Scalar::Bool) {
      bools_.append(reinterpret_cast<const std::uint8_t*>(cells), count, true);
    } else if (is_decimal(type_.scalar)) {
      std::copy_n(reinterpret_cast<const std::int64_t*>(cells), count,
                  reinterpret_cast<__int128*>(values_.extend(count * sizeof(__int128))));
    } else {
      const std::size_t bytes = count * byte_width(type_.scalar);
      std::memcpy(values_.extend(bytes), cells, bytes);
    }
  }

  /// A short text is copied with its padding, and the next goes over that.
  void append_texts(const columns::Column& column, std::size_t rows) {
    letters_.grow_to(text_bytes_ + text_bytes_of(column, rows) + columns::Text::inline_limit);
    auto* offset = reinterpret_cast<std::int32_t*>(values_.extend(rows * sizeof(std::int32_t)));
    char* const letters = letters_.data();
    std::size_t used = text_bytes_;
    for (const columns::Text& text : std::span(column.as<const columns::Text>(), rows)) {
      if (text.is_inline()) {
        std::memcpy(letters + used, text.bytes, sizeof text.bytes);
      } else {
        std::memcpy(letters + used, text.view().data(), text.size);
      }
      *offset++ = static_cast<std::int32_t>(used += text.size);
    }
    text_bytes_ = used;
  }

  const ir::Type type_;
  Bitmap validity_;
  std::int64_t null_count_ = 0;
  Bitmap bools_;
  columns::Buffer<std::byte> values_;  ///< Or the offsets of texts.
  columns::Buffer<char> letters_;
  std::size_t text_bytes_ = 0;
};

Builder::Builder(std::vector<ir::Field> fields, std::size_t most_text_bytes)
    : fields_(std::move(fields)), most_text_bytes_(most_text_bytes) {
  for (const ir::Field& field : fields_) columns_.push_back(std::make_shared<Buffers>(field.type));
}

Builder::~Builder() = default;

void Builder::append(const columns::Batch& batch) {
  for (std::size_t field = 0; field < fields_.size(); ++field) {
    if (fields_[field].type.scalar != ir::Scalar::Str) continue;
    const std::size_t more = text_bytes_of(batch.columns[field], batch.rows);
    if (more > most_text_bytes_ && batch.rows > 1) {
      append(columns::slice(batch, 0, batch.rows / 2));
      return append(columns::slice(batch, batch.rows / 2, batch.rows - batch.rows / 2));
    }
    if (more > INT32_MAX) throw RunError("error: a text of over 2 GiB does not fit a table; write it to a file");
    if (rows_ != 0 && columns_[field]->text_bytes() + more > most_text_bytes_) end_chunk();
  }
  for (std::size_t field = 0; field < fields_.size(); ++field)
    columns_[field]->append(batch.columns[field], batch.rows);
  rows_ += batch.rows;
}

void Builder::end_chunk() {
  Array& chunk = chunks_.emplace_back(Array{.length = static_cast<std::int64_t>(rows_), .buffers = {nullptr}});
  for (std::size_t field = 0; field < fields_.size(); ++field) {
    Array& column = chunk.children.emplace_back(columns_[field]->array(rows_));
    column.owner = std::exchange(columns_[field], std::make_shared<Buffers>(fields_[field].type));
  }
  rows_ = 0;
}

Chunks Builder::finish() && {
  end_chunk();
  return std::move(chunks_);
}

}  // namespace cleave::io::arrow
