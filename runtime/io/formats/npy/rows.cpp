#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>
#include <numeric>

#include "planner/ir/error.hpp"
#include "runtime/columns/half_float.hpp"
#include "runtime/io/formats/npy/npy.hpp"
#include "runtime/io/split_writer.hpp"

namespace cleave::io {
namespace {

struct StoredBool {
  std::uint8_t byte;
};

struct StoredHalf {
  std::uint16_t bits;
};

auto stored_value(auto number) { return number; }

bool stored_value(StoredBool flag) { return flag.byte != 0; }

float stored_value(StoredHalf half) { return columns::half_to_f32(half.bits); }

void with_stored_type(const Dtype& dtype, auto use) {
  const auto is = [&](char kind, auto sample) {
    const bool found = dtype.kind == kind && dtype.width == sizeof sample;
    if (found) use(sample);
    return found;
  };
  ensure(is('b', StoredBool{}) || is('i', std::int8_t{}) || is('i', std::int16_t{}) || is('i', std::int32_t{}) ||
             is('i', std::int64_t{}) || is('u', std::uint8_t{}) || is('u', std::uint16_t{}) ||
             is('u', std::uint32_t{}) || is('f', StoredHalf{}) || is('f', float{}) || is('f', double{}),
         "a layout has a dtype that the header's reader knows");
}

/// Converts elements that were loaded to the end of `elements`, so that each is read before a wider one covers it.
template <class Stored, class Cell>
void widen_in_place(char* elements, std::size_t count, bool swapped) {
  if (std::is_same_v<Stored, Cell> && !swapped) return;
  const char* const stored = elements + count * (sizeof(Cell) - sizeof(Stored));
  for (std::size_t index = 0; index < count; ++index) {
    std::array<char, sizeof(Stored)> bytes{};
    std::memcpy(bytes.data(), stored + index * sizeof(Stored), sizeof(Stored));
    if (swapped) std::ranges::reverse(bytes);
    const auto value = static_cast<Cell>(+stored_value(std::bit_cast<Stored>(bytes)));
    std::memcpy(elements + index * sizeof(Cell), &value, sizeof(Cell));
  }
}

void widen_elements(char* elements, std::size_t count, const Dtype& dtype, ir::Scalar scalar) {
  columns::with_cell_type(scalar, [&]<class Cell>(Cell) {
    with_stored_type(dtype, [&]<class Stored>(Stored) {
      if constexpr (std::is_arithmetic_v<Cell> && sizeof(Stored) <= sizeof(Cell)) {
        widen_in_place<Stored, Cell>(elements, count, dtype.swapped);
      }
    });
  });
}

char* elements_of(const columns::Column& column, std::size_t row) {
  return column.type.is_array() ? column.as<char*>()[row] : column.as<char>() + row * byte_width(column.type.scalar);
}

/// Where a column's elements are loaded, for `widen_elements`.
char* stored_place(const columns::Column& column, std::size_t rows, const Dtype& dtype) {
  return elements_of(column, 0) + rows * (column.type.bytes() - column.type.elements() * dtype.width);
}

/// Loads each column with its part of every row.
void deal_to_columns(std::string_view rows, const columns::Batch& batch, const Dtype& dtype) {
  const std::size_t row_bytes = rows.size() / batch.rows;
  const char* from = rows.data();
  for (const columns::Column& column : batch.columns) {
    const std::size_t part = column.type.elements() * dtype.width;
    char* const to = stored_place(column, batch.rows, dtype);
    for (std::size_t row = 0; row < batch.rows; ++row) std::memcpy(to + row * part, from + row * row_bytes, part);
    from += part;
  }
}

template <class Float>
void unify_nans(std::string& bytes, std::size_t start) {
  constexpr Float usual = std::numeric_limits<Float>::quiet_NaN();
  for (std::size_t at = start; at < bytes.size(); at += sizeof(Float)) {
    Float value = 0;
    std::memcpy(&value, &bytes[at], sizeof value);
    if (std::isnan(value)) std::memcpy(&bytes[at], &usual, sizeof usual);
  }
}

}  // namespace

std::string transpose_rows(const SplitWriter& file, const NpyArray& array, std::uint64_t first, std::size_t rows) {
  const std::size_t width = array.dtype.width;
  const std::size_t elements = elements_in_row(file.fields.list());
  std::string bytes(rows * elements * width, '\0');
  std::string run(rows * width, '\0');
  for (std::size_t stored = 0; stored < elements; ++stored) {
    if (file.plain_file()->read(run.data(), run.size(), file.feed.offset() + (stored * array.rows + first) * width) <
        run.size()) {
      fail_shortened(file.name);
    }
    std::size_t element = 0;
    std::size_t rest = stored;
    for (const std::int64_t extent : array.row_shape) {
      element = element * extent + rest % extent;
      rest /= extent;
    }
    for (std::size_t row = 0; row < rows; ++row) {
      std::memcpy(&bytes[(row * elements + element) * width], &run[row * width], width);
    }
  }
  return bytes;
}

ParsedSplit parse_npy(const SplitInput& input, const Dtype& dtype, Collector collector) {
  const Split& split = input.split;
  const bool in_file = input.file != nullptr;
  const std::uint64_t end = in_file ? split.end : split.bytes.size();
  const std::size_t row_bytes = elements_in_row(collector.fields) * dtype.width;
  // The bytes of a lone field are read straight into its column.
  const bool is_shared = collector.fields.size() > 1;
  std::string shared;

  for (std::uint64_t at = split.begin; at + row_bytes <= end;) {
    const std::size_t rows = std::min<std::uint64_t>((end - at) / row_bytes, collector.capacity);
    const std::size_t size = rows * row_bytes;
    columns::Batch batch = collector.make_batch(rows, {});
    if (is_shared) shared.resize(size);
    char* const to = is_shared ? shared.data() : stored_place(batch.columns.front(), rows, dtype);
    if ((in_file ? input.file->read(to, size, at) : split.bytes.copy(to, size, at)) < size) {
      fail_shortened(split.name);
    }
    if (is_shared) deal_to_columns(shared, batch, dtype);
    for (const columns::Column& column : batch.columns) {
      widen_elements(elements_of(column, 0), rows * column.type.elements(), dtype, column.type.scalar);
    }
    auto* const positions = batch.position->as<std::int64_t>();
    std::iota(positions, positions + rows, collector.base + collector.records);
    collector.records += static_cast<std::int64_t>(rows);
    collector.add(std::move(batch));
    at += size;
  }
  return std::move(collector).finish(split.begin, end);
}

void write_npy_row(std::string& out, const columns::Column& column, std::size_t row) {
  const std::size_t start = out.size();
  out.append(elements_of(column, row), column.type.bytes());
  if (column.type.scalar == ir::Scalar::F32) unify_nans<float>(out, start);
  if (column.type.scalar == ir::Scalar::F64) unify_nans<double>(out, start);
}

}  // namespace cleave::io
