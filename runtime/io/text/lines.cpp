#include "runtime/io/text/lines.hpp"

#include <algorithm>
#include <array>
#include <numeric>

#include "runtime/columns/wide_vectors.hpp"

namespace cleave::io {

std::string_view without_line_break(std::string_view record) {
  if (record.ends_with('\n')) record.remove_suffix(1);
  if (record.ends_with('\r')) record.remove_suffix(1);
  return record;
}

std::int64_t count_line_breaks(std::string_view text) {
  constexpr std::size_t block = 128;
  if (text.size() < block) return std::ranges::count(text, '\n');
  return columns::with_wide_vectors([text]() mutable {
    // Each byte of the tally counts up to two breaks a block, so it is summed before it can wrap.
    constexpr std::size_t stretch = 127 * block;
    std::int64_t total = 0;
    while (text.size() >= block) {
      const std::size_t end = std::min(text.size() / block * block, stretch);
      std::array<std::uint8_t, block / 2> tally{};
      for (std::size_t at = 0; at < end; at += block) {
        for (std::size_t lane = 0; lane < tally.size(); ++lane) {
          tally[lane] += (text[at + lane] == '\n' ? 1 : 0) + (text[at + tally.size() + lane] == '\n' ? 1 : 0);
        }
      }
      total += std::accumulate(tally.begin(), tally.end(), 0);
      text.remove_prefix(end);
    }
    return total + std::ranges::count(text, '\n');
  });
}

}  // namespace cleave::io
