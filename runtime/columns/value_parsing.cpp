#include <fast_float/fast_float.h>

#include <algorithm>
#include <array>
#include <charconv>

#include "planner/calendar/dates.hpp"
#include "planner/calendar/text_cursor.hpp"
#include "runtime/columns/value_text.hpp"

namespace cleave::columns {
namespace {

using scanning::Cursor;
using scanning::narrow;
using scanning::Wide;

template <class Number>
std::optional<Number> parse_number(std::string_view text) {
  text = trim_blanks(text);
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  const char* const end = text.data() + text.size();
  Number value{};
  if constexpr (std::is_integral_v<Number>) {
    const auto [stop, error] = std::from_chars(text.data(), end, value);
    if (error != std::errc() || stop != end) return {};
  } else {
    const auto [stop, error] = fast_float::from_chars(text.data(), end, value);
    if (error == std::errc::invalid_argument || stop != end) return {};
  }
  return value;
}

}  // namespace

std::string_view trim_blanks(std::string_view text) { return scanning::without_blanks(text); }

std::optional<std::int64_t> parse_i64(std::string_view text) { return parse_number<std::int64_t>(text); }
std::optional<std::int32_t> parse_i32(std::string_view text) { return parse_number<std::int32_t>(text); }
std::optional<double> parse_f64(std::string_view text) { return parse_number<double>(text); }
std::optional<float> parse_f32(std::string_view text) { return parse_number<float>(text); }

std::optional<bool> parse_bool(std::string_view text) {
  static constexpr std::array<std::string_view, 8> words = {"false", "true", "0", "1", "no", "yes", "f", "t"};
  const Cursor whole(text);
  for (std::size_t word = 0; word < words.size(); ++word) {
    Cursor cursor = whole;
    if (cursor.take(words[word]) && cursor.done()) return word % 2 == 1;
  }
  return {};
}

std::optional<std::int64_t> parse_duration(std::string_view text) {
  static constexpr std::array<std::pair<std::string_view, std::int64_t>, 6> units = {{{"us", 1},
                                                                                      {"ms", 1000},
                                                                                      {"s", calendar::second},
                                                                                      {"m", calendar::minute},
                                                                                      {"h", calendar::hour},
                                                                                      {"d", calendar::day}}};
  Cursor cursor(text);
  const int sign = cursor.sign() < 0 ? -1 : 1;
  Wide total = 0;
  do {
    Cursor ahead = cursor;
    if (!ahead.amount(1)) return {};
    const auto* const unit = std::ranges::find_if(units, [&](const auto& known) { return ahead.take(known.first); });
    if (unit == units.end()) return {};
    total += sign * *cursor.amount(unit->second);
    if (!narrow(total)) return {};
    cursor = ahead;
  } while (!cursor.done());
  return narrow(total);
}

}  // namespace cleave::columns
