#include "runtime/state/direct_slots.hpp"

#include <immintrin.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <span>
#include <utility>

#include "runtime/columns/wide_vectors.hpp"

namespace cleave::state {
namespace {

/// Marks are read so many at a time.
constexpr std::size_t marks_in_line = 64;
/// The range may have so many slots for each row that it has met, which pay for zeroing them.
constexpr std::size_t slots_for_each_row = 256;
/// It may take this much memory, or else have so many slots for each key of its largest round.
constexpr std::size_t harmless_direct_bytes = std::size_t{9} << 20;
constexpr std::size_t slots_for_each_key = 16;
constexpr std::size_t most_direct_slots = std::size_t{1} << 30;
/// With fewer slots than this for each row of a round, reading all the marks is quicker than keeping a list.
constexpr std::size_t scanned_for_each_row = 128;

template <class Use>
auto with_integer_cells(const columns::Column& column, Use use) {
  return column.type.bytes() == sizeof(std::int32_t) ? use(column.as<std::int32_t>()) : use(column.as<std::int64_t>());
}

std::uint64_t distance_up(std::int64_t from, std::int64_t to) {
  return static_cast<std::uint64_t>(to) - static_cast<std::uint64_t>(from);
}

/// A bit for each mark of a line.
std::uint64_t marked_in_line(const std::uint8_t* marks) {
  std::uint64_t bits = 0;
  for (std::size_t first = 0; first < marks_in_line; first += sizeof(__m128i)) {
    const __m128i some = _mm_loadu_si128(reinterpret_cast<const __m128i*>(marks + first));
    bits |= static_cast<std::uint64_t>(_mm_movemask_epi8(_mm_slli_epi64(some, 7))) << first;
  }
  return bits;
}

/// Writes the indices of the marks, and gives the end of those.
std::uint32_t* list_marks(std::span<const std::uint8_t> marks, std::uint32_t* next) {
  for (std::uint32_t first = 0; first < marks.size(); first += marks_in_line) {
    for (std::uint64_t bits = marked_in_line(&marks[first]); bits != 0; bits &= bits - 1) {
      *next++ = first + std::countr_zero(bits);
    }
  }
  return next;
}

/// The same, but it writes whole vectors.
[[gnu::target("avx512f,avx512bw,popcnt")]] std::uint32_t* list_marks_avx512(std::span<const std::uint8_t> marks,
                                                                            std::uint32_t* next) {
  constexpr std::size_t lanes = 16;
  const __m512i offsets = _mm512_set_epi32(15, 14, 13, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1, 0);
  for (std::size_t first = 0; first < marks.size(); first += marks_in_line) {
    const __m512i line = _mm512_loadu_si512(&marks[first]);
    const std::uint64_t bits = _mm512_test_epi8_mask(line, line);
    if (bits == 0) continue;
    for (std::size_t part = 0; part < marks_in_line; part += lanes) {
      const auto chosen = static_cast<__mmask16>(bits >> part);
      const __m512i indices = _mm512_add_epi32(offsets, _mm512_set1_epi32(static_cast<int>(first + part)));
      _mm512_storeu_si512(next, _mm512_mask_compress_epi32(indices, chosen, indices));
      next += std::popcount(unsigned{chosen});
    }
  }
  return next;
}

}  // namespace

bool DirectSlots::suits(columns::Fields keys) {
  if (keys.size() != 1 || keys[0].type.optional || keys[0].type.is_array()) return false;
  const ir::Storage storage = info(keys[0].type.scalar).storage;
  return storage == ir::Storage::I32 || storage == ir::Storage::I64;
}

DirectSlots::DirectSlots(columns::Type key, Setting setting) : type_(std::move(key)), setting_(setting) {}

std::optional<columns::Rows> DirectSlots::insert(const columns::Batch& batch) {
  if (batch.rows == 0) return columns::Rows();
  rows_ += batch.rows;
  const columns::Column& keys = batch.columns[0];
  refuses_ = refuses_ || !(find_slots(keys, batch.rows) || (cover(keys, batch.rows) && find_slots(keys, batch.rows)));
  if (refuses_) return std::nullopt;
  const columns::Rows slots(slots_.data(), batch.rows);
  mark(slots);
  return slots;
}

bool DirectSlots::find_slots(const columns::Column& keys, std::size_t rows) {
  if (slots_.size() < rows) slots_.resize(rows);
  const std::uint64_t all_bits = with_integer_cells(keys, [&](const auto* cells) {
    return columns::with_wide_vectors([cells, rows, base = base_, slots = slots_.data()] {
      std::uint64_t bits = 0;
      for (std::size_t row = 0; row < rows; ++row) {
        const std::uint64_t slot = static_cast<std::uint64_t>(cells[row]) - base;
        slots[row] = static_cast<std::uint32_t>(slot);
        bits |= slot;
      }
      return bits;
    });
  });
  return all_bits < slot_end();
}

/// Makes the range cover these keys, if it may. Its base moves only while no slot is in use.
bool DirectSlots::cover(const columns::Column& keys, std::size_t rows) {
  const std::size_t slot_bytes = setting_.value_bytes + 1;
  const std::size_t affordable = std::max(harmless_direct_bytes / slot_bytes, slots_for_each_key * most_keys_);
  const std::size_t widest =
      std::max(slot_end(), std::bit_floor(std::min({slots_for_each_row * rows_, affordable,
                                                    setting_.most_bytes / slot_bytes, most_direct_slots})));
  const auto [low, high] = with_integer_cells(keys, [rows](const auto* cells) {
    const auto range = std::ranges::minmax(std::span(cells, rows));
    return std::pair<std::int64_t, std::int64_t>(range.min, range.max);
  });
  least_ = std::min(least_, low);
  greatest_ = std::max(greatest_, high);
  if (distance_up(least_, greatest_) >= widest) {
    least_ = low;
    greatest_ = high;
  }
  const std::uint64_t span = distance_up(least_, greatest_);
  if (span >= widest) return false;
  if (round_rows_ == 0) {
    // Keys that have come down may come lower still.
    const bool starts_at_zero = least_ >= 0 && static_cast<std::uint64_t>(greatest_) < widest;
    base_ = starts_at_zero ? 0 : static_cast<std::uint64_t>(least_) - std::min(span, widest - 1 - span) / 2;
  }
  const std::uint64_t last =
      std::max(static_cast<std::uint64_t>(low) - base_, static_cast<std::uint64_t>(high) - base_);
  if (last >= widest) return false;
  marks_.grow_to(std::max<std::size_t>(std::bit_ceil(last + 1), marks_in_line));
  return true;
}

void DirectSlots::mark(columns::Rows slots) {
  std::uint8_t* const marks = marks_.data();
  round_rows_ += slots.size();
  is_listed_ = setting_.keeps_order || (is_listed_ && round_rows_ * scanned_for_each_row < slot_end());
  if (!is_listed_) {
#pragma GCC unroll 4
    for (const std::uint32_t slot : slots) marks[slot] = 1;
    return;
  }
  if (used_.size() < used_count_ + slots.size()) used_.resize(used_count_ + slots.size());
  std::uint32_t* next = used_.data() + used_count_;
  for (const std::uint32_t slot : slots) {
    *next = slot;
    next += 1 - std::exchange(marks[slot], 1);
  }
  used_count_ = next - used_.data();
}

columns::Rows DirectSlots::used() {
  if (!std::exchange(is_listed_, true)) list_marked();
  return {used_.data(), used_count_};
}

void DirectSlots::list_marked() {
  const std::size_t most = std::min(round_rows_, slot_end()) + marks_in_line;
  if (used_.size() < most) used_.resize(most);
  const auto list = columns::has_avx512() ? list_marks_avx512 : list_marks;
  used_count_ = list({marks_.data(), slot_end()}, used_.data()) - used_.data();
}

columns::Column DirectSlots::keys(columns::Rows slots) const {
  columns::Column keys = columns::Column::make(type_, slots.size());
  with_integer_cells(keys, [&]<class Cell>(Cell* cells) {
    columns::with_wide_vectors([cells, slots, base = base_] {
      for (std::size_t row = 0; row < slots.size(); ++row) cells[row] = static_cast<Cell>(base + slots[row]);
    });
  });
  return keys;
}

void DirectSlots::clear() {
  const columns::Rows slots = used();
  std::uint8_t* const marks = marks_.data();
  if (slots.size() * marks_in_line > slot_end()) {
    std::memset(marks, 0, slot_end());
  } else {
    for (const std::uint32_t slot : slots) marks[slot] = 0;
  }
  used_count_ = round_rows_ = 0;
}

void DirectSlots::end_round(std::size_t keys) {
  clear();
  refuses_ = false;
  most_keys_ = std::max(most_keys_, keys);
}

}  // namespace cleave::state
