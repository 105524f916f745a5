#include "runtime/columns/json_scanner.hpp"

#include <emmintrin.h>

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <cstdint>
#include <optional>

namespace cleave::columns {
namespace {

/// Each of its readers moves past what it reads, or fails having moved anywhere.
class JsonScanner {
 public:
  JsonScanner(const char* at, const char* end) : at_(at), end_(end) {}

  [[nodiscard]] const char* at() const { return at_; }

  [[gnu::always_inline]] void skip_blanks() {
    while (at_ != end_ && *at_ <= ' ' && (*at_ == ' ' || *at_ == '\n' || *at_ == '\t' || *at_ == '\r')) ++at_;
  }

  /// Passes over blanks first.
  [[gnu::always_inline]] bool take(char mark) {
    if (take_here(mark)) return true;
    skip_blanks();
    return take_here(mark);
  }

  /// With the colon and the blanks after it.
  [[gnu::always_inline]] bool take_key(std::string_view& key) {
    if (!take('"')) return false;
    const char* const start = at_;
    if (!close_string()) return false;
    key = {start, at_ - 1};
    if (!take(':')) return false;
    skip_blanks();
    return true;
  }

  [[gnu::always_inline]] bool take_value() {
    if (at_ == end_) return false;
    if (*at_ != '{' && *at_ != '[') return take_scalar();
    at_ = skip_nested(at_, end_);
    return at_ != nullptr;
  }

 private:
  [[gnu::always_inline]] bool take_here(char mark) {
    if (at_ == end_ || *at_ != mark) return false;
    ++at_;
    return true;
  }

  [[gnu::always_inline]] bool close_string() {
    while (at_ < end_) {
      if (end_ - at_ >= 16) {
        const __m128i bytes = _mm_loadu_si128(reinterpret_cast<const __m128i*>(at_));
        const unsigned stops =
            _mm_movemask_epi8(_mm_cmpeq_epi8(bytes, _mm_set1_epi8('"')) | _mm_cmpeq_epi8(bytes, _mm_set1_epi8('\\')));
        if (stops == 0) {
          at_ += 16;
          continue;
        }
        at_ += std::countr_zero(stops);
      }
      const char letter = *at_++;
      if (letter == '"') return true;
      if (letter == '\\' && at_ != end_) ++at_;
    }
    return false;
  }

  [[gnu::always_inline]] bool take_digits() {
    const char* const start = at_;
    while (at_ != end_ && *at_ >= '0' && *at_ <= '9') ++at_;
    return at_ != start;
  }

  [[gnu::always_inline]] bool take_word(std::string_view word) {
    if (!std::string_view(at_, end_).starts_with(word)) return false;
    at_ += word.size();
    return true;
  }

  [[gnu::always_inline]] bool take_scalar() {
    if (take_here('"')) return close_string();
    const bool negative = take_here('-');
    if (!take_here('0') && !take_digits()) {
      return (!negative && (take_word("null") || take_word("true") || take_word("false") || take_word("NaN"))) ||
             take_word("Infinity");
    }
    if (take_here('.') && !take_digits()) return false;
    if (!take_here('e') && !take_here('E')) return true;
    if (!take_here('+')) take_here('-');
    return take_digits();
  }

  /// Without recursion, so that no depth is too great.
  static const char* skip_nested(const char* at, const char* end) {
    JsonScanner scanner(at, end);
    std::string closers;
    for (std::string_view key;;) {
      if (!closers.empty() && closers.back() == '}' && !scanner.take_key(key)) return nullptr;
      scanner.skip_blanks();
      const char closer = scanner.take_here('{') ? '}' : scanner.take_here('[') ? ']' : '\0';
      if (closer == '\0') {
        if (!scanner.take_scalar()) return nullptr;
      } else if (!scanner.take(closer)) {
        closers += closer;
        continue;
      }
      while (!closers.empty() && !scanner.take(',')) {
        if (!scanner.take(closers.back())) return nullptr;
        closers.pop_back();
      }
      if (closers.empty()) return scanner.at_;
    }
  }

  const char* at_;
  const char* end_;
};

/// Takes `\uXXXX` off the front of the text.
std::optional<std::uint32_t> take_code_unit(std::string_view& text) {
  std::uint32_t unit = 0;
  if (text.size() < 6 || !text.starts_with("\\u") ||
      std::from_chars(text.data() + 2, text.data() + 6, unit, 16).ptr != text.data() + 6) {
    return {};
  }
  text.remove_prefix(6);
  return unit;
}

std::optional<std::uint32_t> take_code_point(std::string_view& text) {
  const std::optional<std::uint32_t> high = take_code_unit(text);
  if (!high || *high < 0xd800 || *high > 0xdfff) return high;
  std::string_view rest = text;
  const std::uint32_t low = take_code_unit(rest).value_or(0);
  if (*high > 0xdbff || low < 0xdc00 || low > 0xdfff) return 0xfffd;
  text = rest;
  return 0x10000 + ((*high - 0xd800) << 10) + (low - 0xdc00);
}

void append_utf8(std::string& out, std::uint32_t point) {
  static constexpr std::array<std::uint32_t, 4> leads = {0, 0xc0, 0xe0, 0xf0};
  int more = point < 0x80 ? 0 : point < 0x800 ? 1 : point < 0x10000 ? 2 : 3;
  out += static_cast<char>(leads[more] | point >> 6 * more);
  while (more-- > 0) out += static_cast<char>(0x80 | (point >> 6 * more & 0x3f));
}

}  // namespace

const char* skip_json_value(const char* at, const char* end) {
  JsonScanner scanner(at, end);
  return scanner.take_value() ? scanner.at() : nullptr;
}

bool split_json_object(std::string_view text, std::vector<JsonMember>& members) {
  const char* const end = text.data() + text.size();
  JsonScanner scanner(text.data(), end);
  members.clear();
  if (!scanner.take('{')) return false;
  if (!scanner.take('}')) {
    do {
      std::string_view key;
      if (!scanner.take_key(key)) return false;
      const char* const value = scanner.at();
      if (!scanner.take_value()) return false;
      members.push_back({key, {value, scanner.at()}});
    } while (scanner.take(','));
    if (!scanner.take('}')) return false;
  }
  scanner.skip_blanks();
  return scanner.at() == end;
}

bool decode_json_string(std::string_view& inside, std::string& buffer) {
  constexpr std::string_view escapes = "\"\\/bfnrt";
  constexpr std::string_view meanings = "\"\\/\b\f\n\r\t";
  std::size_t plain = inside.find('\\');
  if (plain == std::string_view::npos) return true;
  buffer.clear();
  std::string_view rest = inside;
  for (; plain != std::string_view::npos; plain = rest.find('\\')) {
    buffer += rest.substr(0, plain);
    rest.remove_prefix(plain);
    if (const std::optional<std::uint32_t> point = take_code_point(rest)) {
      append_utf8(buffer, *point);
      continue;
    }
    const std::size_t escape = rest.size() < 2 ? std::string_view::npos : escapes.find(rest[1]);
    if (escape == std::string_view::npos) return false;
    buffer += meanings[escape];
    rest.remove_prefix(2);
  }
  inside = buffer += rest;
  return true;
}

std::string compact_json(std::string_view value) {
  std::string compact;
  const char* const end = value.data() + value.size();
  for (const char* at = value.data(); at != end;) {
    const char* const after = *at == '"' ? skip_json_value(at, end) : at + 1;
    if (static_cast<unsigned char>(*at) > ' ') compact.append(at, after);
    at = after;
  }
  return compact;
}

}  // namespace cleave::columns
