#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <string_view>

// What the parsers of numbers, durations and times share.
namespace cleave::scanning {

using Wide = __int128;

inline bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }

inline std::string_view without_blanks(std::string_view text) {
  const auto is_blank = [](char letter) { return letter == ' ' || letter == '\t' || letter == '\r' || letter == '\n'; };
  while (!text.empty() && is_blank(text.front())) text.remove_prefix(1);
  while (!text.empty() && is_blank(text.back())) text.remove_suffix(1);
  return text;
}

/// Takes pieces off the front of a text. A call that fails takes nothing.
class Cursor {
 public:
  explicit Cursor(std::string_view text) : rest_(without_blanks(text)) {}

  [[nodiscard]] bool done() const { return rest_.empty(); }
  [[nodiscard]] std::string_view rest() const { return rest_; }
  [[nodiscard]] bool at_digit() const { return !done() && is_digit(rest_.front()); }

  /// `word` is in lower case, and matches either case.
  bool take(std::string_view word) {
    if (rest_.size() < word.size()) return false;
    for (std::size_t at = 0; at < word.size(); ++at) {
      const char letter = rest_[at];
      if ((letter >= 'A' && letter <= 'Z' ? letter - 'A' + 'a' : letter) != word[at]) return false;
    }
    rest_.remove_prefix(word.size());
    return true;
  }

  bool spaces() {
    const bool any = take(" ");
    while (take(" ")) continue;
    return any;
  }

  /// Takes any ASCII letters, and the characters in `also`.
  void word(std::string_view also) {
    const auto is_letter = [](char letter) { return (letter | ' ') >= 'a' && (letter | ' ') <= 'z'; };
    while (!done() && (is_letter(rest_.front()) || also.find(rest_.front()) != std::string_view::npos)) {
      rest_.remove_prefix(1);
    }
  }

  /// -1, 1, or 0 if there is none.
  int sign() { return take("-") ? -1 : static_cast<int>(take("+")); }

  /// Inlined, because returning an optional through memory stalls the load that follows.
  [[gnu::always_inline]] std::optional<std::int64_t> number(std::size_t fewest_digits, std::size_t max_digits) {
    std::size_t digits = 0;
    std::int64_t value = 0;
    for (; digits < max_digits && digits < rest_.size() && is_digit(rest_[digits]); ++digits) {
      value = value * 10 + (rest_[digits] - '0');
    }
    if (digits < fewest_digits) return {};
    rest_.remove_prefix(digits);
    return value;
  }

  /// The digits after a decimal point, as that part of `unit`, cut to a whole number.
  std::optional<std::int64_t> fraction(std::int64_t unit) {
    if (!at_digit()) return {};
    Wide part = 0;
    Wide whole = 1;
    for (int digits = 0; const auto digit = number(1, 1); ++digits) {
      if (digits >= 18) continue;
      part = part * 10 + *digit;
      whole *= 10;
    }
    return static_cast<std::int64_t>(part * unit / whole);
  }

  /// An unsigned decimal number of `unit`s.
  std::optional<Wide> amount(std::int64_t unit) {
    const auto whole = number(1, 18);
    const auto part = take(".") ? fraction(unit) : 0;
    if (!whole || !part) return {};
    return Wide{*whole} * unit + *part;
  }

 private:
  std::string_view rest_;
};

inline std::optional<std::int64_t> narrow(Wide value) {
  using Limits = std::numeric_limits<std::int64_t>;
  if (value < Limits::min() || value > Limits::max()) return {};
  return static_cast<std::int64_t>(value);
}

}  // namespace cleave::scanning
