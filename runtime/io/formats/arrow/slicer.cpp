#include "runtime/io/formats/arrow/slicer.hpp"

#include <algorithm>
#include <utility>

#include "runtime/io/formats/parquet/bits.hpp"
#include "runtime/io/layout.hpp"
#include "transport/wire.hpp"

namespace cleave::io::arrow {
namespace {

std::uint64_t longest_dictionary_in(const Type& type, const Array& array) {
  if (type.form == Form::Dictionary) return array.children[0].length;
  if (type.form == Form::Member) return longest_dictionary_in(type.children[0], array.children[type.width]);
  std::uint64_t longest = 0;
  for (std::size_t child = 0; child < type.children.size(); ++child) {
    longest = std::max(longest, longest_dictionary_in(type.children[child], array.children[child]));
  }
  return longest;
}

}  // namespace

Rows::Rows(std::string name, Match match) : name_(std::move(name)), match_(std::move(match)) {
  for (const Column& column : match_.columns) {
    std::vector<std::uint64_t>& ends = chunk_ends_.emplace_back();
    count_ = 0;
    for (const Array& chunk : *column.chunks) {
      ends.push_back(count_ += chunk.length);
      longest_dictionary_ = std::max(longest_dictionary_, longest_dictionary_in(column.type, chunk));
    }
  }
}

std::string Rows::layout(bool skips_bad_rows) const {
  Header header{{}, match_.ends};
  for (const Column& column : match_.columns) header.types.emplace_back(column.type).name = column.name;
  Layout layout = Layout::of(format_name, FrameLayout{transport::encode(header)});
  layout.skips_bad_rows = skips_bad_rows;
  return encode(layout);
}

void Slicer::add(std::uint64_t begin, std::uint64_t end) {
  if (index_.stretches.empty()) index_.first_row = begin;
  row_count_ += end - begin;
  const std::vector<Column>& columns = rows_.match_.columns;
  std::vector<std::size_t> chunks(columns.size());
  while (begin < end) {
    Stretch& stretch = index_.stretches.emplace_back(Stretch{end - begin});
    for (std::size_t column = 0; column < columns.size(); ++column) {
      const std::vector<std::uint64_t>& ends = rows_.chunk_ends_[column];
      chunks[column] = std::ranges::upper_bound(ends, begin) - ends.begin();
      stretch.rows = std::min(stretch.rows, ends[chunks[column]] - begin);
    }
    for (std::size_t column = 0; column < columns.size(); ++column) {
      const Array& chunk = (*columns[column].chunks)[chunks[column]];
      const std::uint64_t start = rows_.chunk_ends_[column][chunks[column]] - chunk.length;
      stretch.columns.push_back(slice(columns[column].type, chunk, begin - start, stretch.rows));
    }
    begin += stretch.rows;
  }
}

Slice Slicer::slice(const Type& type, const Array& array, std::uint64_t begin, std::uint64_t count) {
  Slice part{count};
  if (type.form == Form::Null) return part;
  const std::uint64_t first = array.offset + begin;
  const auto lend_bits = [&](const void* bits) {
    return lend(bits, first / 8, count == 0 ? 0 : (first % 8 + count + 7) / 8);
  };
  const auto lend_values = [&](std::uint64_t values) {
    part.values = lend(array.buffers[1], first * type.width, values * type.width);
  };
  const auto lend_offsets = [&]() -> std::pair<std::uint64_t, std::uint64_t> {
    if (count == 0) return {};
    lend_values(count + 1);
    const std::int64_t start = offset_at(array.buffers[1], type.width, first);
    const std::int64_t stop = offset_at(array.buffers[1], type.width, first + count);
    // Only its last offset tells how long a buffer of texts is.
    const std::int64_t most = type.form == Form::Bytes
                                  ? offset_at(array.buffers[1], type.width, array.offset + array.length)
                                  : array.children[0].length;
    if (start < 0 || stop < start || stop > most) fail_invalid(rows_.name_, "an offset is out of range");
    return {start, stop - start};
  };
  const auto add_child = [&](std::size_t of_type, std::size_t of_array, std::uint64_t start, std::uint64_t size) {
    part.children.push_back(slice(type.children[of_type], array.children[of_array], start, size));
  };
  part.first_bit = first % 8;
  if (array.null_count != 0 && array.buffers[0] != nullptr) part.validity = lend_bits(array.buffers[0]);
  switch (type.form) {
    case Form::Bits: part.values = lend_bits(array.buffers[1]); break;
    case Form::Fixed: lend_values(count); break;
    case Form::Bytes: {
      const auto [start, size] = lend_offsets();
      part.data = lend(array.buffers[2], start, part.data_size = size);
      break;
    }
    case Form::Views:
      lend_values(count);
      slice_long_texts(array, first, part);
      break;
    case Form::List:
    case Form::Map: {
      const auto [start, size] = lend_offsets();
      add_child(0, 0, start, size);
      break;
    }
    case Form::FixedList: add_child(0, 0, first * type.width, count * type.width); break;
    case Form::Struct:
      for (std::size_t child = 0; child < type.children.size(); ++child) add_child(child, child, first, count);
      break;
    case Form::Member: add_child(0, type.width, first, count); break;
    case Form::Dictionary:
      lend_values(count);
      part.children.push_back(slice_dictionary(type.children[0], array.children[0]));
      break;
    case Form::Null:
    case Form::Unknown: break;
  }
  return part;
}

Slice Slicer::slice_dictionary(const Type& type, const Array& array) {
  const auto [found, is_new] = dictionaries_.try_emplace({&type, array.buffers, array.offset, array.length});
  if (is_new) {
    const std::uint64_t before = size_;
    found->second = slice(type, array, 0, array.length);
    dictionary_bytes_ += size_ - before;
  }
  return found->second;
}

void Slicer::slice_long_texts(const Array& array, std::uint64_t first, Slice& slice) {
  // The buffers of texts stand between the views and their own sizes.
  const std::size_t buffers = array.buffers.size() - 3;
  const auto size_of = [&](std::size_t buffer) { return offset_at(array.buffers.back(), 8, buffer); };
  slice.data = size_;
  if (buffers == 0 || (buffers == 1 && size_of(0) == 0)) return;
  for (std::uint64_t row = first; row < first + slice.count; ++row) {
    const char* const view = static_cast<const char*>(array.buffers[1]) + row * sizeof(columns::Text);
    const auto size = parquet::load<std::uint32_t>(view);
    if (size <= columns::Text::inline_limit || (slice.validity && !bit_at(array.buffers[0], row))) continue;
    const auto buffer = parquet::load<std::uint32_t>(view + 8);
    const auto offset = parquet::load<std::uint32_t>(view + 12);
    if (buffer >= buffers || std::int64_t{offset} + size > size_of(buffer)) {
      fail_invalid(rows_.name_, "the view of a text is out of range");
    }
    lend(array.buffers[2 + buffer], offset, size);
  }
  slice.data_size = size_ - slice.data;
}

std::uint64_t Slicer::lend(const void* buffer, std::uint64_t offset, std::uint64_t size) {
  if (size == 0) return size_;
  if (buffer == nullptr) fail_invalid(rows_.name_, "an array lacks a buffer");
  const std::uint64_t address = reinterpret_cast<std::uintptr_t>(buffer) + offset;
  if (!pieces_.empty() && pieces_.back().address + pieces_.back().size == address) {
    pieces_.back().size += size;
  } else {
    pieces_.push_back({address, size});
  }
  return std::exchange(size_, size_ + size);
}

Split Slicer::finish(const std::string& path) const {
  // The system takes about as long to find a piece as to copy this much.
  constexpr std::uint64_t least_mean_piece = 512;
  const bool lends = !path.empty() && size_ != 0 && pieces_.size() <= size_ / least_mean_piece;
  Split split{.name = rows_.name_};
  split.bytes = transport::encode(lends ? pieces_ : std::vector<LentPiece>()) + transport::encode(index_);
  split.after = Cursor::numbered(0, index_.first_row + row_count_);
  if (index_.first_row == 0) split.first_line = 1;
  if (lends) {
    split.path = path;
    split.version = lender_version();
    split.end = size_;
  } else {
    append_pieces(split.bytes, pieces_);
  }
  return split;
}

}  // namespace cleave::io::arrow
