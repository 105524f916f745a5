#include "runtime/state/changes/record_packer.hpp"

#include <algorithm>
#include <iterator>
#include <utility>

#include "runtime/columns/encoding.hpp"

namespace cleave::state {
namespace {

/// The integers with a float's bits, which a KeyTable does not make canonical.
columns::Type as_bits(columns::Type type) {
  if (type.scalar == columns::Scalar::F64) type.scalar = columns::Scalar::I64;
  if (type.scalar == columns::Scalar::F32) type.scalar = columns::Scalar::I32;
  return type;
}

template <class Cell>
void spread_cells(const Cell* cells, std::size_t rows, Word* out, std::size_t stride, std::size_t offset) {
  for (std::size_t row = 0; row < rows; ++row) {
    columns::store(reinterpret_cast<std::byte*>(out + row * stride) + offset, cells[row]);
  }
}

template <class Cell>
void collect_cells(std::span<const Word* const> records, std::size_t offset, Cell* cells) {
  for (const Word* const record : records) {
    *cells++ = columns::load<Cell>(reinterpret_cast<const std::byte*>(record) + offset);
  }
}

}  // namespace

RecordPacker::RecordPacker(const std::vector<columns::Type>& types) {
  std::vector<columns::Type> coded;
  for (const columns::Type& type : types) {
    places_.push_back({type, type.is_array() || type.scalar == columns::Scalar::Str});
    if (places_.back().is_coded) coded.push_back(as_bits(type));
  }
  if (!coded.empty()) codes_.emplace(coded);
  std::size_t bytes = codes_ ? sizeof(std::uint32_t) : 0;
  for (Place& place : places_) {
    if (place.is_coded) continue;
    place.offset = bytes;
    bytes += place.type.bytes() + (place.type.optional ? 1 : 0);
    has_padding_ = has_padding_ || place.type.optional;
  }
  width_ = (bytes + sizeof(Word) - 1) / sizeof(Word);
  has_padding_ = has_padding_ || bytes % sizeof(Word) != 0;
}

void RecordPacker::pack(std::span<const columns::Column> columns, std::size_t rows, Word* out, std::size_t stride) {
  if (rows == 0) return;
  for (std::size_t word = 0; has_padding_ && word < width_; ++word) {
    for (std::size_t row = 0; row < rows; ++row) out[row * stride + word] = 0;
  }
  columns::Batch coded{rows};
  for (std::size_t index = 0; index < places_.size(); ++index) {
    const Place& place = places_[index];
    const columns::Column& column = columns[index];
    if (place.is_coded) {
      coded.columns.emplace_back(column).type = as_bits(column.type);
      continue;
    }
    columns::with_number_type(place.type.scalar, [&]<class Cell>(Cell) {
      spread_cells(column.as<const columns::Bits<Cell>>(), rows, out, stride, place.offset);
      if (place.type.optional && column.null_flags) {
        spread_cells(column.nulls(), rows, out, stride, place.offset + sizeof(Cell));
      }
    });
  }
  if (codes_) pack_codes(coded, out, stride);
}

void RecordPacker::pack_codes(const columns::Batch& coded, Word* out, std::size_t stride) {
  const std::size_t known = codes_->size();
  spread_cells(codes_->insert(coded).data(), coded.rows, out, stride, 0);
  if (codes_->size() != known) new_bytes_ += (codes_->size() - known) * (columns::weigh(coded) / coded.rows);
}

void RecordPacker::unpack(std::span<const Word* const> records, std::vector<columns::Column>& out) const {
  std::vector<columns::Column> coded;
  if (codes_) {
    columns::RowList codes(records.size());
    collect_cells(records, 0, codes.data());
    coded = codes_->keys(codes);
  }
  auto next_coded = coded.begin();
  for (const Place& place : places_) {
    if (place.is_coded) {
      out.emplace_back(std::move(*next_coded++)).type = place.type;
      continue;
    }
    const columns::Column& column = out.emplace_back(columns::Column::make(place.type, records.size()));
    columns::with_number_type(place.type.scalar, [&]<class Cell>(Cell) {
      collect_cells(records, place.offset, column.as<columns::Bits<Cell>>());
      if (place.type.optional) collect_cells(records, place.offset + sizeof(Cell), column.nulls());
    });
  }
}

void RecordPacker::sweep(const std::function<void(const RecordVisitor&)>& show) {
  if (!codes_ || codes_->size() == 0) return;
  std::vector<bool> is_used(codes_->slot_end());
  show([&](const Word* record) { is_used[columns::load<std::uint32_t>(record)] = true; });
  columns::RowList unused;
  codes_->visit_slots(columns::batch_rows, [&](columns::Rows codes) {
    std::ranges::copy_if(codes, std::back_inserter(unused), [&](std::uint32_t code) { return !is_used[code]; });
  });
  const std::size_t bytes_each = (kept_bytes_ + std::exchange(new_bytes_, 0)) / codes_->size();
  codes_->erase(unused);
  kept_bytes_ = bytes_each * codes_->size();
}

}  // namespace cleave::state
