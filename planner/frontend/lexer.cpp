#include "planner/frontend/lexer.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <limits>
#include <optional>
#include <utility>

namespace cleave::frontend {
namespace {

using Kind = Token::Kind;

constexpr auto reserved = std::to_array<std::string_view>(
    {"and", "or", "not", "if", "then", "else", "in", "is", "for", "let", "var", "true", "false", "null", "self"});
constexpr auto pairs =
    std::to_array<std::string_view>({"==", "!=", "<=", ">=", "??", "//", "..", "->", "+=", "-=", "*=", "/="});
constexpr std::string_view singles = "=<>?/+-*%|,:()[]{}";
constexpr auto units = std::to_array<std::pair<std::string_view, std::int64_t>>(
    {{"us", 1}, {"ms", 1'000}, {"s", 1'000'000}, {"m", 60'000'000}, {"h", 3'600'000'000}, {"d", 86'400'000'000}});

struct CodePoint {
  std::uint32_t value = 0;
  std::size_t bytes = 0;
};

bool is_surrogate(std::uint32_t point) { return point >= 0xD800 && point <= 0xDFFF; }
bool is_digit(std::uint32_t point) { return point >= '0' && point <= '9'; }

/// Beyond ASCII, all but the blocks of spaces, punctuation and symbols that look like parts of the grammar.
bool is_letter(std::uint32_t point) {
  if (point < 0x80) return point == '_' || (point >= 'a' && point <= 'z') || (point >= 'A' && point <= 'Z');
  return point >= 0xC0 && point != 0xD7 && point != 0xF7 && point != 0xFEFF && (point < 0x2000 || point >= 0x3040);
}

/// With the spaces that come along when text is copied from a web page or a word processor.
bool is_space(std::uint32_t point) {
  return point == ' ' || (point >= '\t' && point <= '\r') || point == 0xA0 || (point >= 0x2000 && point <= 0x200B) ||
         point == 0x202F || point == 0x3000 || point == 0xFEFF;
}

std::optional<CodePoint> decode(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text[0]);
  if (lead < 0x80) return CodePoint{lead, 1};
  const std::size_t bytes = lead >= 0xF0 ? 4 : lead >= 0xE0 ? 3 : 2;
  if (lead < 0xC0 || lead > 0xF4 || text.size() < bytes) return std::nullopt;
  std::uint32_t value = lead & (0x7FU >> bytes);
  for (const char byte : text.substr(1, bytes - 1)) {
    if ((byte & 0xC0) != 0x80) return std::nullopt;
    value = value << 6 | (byte & 0x3F);
  }
  constexpr std::array<std::uint32_t, 3> least{0x80, 0x800, 0x10000};
  if (value < least.at(bytes - 2) || value > 0x10FFFF || is_surrogate(value)) return std::nullopt;
  return CodePoint{value, bytes};
}

std::string encode(std::uint32_t point) {
  if (point < 0x80) return {static_cast<char>(point)};
  const int trailing = point < 0x800 ? 1 : point < 0x10000 ? 2 : 3;
  std::string text{static_cast<char>(0xFF80 >> trailing | point >> (6 * trailing))};
  for (int rest = trailing - 1; rest >= 0; --rest) text += static_cast<char>(0x80 | (point >> (6 * rest) & 0x3F));
  return text;
}

std::string hint_for_character(std::uint32_t point) {
  switch (point) {
    case '\'':
    case 0x2018:
    case 0x2019:
    case 0x201C:
    case 0x201D:
    case 0x201E:
    case 0xAB: return "text goes in straight double quotes";
    case 0x2013:
    case 0x2014:
    case 0x2212: return "write a plain `-`";
    case 0x2026: return "a range is written `..`";
    case 0: return "save the text as UTF-8, not UTF-16";
    case '&': return "write `and`";
    case '!': return "write `not`";
    case '^': return "write `pow(x, y)`";
    case ';': return "nothing is needed between steps";
    case '.': return "a number has digits on both sides of its point, and a column goes by its name alone";
    default: return "a name with odd characters goes in backticks";
  }
}

std::string hint_for_suffix(std::string_view suffix) {
  if (suffix.starts_with('_')) return "write its digits with nothing between them";
  if (std::ranges::any_of(suffix, is_digit))
    return "a duration has one unit, as in `90m`; or add them, as in `1h + 30m`";
  return "a duration ends in us, ms, s, m, h or d";
}

/// Reads well-formed UTF-8.
class Lexer {
 public:
  Lexer(std::string_view text, std::uint32_t first_line) : rest_(text), here_{first_line, 1, 1} {}

  std::vector<Token> tokens() {
    std::vector<Token> found;
    SourceSpan end = here_;
    while (skip_blanks()) {
      if (found.empty() || here_.line != start_.line) line_ = rest_;
      start_ = here_;
      found.push_back(token());
      end = here_;
    }
    found.push_back({Kind::End, "", end});
    return found;
  }

 private:
  [[nodiscard]] std::uint32_t peek() const { return rest_.empty() ? 0 : decode(rest_)->value; }
  [[nodiscard]] bool digit_at(std::size_t offset) const { return offset < rest_.size() && is_digit(rest_[offset]); }
  [[nodiscard]] SourceSpan since(SourceSpan start) const {
    return {start.line, start.column, here_.column - start.column};
  }
  [[nodiscard]] Token finish(Kind kind, std::string text) const { return {kind, std::move(text), since(start_)}; }

  /// Takes bytes that end at a code point's end.
  std::string_view take(std::size_t bytes) {
    const std::string_view taken = rest_.substr(0, bytes);
    rest_.remove_prefix(taken.size());
    for (const char byte : taken) {
      if ((byte & 0xC0) != 0x80) ++here_.column;
      if (byte == '\n') here_ = {here_.line + 1, 1, 1};
    }
    return taken;
  }
  std::string_view take_point() { return take(decode(rest_)->bytes); }
  std::string_view take_digits() { return take(rest_.find_first_not_of("0123456789")); }
  std::string take_word() {
    std::string word;
    while (is_letter(peek()) || is_digit(peek())) word += take_point();
    return word;
  }

  bool skip_blanks() {
    while (peek() == '#' || is_space(peek())) take(peek() == '#' ? rest_.find('\n') : decode(rest_)->bytes);
    return !rest_.empty();
  }

  Token token() {
    const std::uint32_t first = peek();
    if (is_digit(first)) return number();
    if (first == '"') return text();
    if (first == '`') return quoted();
    if (is_letter(first)) {
      const std::string word = take_word();
      return finish(std::ranges::count(reserved, word) > 0 ? Kind::Symbol : Kind::Word, word);
    }
    if (std::ranges::count(pairs, rest_.substr(0, 2)) > 0) return finish(Kind::Symbol, std::string(take(2)));
    if (singles.find(rest_[0]) != std::string_view::npos) return finish(Kind::Symbol, std::string(take(1)));
    const bool is_comment = line_.starts_with("//") || line_.starts_with("--") || line_.starts_with("/*");
    const bool visible = first > ' ' && first < 0x7F;
    fail(here_, "unexpected character " + (visible ? fmt::format("`{}`", rest_[0]) : fmt::format("U+{:04X}", first)),
         is_comment ? "a comment starts with `#`" : hint_for_character(first));
  }

  Token hexadecimal() {
    take(2);
    const std::string digits = take_word();
    if (digits.empty() || digits.find_first_not_of("0123456789abcdefABCDEF") != std::string::npos) {
      fail(since(start_), "this is no hexadecimal number", "after `0x`, write only the digits 0 to 9 and a to f");
    }
    return finish(Kind::Integer, "0x" + digits);
  }

  Token number() {
    if (rest_.starts_with("0x") || rest_.starts_with("0X")) return hexadecimal();
    const std::string whole(take_digits());
    std::string fraction;
    std::string exponent;
    if (peek() == '.' && digit_at(1)) {
      take(1);
      fraction = take_digits();
    }
    if (peek() == 'e' || peek() == 'E') {
      const std::size_t digits = rest_.substr(1).starts_with('-') || rest_.substr(1).starts_with('+') ? 2 : 1;
      if (digit_at(digits)) {
        exponent = take(digits);
        exponent += take_digits();
      }
    }
    const std::string suffix = take_word();
    if (suffix.empty()) {
      if (fraction.empty() && exponent.empty()) return finish(Kind::Integer, whole);
      return finish(Kind::Float, whole + (fraction.empty() ? "" : ".") + fraction + exponent);
    }
    for (const auto& [unit, microseconds] : units) {
      if (unit == suffix && exponent.empty()) return duration(whole + fraction, fraction.size(), microseconds);
    }
    fail(since(start_), fmt::format("a number cannot end in `{}`", exponent + suffix), hint_for_suffix(suffix));
  }

  Token duration(const std::string& digits, std::size_t decimals, std::int64_t unit) {
    std::int64_t count = 0;
    const bool fits = std::from_chars(digits.data(), digits.data() + digits.size(), count).ec == std::errc{};
    __int128_t microseconds = static_cast<__int128_t>(count) * unit;
    for (; decimals > 0; --decimals, microseconds /= 10) {
      if (microseconds % 10 != 0) fail(since(start_), "a duration is a whole number of microseconds", "round it");
    }
    if (!fits || microseconds > std::numeric_limits<std::int64_t>::max()) {
      fail(since(start_), "this duration is too long", "its microseconds must fit an i64");
    }
    return finish(Kind::Duration, std::to_string(static_cast<std::int64_t>(microseconds)));
  }

  Token quoted() {
    take(1);
    std::string name;
    while (peek() != '`') {
      if (peek() < ' ') fail(start_, "this name has no closing backtick", "close it on the same line");
      name += take_point();
    }
    take(1);
    if (name.empty()) fail(since(start_), "a name cannot be empty", "write one between the backticks");
    return finish(Kind::Quoted, name);
  }

  Token text() {
    take(1);
    std::string value;
    while (peek() != '"') {
      if (rest_.empty() || peek() == '\n' || peek() == '\r') {
        fail(start_, "this text has no closing quote", "close it on the same line; a line break is written \\n");
      }
      value += peek() == '\\' ? escape() : std::string(take_point());
    }
    take(1);
    return finish(Kind::Text, value);
  }

  std::string escape() {
    const SourceSpan start = here_;
    if (const std::optional<std::uint32_t> unit = take_utf16()) {
      if (!is_surrogate(*unit)) return encode(*unit);
      const std::uint32_t low = take_utf16().value_or(0);
      if (*unit >= 0xDC00 || low < 0xDC00 || !is_surrogate(low)) {
        fail(since(start), "this is half of a surrogate pair", "write both halves, or the character itself");
      }
      return encode(0x10000 + ((*unit - 0xD800) << 10) + (low - 0xDC00));
    }
    constexpr std::string_view letters = "\"\\/bfnrt";
    constexpr std::string_view meanings = "\"\\/\b\f\n\r\t";
    const std::size_t which = rest_.size() > 1 ? letters.find(rest_[1]) : std::string_view::npos;
    if (which == std::string_view::npos) {
      fail({start.line, start.column, 2}, "unknown escape", "the escapes are JSON's; a backslash is written \\\\");
    }
    take(2);
    return {meanings[which]};
  }

  std::optional<std::uint32_t> take_utf16() {
    if (!rest_.starts_with("\\u") || rest_.size() < 6) return std::nullopt;
    std::uint32_t unit = 0;
    if (std::from_chars(rest_.data() + 2, rest_.data() + 6, unit, 16).ptr != rest_.data() + 6) return std::nullopt;
    take(6);
    return unit;
  }

  std::string_view rest_;
  std::string_view line_;  ///< The text from the first token of the line in hand.
  SourceSpan here_;
  SourceSpan start_;
};

}  // namespace

std::string format_name(const std::string& name) {
  bool plain = !is_digit(name[0]) && std::ranges::count(reserved, name) == 0;
  for (std::string_view rest = name; plain && !rest.empty();) {
    const CodePoint point = decode(rest).value_or(CodePoint{});
    plain = is_letter(point.value) || is_digit(point.value);
    rest.remove_prefix(point.bytes);
  }
  return plain ? name : fmt::format("`{}`", name);
}

void check_utf8(std::string_view text, std::uint32_t first_line) {
  for (SourceSpan span{first_line, 1, 1}; !text.empty();) {
    const std::optional<CodePoint> point = decode(text);
    if (!point) {
      fail(span, fmt::format("the byte 0x{:02X} is not UTF-8", static_cast<unsigned char>(text[0])),
           "save the text as UTF-8");
    }
    span = point->value == '\n' ? SourceSpan{span.line + 1, 1, 1} : SourceSpan{span.line, span.column + 1, 1};
    text.remove_prefix(point->bytes);
  }
}

std::vector<Token> tokenize(std::string_view text, std::uint32_t first_line) {
  check_utf8(text, first_line);
  return Lexer(text, first_line).tokens();
}

}  // namespace cleave::frontend
