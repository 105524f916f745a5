#include "runtime/io/formats/parquet/writing/bounds.hpp"

#include <optional>
#include <string_view>

namespace cleave::io::parquet::writing {
namespace {

constexpr std::size_t longest_bound = 64;

/// The whole characters among its first bytes.
std::string_view start_of_text(std::string_view text, std::size_t bytes) {
  while (bytes > 0 && bytes < text.size() && (text[bytes] & 0xC0) == 0x80) --bytes;
  return text.substr(0, bytes);
}

/// A short text that is greater, and is UTF-8 too. A character's last byte can be raised unless it is 0x7F or 0xBF.
std::optional<std::string> short_text_above(std::string_view text) {
  for (text = start_of_text(text, longest_bound); !text.empty(); text = start_of_text(text, text.size() - 1)) {
    if (text.back() == '\x7F' || text.back() == '\xBF') continue;
    std::string above(text);
    ++above.back();
    return above;
  }
  return std::nullopt;
}

/// The first bytes decide most comparisons, and stand in the view.
bool is_lower_text(const columns::Text& one, const columns::Text& other) {
  const auto start = [](const columns::Text& text) {
    std::uint32_t bytes = 0;
    std::memcpy(&bytes, text.bytes, sizeof bytes);
    return __builtin_bswap32(bytes);
  };
  return start(one) != start(other) ? start(one) < start(other) : one.view() < other.view();
}

}  // namespace

Statistics bounds_of(std::span<const columns::Text> values, Physical /*physical*/) {
  const columns::Text* least = values.data();
  const columns::Text* greatest = values.data();
  for (const columns::Text& text : values) {
    if (is_lower_text(text, *least)) least = &text;
    if (is_lower_text(*greatest, text)) greatest = &text;
  }
  const bool is_short = greatest->size <= longest_bound;
  Statistics bounds{.max_value = is_short ? std::string(greatest->view()) : short_text_above(greatest->view()),
                    .min_value = std::string(start_of_text(least->view(), longest_bound)),
                    .is_max_value_exact = is_short,
                    .is_min_value_exact = least->size <= longest_bound};
  return bounds.max_value ? bounds : Statistics();
}

}  // namespace cleave::io::parquet::writing
