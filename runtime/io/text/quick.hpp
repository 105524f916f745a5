#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <cstring>

#include "planner/calendar/dates.hpp"
#include "planner/calendar/zone.hpp"
#include "planner/ir/decimal.hpp"
#include "planner/ir/scalar.hpp"
#include "runtime/columns/text.hpp"

// The commonest spellings of a cell, read eight bytes at a time and nearly without branches. Each reader gives exactly
// what the general one would, or returns false to leave the cell to it. They look up to 16 bytes outside the cell.
namespace cleave::io::quick {

static_assert(std::endian::native == std::endian::little);

/// Whether this CPU has AVX2, BMI and POPCNT, which the hottest loops use where they can.
inline bool has_avx2() {
  return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi") && __builtin_cpu_supports("popcnt");
}

using Word = std::uint64_t;

constexpr Word each_byte(unsigned char byte) { return Word{0x0101010101010101} * byte; }

constexpr Word low_bytes(std::size_t count) { return count >= 8 ? ~Word{0} : (Word{1} << 8 * count) - 1; }

inline Word load(const char* from) {
  Word word = 0;
  std::memcpy(&word, from, sizeof word);
  return word;
}

/// The 1 to 8 characters before `end` as digit values, with leading zeros.
inline Word digits_before(const char* end, std::size_t count) {
  return (load(end - 8) ^ each_byte('0')) & (~Word{0} << (64 - 8 * count));
}

/// The top bit of each byte that is above 9.
inline Word non_digits(Word digits) { return ((digits + each_byte(0x76)) | digits) & each_byte(0x80); }

/// Each byte as the two-digit number that starts there.
inline Word pairs_of(Word digits) { return digits * 10 + (digits >> 8); }

inline std::int64_t value_of(Word digits) {
  const Word fours = ((pairs_of(digits) & 0x00FF00FF00FF00FF) * (1 + (100 << 16))) >> 16;
  return static_cast<std::int64_t>(((fours & 0x0000FFFF0000FFFF) * (1 + (Word{10000} << 32))) >> 32);
}

struct TextReader {
  /// For each size, which bits of the view come from the text's head, its tail and its address.
  struct alignas(32) Masks {
    Word head;
    Word tail;
    Word address;
  };
  static constexpr std::size_t long_size = columns::Text::inline_limit + 1;
  static constexpr auto masks = [] {
    std::array<Masks, long_size + 1> all{};
    for (std::size_t size = 0; size < long_size; ++size) {
      all[size] = {low_bytes(size) << 32, size > 4 ? low_bytes(size - 4) : 0, 0};
    }
    all[long_size] = {~Word{0} << 32, 0, ~Word{0}};
    return all;
  }();

  bool operator()(const char* cell, std::size_t size, columns::Text& value) const {
    const Masks& mask = masks[size < long_size ? size : long_size];
    const Word head = size | (load(cell - 4) & mask.head);
    const Word tail = (load(cell + 4) & mask.tail) | (std::bit_cast<Word>(cell) & mask.address);
    auto* const to = reinterpret_cast<char*>(&value);
    std::memcpy(to, &head, sizeof head);
    std::memcpy(to + sizeof head, &tail, sizeof tail);
    return true;
  }
};

/// Up to 16 digits.
struct IntegerReader {
  template <class Integer>
  bool operator()(const char* cell, std::size_t size, Integer& value) const {
    const std::int64_t negative = *cell == '-' ? 1 : 0;
    const std::size_t count = size - negative;
    if (count - 1 >= 16) return false;
    const Word low = digits_before(cell + size, count < 8 ? count : 8);
    Word faults = non_digits(low);
    std::int64_t whole = value_of(low);
    if (count > 8) {
      const Word high = digits_before(cell + size - 8, count - 8);
      faults |= non_digits(high);
      whole += value_of(high) * 100'000'000;
    }
    whole = (whole ^ -negative) + negative;
    value = static_cast<Integer>(whole);
    return faults == 0 && value == whole;
  }
};

/// The last 8 characters of a number, among which may be its decimal mark.
struct Tail {
  /// `word` is as `digits_before` gives it.
  Tail(Word word, char decimal) {
    const Word others = non_digits(word);
    const Word mark = others >> 7;
    marks = others != 0 ? 1 : 0;
    digits = (word & (mark - marks)) << 8 | (word & ~((mark << 8) - marks));
    place = std::countr_zero(others | Word{1} << 63) / 8;
    faults = (others & (others - 1)) | ((word & mark * 0xFF) ^ mark * (decimal ^ '0'));
  }

  Word marks = 0;
  Word digits = 0;  ///< Closed up over the mark.
  int place = 0;    ///< Of the mark, or 7 if there is none.
  Word faults = 0;  ///< Zero if all are digits but for one mark.
};

/// Up to 8 digits and decimal marks. Digits and power of ten are both exact, so the one division rounds correctly.
struct FloatReader {
  char decimal;

  template <class Float>
  bool operator()(const char* cell, std::size_t size, Float& value) const {
    static constexpr Float divisors[2][8] = {{1e7, 1e6, 1e5, 1e4, 1e3, 1e2, 1e1, 1},
                                             {-1e7, -1e6, -1e5, -1e4, -1e3, -1e2, -1e1, -1}};
    const std::size_t negative = *cell == '-' ? 1 : 0;
    const std::size_t count = size - negative;
    if (count - 1 >= 8) return false;
    const Tail tail(digits_before(cell + size, count), decimal);
    value = static_cast<Float>(value_of(tail.digits)) / divisors[negative][tail.place];
    return tail.faults == 0 && count > tail.marks;
  }
};

/// Up to 16 digits and decimal marks, with no more digits after the mark than the scale, or than 7.
struct DecimalReader {
  char decimal;
  int scale;

  bool operator()(const char* cell, std::size_t size, std::int64_t& units) const {
    static constexpr auto powers = [] {
      std::array<std::int64_t, ir::max_scale + 1> all{};
      for (int digits = 0; digits <= ir::max_scale; ++digits) all[digits] = ir::power_of_ten(digits);
      return all;
    }();
    const std::int64_t negative = *cell == '-' ? 1 : 0;
    const std::size_t count = size - negative;
    if (count - 1 >= 16) return false;
    const Tail tail(digits_before(cell + size, count < 8 ? count : 8), decimal);
    Word faults = tail.faults;
    std::int64_t whole = value_of(tail.digits);
    if (count > 8) {
      const Word high = digits_before(cell + size - 8, count - 8);
      faults |= non_digits(high);
      whole += value_of(high) * powers[8 - tail.marks];
    }
    const int missing = scale - (7 - tail.place);
    return faults == 0 && count > tail.marks && missing >= 0 &&
           !__builtin_mul_overflow((whole ^ -negative) + negative, powers[missing], &units);
  }
};

/// `2001-01-31`, or that with `T14:00:00`, up to nine more digits, and a `Z` or an offset such as `+01:00`.
class TimeReader {
 public:
  /// The zone is that of times without an offset; null is UTC.
  explicit TimeReader(const calendar::Zone* zone = nullptr) : zone_(zone) {}

  [[nodiscard]] bool is_utc() const { return zone_ == nullptr; }

  bool operator()(const char* cell, std::size_t size, std::int64_t& value) { return read(cell, size, value, zone_); }

  bool read(const char* cell, std::size_t size, std::int64_t& value, const calendar::Zone* zone) {
    if (!read_as_utc(cell, size, value)) return false;
    if (zone != nullptr && cell[size - 1] != 'Z' && !ends_in_offset(cell, size)) {
      const std::int64_t local = calendar::divide_down(value, calendar::second).quotient;
      value += (zone->instant_of(local) - local) * calendar::second;
    }
    return true;
  }

 private:
  static bool ends_in_offset(const char* cell, std::size_t size) { return size >= 25 && cell[size - 3] == ':'; }

  bool read_as_utc(const char* cell, std::size_t size, std::int64_t& value) {
    if (size < 10 || ((load(cell) != date_head_ || load(cell + 2) != date_tail_) && !read_date(cell))) return false;
    value = midnight_;
    if (size == 10) return true;
    if (cell[size - 1] == 'Z') {
      --size;
    } else if (ends_in_offset(cell, size)) {
      size -= 6;
      if (!subtract_offset(cell + size, value)) return false;
    }
    if (size < 19 || (cell[10] != 'T' && cell[10] != ' ')) return false;
    if (size > 19) {
      static constexpr std::int64_t scales[] = {0, 100'000, 10'000, 1'000, 100, 10, 1};
      if (cell[19] != '.' || size == 20 || size > 29) return false;
      if (size > 26 && non_digits(digits_before(cell + size, size - 26)) != 0) return false;
      size = std::min<std::size_t>(size, 26);
      const Word fraction = digits_before(cell + size, size - 20);
      if (non_digits(fraction) != 0) return false;
      value += value_of(fraction) * scales[size - 20];
    }
    std::array<unsigned, 3> clock{};
    if (!read_triple(cell + 11, "00:00:00", clock) || clock[0] > 23 || clock[1] > 59 || clock[2] > 59) return false;
    value += ((clock[0] * 60 + clock[1]) * 60 + clock[2]) * calendar::second;
    return true;
  }

  /// Three two-digit numbers, with the marks of `pattern` between them.
  static bool read_triple(const char* from, const char* pattern, std::array<unsigned, 3>& numbers) {
    const Word digits = load(from) ^ load(pattern);
    const Word pairs = pairs_of(digits);
    numbers = {std::uint8_t(pairs), std::uint8_t(pairs >> 24), std::uint8_t(pairs >> 48)};
    return (non_digits(digits) | (digits & 0x0000FF0000FF0000)) == 0;
  }

  static bool subtract_offset(const char* offset, std::int64_t& value) {
    const Word digits = digits_before(offset + 6, 5) & ~(Word{0xFF} << 40);
    const Word pairs = pairs_of(digits);
    const unsigned hours = std::uint8_t(pairs >> 24);
    const unsigned minutes = std::uint8_t(pairs >> 48);
    value -= (*offset == '-' ? -1 : 1) * calendar::minute * (hours * 60 + minutes);
    return (*offset == '+' || *offset == '-') && non_digits(digits) == 0 && hours <= 23 && minutes <= 59;
  }

  bool read_date(const char* cell) {
    const Word year = digits_before(cell + 4, 4);
    std::array<unsigned, 3> date{};
    if (non_digits(year) != 0 || !read_triple(cell + 2, "00-00-00", date)) return false;
    const auto days = calendar::days_of({value_of(year), date[1], date[2]});
    if (!days) return false;
    date_head_ = load(cell);
    date_tail_ = load(cell + 2);
    midnight_ = *days * calendar::day;
    return true;
  }

  const calendar::Zone* zone_;
  // The last date read, since neighbouring rows mostly share theirs.
  Word date_head_ = load("1970-01-");
  Word date_tail_ = load("70-01-01");
  std::int64_t midnight_ = 0;
};

}  // namespace cleave::io::quick
