#include <fmt/compile.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>
#include <utility>

#include "planner/calendar/dates.hpp"
#include "planner/ir/error.hpp"
#include "runtime/columns/decimal.hpp"
#include "runtime/columns/encoding.hpp"
#include "runtime/columns/value_text.hpp"

// How each scalar type is written and read.
namespace cleave::columns {
namespace {

char* put(char* to, std::string_view text) { return std::copy(text.begin(), text.end(), to); }

constexpr auto digit_pairs = [] {
  std::array<std::array<char, 2>, 100> pairs{};
  for (std::size_t pair = 0; pair < pairs.size(); ++pair) {
    pairs[pair] = {static_cast<char>('0' + pair / 10), static_cast<char>('0' + pair % 10)};
  }
  return pairs;
}();

/// A number below 10^Digits, with leading zeros.
template <int Digits>
char* put_digits(char* to, std::uint32_t value) {
  if constexpr (Digits > 2) {
    return put_digits<2>(put_digits<Digits - 2>(to, value / 100), value % 100);
  } else {
    static_assert(Digits == 2);
    std::memcpy(to, digit_pairs[value].data(), Digits);
    return to + Digits;
  }
}

template <class Number>
char* put_number(char* to, Number value) {
  return fmt::format_to(to, FMT_COMPILE("{}"), value);
}

/// The eight digits of a number below 10^8, as the bytes 0 to 9 in the order in which they are written.
std::uint64_t eight_digits(std::uint64_t number) {
  const std::uint64_t fours = number / 10'000 | number % 10'000 << 32;
  const std::uint64_t hundreds = (fours * 10'486 >> 20) & 0x0000007F0000007F;
  const std::uint64_t pairs = hundreds | (fours - hundreds * 100) << 16;
  const std::uint64_t tens = (pairs * 103 >> 10) & 0x000F000F000F000F;
  return tens | (pairs - tens * 10) << 8;
}

void put_eight(char* to, std::uint64_t digits) {
  digits |= 0x3030303030303030;
  std::memcpy(to, &digits, sizeof digits);
}

/// A number below 10^8, with no branch on its length.
char* put_small(char* to, std::uint64_t number) {
  const std::uint64_t digits = eight_digits(number);
  const int zeros = std::countr_zero(digits | std::uint64_t{1} << 56) / 8;
  put_eight(to, digits >> 8 * zeros);
  return to + 8 - zeros;
}

char* put_integer(char* to, std::int64_t value) {
  constexpr std::uint64_t eight = 100'000'000;
  *to = '-';
  to += value < 0 ? 1 : 0;
  const std::uint64_t size = value < 0 ? 0 - static_cast<std::uint64_t>(value) : value;
  if (size < eight) return put_small(to, size);
  const std::uint64_t upper = size / eight;
  to = put_small(to, upper < eight ? upper : upper / eight);
  if (upper >= eight) put_eight(std::exchange(to, to + 8), eight_digits(upper % eight));
  put_eight(to, eight_digits(size % eight));
  return to + 8;
}

/// Null unless the value is nearest to a decimal with up to eight digits before its point and six after. No two
/// decimals so short share a double, so that one is the shortest spelling.
char* put_short_decimal(char* to, double value) {
  constexpr std::int64_t unit = 1'000'000;
  const double size = std::abs(value);
  if (!(size >= 1e-4 && size < 1e8)) return nullptr;
  const auto millionths = static_cast<std::int64_t>((size * unit + 0x1p52) - 0x1p52);
  if (static_cast<double>(millionths) / unit != size) return nullptr;
  *to = '-';
  to = put_small(to + (value < 0 ? 1 : 0), millionths / unit);
  *to++ = '.';
  const std::uint64_t fraction = eight_digits(millionths % unit * 100);
  put_eight(to, fraction);
  return to + 8 - std::countl_zero(fraction | 1) / 8;
}

template <class Float>
char* put_float(char* to, Float value) {
  if constexpr (std::is_same_v<Float, double>) {
    if (char* const end = put_short_decimal(to, value)) return end;
  }
  if (std::isnan(value)) return put(to, "nan");
  char* const end = put_number(to, value);
  const bool looks_whole = std::abs(value) < Float(1e16) && value == static_cast<Float>(std::int64_t(value));
  return looks_whole ? put(end, ".0") : end;
}

char* put_date(char* to, std::int64_t days) {
  const calendar::Date date = calendar::date_of(days);
  if (date.year >= 0 && date.year <= 9999) {
    to = put_digits<4>(to, date.year);
  } else {
    to = put_digits<6>(put(to, date.year < 0 ? "-" : "+"), std::abs(date.year));
  }
  to = put_digits<2>(put(to, "-"), date.month);
  return put_digits<2>(put(to, "-"), date.day);
}

char* put_time(char* to, std::int64_t time) {
  const auto [days, clock] = calendar::divide_down(time, calendar::day);
  const auto seconds = static_cast<std::uint32_t>(static_cast<std::uint64_t>(clock) / calendar::second);
  const auto fraction = static_cast<std::uint32_t>(clock - seconds * calendar::second);
  to = put_digits<2>(put(put_date(to, days), "T"), seconds / 3600);
  to = put_digits<2>(put(to, ":"), seconds / 60 % 60);
  to = put_digits<2>(put(to, ":"), seconds % 60);
  if (fraction != 0) to = put_digits<6>(put(to, "."), fraction);
  return put(to, "Z");
}

char* put_duration(char* to, std::int64_t duration) {
  if (duration < 0) to = put(to, "-");
  to = put_number(to, std::abs(duration / calendar::second));
  if (const std::int64_t part = std::abs(duration % calendar::second); part != 0) {
    to = put_digits<6>(put(to, "."), part);
    while (to[-1] == '0') --to;
  }
  return put(to, "s");
}

char* put_bool(char* to, std::uint8_t value) { return put(to, value != 0 ? "true" : "false"); }

char* put_text(char* /*to*/, Text /*text*/) { throw InternalError("a text has no longest spelling"); }

std::optional<Text> parse_text(std::string_view text) { return Text(text); }

std::optional<std::int64_t> parse_usual_time(std::string_view text) { return parse_time(text); }

enum class InJson : std::uint8_t { Literal, String, LiteralIfFinite };

template <Scalar scalar, auto write, auto read, InJson json>
struct Spelling {
  using Cell = CellOf<scalar>;

  static char* put(char* to, const void* value) { return write(to, load<Cell>(value)); }
  static bool parse(std::string_view text, void* cell) {
    const auto value = read(text);
    if (value) store<Cell>(cell, *value);
    return value.has_value();
  }
  static bool is_json_literal(const void* value) {
    if constexpr (json == InJson::LiteralIfFinite) return std::isfinite(load<Cell>(value));
    return json == InJson::Literal;
  }
};

struct DecimalSpelling {
  int scale;

  char* put(char* to, const void* value) const { return put_decimal(to, load<std::int64_t>(value), scale); }
  bool parse(std::string_view text, void* cell) const {
    const auto units = parse_decimal(text, scale);
    if (units) store<std::int64_t>(cell, *units);
    return units.has_value();
  }
  static bool is_json_literal(const void* /*value*/) { return true; }
};

template <class Use>
auto with_spelling(Scalar scalar, Use use) {
  using enum Scalar;
  switch (without_scale(scalar)) {
    case Bool: return use(Spelling<Bool, put_bool, parse_bool, InJson::Literal>());
    case I32: return use(Spelling<I32, put_integer, parse_i32, InJson::Literal>());
    case I64: return use(Spelling<I64, put_integer, parse_i64, InJson::Literal>());
    case F32: return use(Spelling<F32, put_float<float>, parse_f32, InJson::LiteralIfFinite>());
    case F64: return use(Spelling<F64, put_float<double>, parse_f64, InJson::LiteralIfFinite>());
    case Str: return use(Spelling<Str, put_text, parse_text, InJson::String>());
    case Time: return use(Spelling<Time, put_time, parse_usual_time, InJson::String>());
    case Duration: return use(Spelling<Duration, put_duration, parse_duration, InJson::String>());
    case Decimal: return use(DecimalSpelling{scale_of(scalar)});
  }
  throw InternalError("unknown scalar type");
}

}  // namespace

char* put_scalar(char* to, Scalar scalar, const void* value) {
  return with_spelling(scalar, [=](auto spelling) { return spelling.put(to, value); });
}

bool parse_scalar(Scalar scalar, std::string_view text, void* cell) {
  return with_spelling(scalar, [=](auto spelling) { return spelling.parse(text, cell); });
}

bool is_json_literal(Scalar scalar, const void* value) {
  return with_spelling(scalar, [=](auto spelling) { return spelling.is_json_literal(value); });
}

}  // namespace cleave::columns
