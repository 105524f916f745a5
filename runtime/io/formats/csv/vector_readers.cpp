#include "runtime/io/formats/csv/vector_readers.hpp"

#include <immintrin.h>

#include <bit>
#include <cstring>
#include <limits>

#include "planner/calendar/dates.hpp"

namespace cleave::io {
namespace {

/// In each lane, the number that its eight digit values spell.
[[gnu::target("avx2")]] __m256i integers_of(__m256i digits) {
  const __m256i pairs = _mm256_maddubs_epi16(digits, _mm256_set1_epi16(10 + (1 << 8)));
  const __m256i fours = _mm256_madd_epi16(pairs, _mm256_set1_epi32(100 + (1 << 16)));
  return _mm256_mul_epu32(fours, _mm256_set1_epi64x(10'000)) + _mm256_srli_epi64(fours, 32);
}

[[gnu::target("avx2")]] __m256d values_of(__m256i digits) {
  const __m256d unit_spaced = _mm256_set1_pd(0x1p52);
  return _mm256_castsi256_pd(integers_of(digits) | _mm256_castpd_si256(unit_spaced)) - unit_spaced;
}

/// For four cells, the eight bytes that start so far before the end of each.
[[gnu::target("avx2")]] __m256i words_before_ends(const char* text, const Span* spans, std::size_t distance) {
  const auto word = [&](int lane) { return static_cast<long long>(quick::load(text + spans[lane].end - distance)); };
  return _mm256_setr_epi64x(word(0), word(1), word(2), word(3));
}

[[gnu::target("avx2")]] __m256i sizes_of(const Span* spans) {
  const __m256i bounds = _mm256_loadu_si256(reinterpret_cast<const __m256i*>(spans));
  return _mm256_srli_epi64(bounds, 32) - (bounds & 0xFFFFFFFF);
}

template <class Value, class Vector>
[[gnu::target("avx2")]] void store_four(const CellRun& run, std::size_t row, Vector values) {
  Value* const to = reinterpret_cast<Value*>(run.values) + row * run.stride;
  if constexpr (sizeof(Value) == 8) {
    if (run.stride == 1) return void(std::memcpy(to, &values, sizeof values));
  }
  for (int lane = 0; lane < 4; ++lane) to[lane * run.stride] = static_cast<Value>(values[lane]);
}

/// False if any of the four cells is no such number. Unless they are `Long`, none has more than 8 bytes.
template <class Integer, bool Marked, bool Long>
[[gnu::target("avx2"), gnu::always_inline]] inline bool convert_integers(const CellRun& run, std::size_t row,
                                                                         __m256i bits, quick::DecimalReader form) {
  const Span* const spans = run.spans + row;
  const __m256i zero = _mm256_setzero_si256();
  __m256i low_text = words_before_ends(run.text, spans, 8);
  __m256i high_text = Long ? words_before_ends(run.text, spans, 16) : zero;
  __m256i misshapen = Long ? _mm256_cmpgt_epi64(bits, _mm256_set1_epi64x(128)) : zero;
  if constexpr (Marked) {
    const auto fraction = std::bit_cast<long long>(~quick::low_bytes(8 - form.scale));
    const auto mark_byte = std::bit_cast<long long>(quick::low_bytes(1) << 8 * (7 - form.scale));
    misshapen |= ((low_text ^ _mm256_set1_epi8(form.decimal)) & mark_byte) |
                 _mm256_cmpgt_epi64(_mm256_set1_epi64x(8 * (form.scale + 2)), bits);
    // What stands before the mark moves up over it.
    low_text =
        (low_text & fraction) | ((_mm256_slli_epi64(low_text, 8) | _mm256_srli_epi64(high_text, 56)) & ~fraction);
    high_text = _mm256_slli_epi64(high_text, 8);
    bits -= 8;
  }
  // Masks of bytes. A shift by 64 or more, or by a negative count, leaves none.
  const __m256i first = _mm256_set1_epi64x(0xFF);
  __m256i minus = _mm256_cmpeq_epi8(low_text, _mm256_set1_epi8('-')) & _mm256_sllv_epi64(first, 64 - bits);
  const __m256i low_figures = ~(_mm256_srlv_epi64(~zero, bits) | minus);
  __m256i largest = (low_text ^ _mm256_set1_epi8('0')) & low_figures;
  __m256i whole = integers_of(largest);
  if constexpr (Long) {
    const __m256i high_minus =
        _mm256_cmpeq_epi8(high_text, _mm256_set1_epi8('-')) & _mm256_sllv_epi64(first, 128 - bits);
    const __m256i high = (high_text ^ _mm256_set1_epi8('0')) & _mm256_sllv_epi64(~zero, 128 - bits) & ~high_minus;
    minus |= high_minus;
    largest = _mm256_max_epu8(largest, high);
    whole += _mm256_mul_epu32(integers_of(high), _mm256_set1_epi64x(100'000'000));
    misshapen |= whole & ~static_cast<long long>(std::numeric_limits<Integer>::max());
  }
  const __m256i faults =
      _mm256_subs_epu8(largest, _mm256_set1_epi8(9)) | _mm256_cmpeq_epi64(low_figures, zero) | misshapen;
  if (_mm256_testz_si256(faults, faults) == 0) return false;
  const __m256i positive = _mm256_cmpeq_epi64(minus, zero);
  store_four<Integer>(run, row, positive - (whole ^ positive));
  return true;
}

/// If they are `Marked`, they are decimals.
template <class Integer, bool Marked>
[[gnu::target("avx2")]] std::size_t read_integers_avx2(const CellRun run, std::size_t row, quick::DecimalReader form) {
  for (; row + 4 <= run.rows; row += 4) {
    const __m256i bits = _mm256_slli_epi64(sizes_of(run.spans + row), 3);
    const bool are_short = _mm256_movemask_epi8(_mm256_cmpgt_epi64(bits, _mm256_set1_epi64x(64))) == 0;
    if (!(are_short ? convert_integers<Integer, Marked, false>(run, row, bits, form)
                    : convert_integers<Integer, Marked, true>(run, row, bits, form))) {
      break;
    }
  }
  return row;
}

template <class Float>
[[gnu::target("avx2")]] std::size_t read_floats_avx2(const CellRun run, std::size_t row, char decimal) {
  const __m256i zero = _mm256_setzero_si256();
  const __m256i nines = _mm256_set1_epi8(9);
  for (; row + 4 <= run.rows; row += 4) {
    const Span* const spans = run.spans + row;
    const __m256i text = words_before_ends(run.text, spans, 8);
    const __m256i sizes = sizes_of(spans);
    // Masks of bytes. That of an empty or a long cell is empty.
    const __m256i cell = _mm256_sllv_epi64(~zero, 64 - _mm256_slli_epi64(sizes, 3));
    const __m256i minus = _mm256_cmpeq_epi8(text, _mm256_set1_epi8('-')) & cell & ~_mm256_slli_epi64(cell, 8);
    const __m256i mark = _mm256_cmpeq_epi8(text, _mm256_set1_epi8(decimal)) & cell;
    const __m256i figures = cell & ~(minus | mark);
    const __m256i digits = (text ^ _mm256_set1_epi8('0')) & figures;
    const __m256i mark_bit = mark & _mm256_set1_epi8(1);
    const __m256i below = mark_bit - 1;
    const __m256i faults = _mm256_subs_epu8(digits, nines) | _mm256_cmpeq_epi64(figures, zero) | (mark_bit & below);
    if (_mm256_testz_si256(faults, faults) == 0) break;

    const __m256i moved = below & ~_mm256_cmpeq_epi64(mark, zero);
    const __m256d whole = values_of(_mm256_slli_epi64(digits & moved, 8) | (digits & ~moved));
    const __m256d divisor = values_of(nines & ~(below | mark)) + 1;
    const __m256i sign = _mm256_slli_epi64(~_mm256_cmpeq_epi64(minus, zero), 63);
    const __m256d values = _mm256_or_pd(whole / divisor, _mm256_castsi256_pd(sign));
    // A double has over twice the digits of a float, so rounding this quotient again does no harm.
    store_four<Float>(run, row, values);
  }
  return row;
}

/// Of lanes below 2^32, by a factor that is too.
[[gnu::target("avx2")]] __m256i lanes_times(__m256i lanes, long long factor) {
  return _mm256_mul_epu32(lanes, _mm256_set1_epi64x(factor));
}

/// Days since 1970. Years are counted from March, and from one era before the year 0.
[[gnu::target("avx2")]] __m256i days_of_dates(__m256i year, __m256i month, __m256i day) {
  constexpr long long days_to_1970 = 719'468 + calendar::era_days;
  const __m256i is_early = _mm256_cmpgt_epi64(_mm256_set1_epi64x(3), month);
  const __m256i years = year + calendar::era_years + is_early;
  const __m256i centuries = _mm256_srli_epi64(lanes_times(years, 5243), 19);
  const __m256i before_month = _mm256_srli_epi64(lanes_times(month - 3 + (is_early & 12), 979) + 15, 5);
  return _mm256_srli_epi64(lanes_times(years, 1461), 2) - centuries + _mm256_srli_epi64(centuries, 2) + before_month +
         day - (1 + days_to_1970);
}

[[gnu::target("avx2")]] std::size_t read_dates_avx2(const CellRun run, std::size_t row) {
  constexpr long long dashes = 0x0000FF0000FF0000;
  constexpr int day_shift = 13;
  static_assert(calendar::day % (1 << day_shift) == 0 && calendar::day >> day_shift < 1 << 30);
  const __m256i zero = _mm256_setzero_si256();
  const __m256i month_days =
      _mm256_broadcastsi128_si256(_mm_setr_epi8(0, 31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31, 0, 0, 0));
  for (; row + 4 <= run.rows; row += 4) {
    const Span* const spans = run.spans + row;
    const __m256i head = words_before_ends(run.text, spans, 10);
    const __m256i tail = words_before_ends(run.text, spans, 8);
    const __m256i digits =
        ((head & 0xFFFFFFFF) | (_mm256_slli_epi64(tail, 8) & 0xFFFF00000000) | (tail & ~0xFFFFFFFFFFFFLL)) ^
        _mm256_set1_epi8('0');
    // Four numbers of two digits: the century, the year within it, the month and the day.
    const __m256i pairs = _mm256_maddubs_epi16(digits, _mm256_set1_epi16(10 + (1 << 8)));
    const __m256i year = _mm256_madd_epi16(pairs, _mm256_set1_epi64x(100 + (1 << 16)));
    const __m256i month = _mm256_srli_epi64(pairs, 32) & 0xFFFF;
    const __m256i day = _mm256_srli_epi64(pairs, 48);
    const __m256i starts_century = _mm256_cmpeq_epi64(pairs & 0xFFFF0000, zero);
    const __m256i has_leap_day = _mm256_cmpeq_epi64((year & 3) | (pairs & starts_century & 3) | (month ^ 2), zero);
    const __m256i last_day = _mm256_shuffle_epi8(month_days, month) - has_leap_day;
    const __m256i faults = (sizes_of(spans) ^ 10) | ((tail ^ _mm256_set1_epi8('-')) & dashes) |
                           _mm256_subs_epu8(digits, _mm256_set1_epi8(9)) | (month & ~15LL) |
                           _mm256_cmpgt_epi64(day, last_day) | _mm256_cmpeq_epi64(day, zero);
    if (_mm256_testz_si256(faults, faults) == 0) break;
    const __m256i scaled =
        _mm256_mul_epi32(days_of_dates(year, month, day), _mm256_set1_epi64x(calendar::day >> day_shift));
    store_four<std::int64_t>(run, row, _mm256_slli_epi64(scaled, day_shift));
  }
  return row;
}

}  // namespace

template <class Integer>
std::size_t read_four_integers(const CellRun& run, std::size_t row) {
  return read_integers_avx2<Integer, false>(run, row, {});
}
template std::size_t read_four_integers<std::int32_t>(const CellRun&, std::size_t);
template std::size_t read_four_integers<std::int64_t>(const CellRun&, std::size_t);

std::size_t read_four_decimals(const CellRun& run, std::size_t row, quick::DecimalReader form) {
  return read_integers_avx2<std::int64_t, true>(run, row, form);
}

template <class Float>
std::size_t read_four_floats(const CellRun& run, std::size_t row, char decimal) {
  return read_floats_avx2<Float>(run, row, decimal);
}
template std::size_t read_four_floats<float>(const CellRun&, std::size_t, char);
template std::size_t read_four_floats<double>(const CellRun&, std::size_t, char);

std::size_t read_four_dates(const CellRun& run, std::size_t row) { return read_dates_avx2(run, row); }

}  // namespace cleave::io
