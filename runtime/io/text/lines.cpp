#include "runtime/io/text/lines.hpp"

#include <emmintrin.h>

#include <algorithm>

namespace cleave::io {

std::string_view without_line_break(std::string_view record) {
  if (record.ends_with('\n')) record.remove_suffix(1);
  if (record.ends_with('\r')) record.remove_suffix(1);
  return record;
}

std::int64_t count_line_breaks(std::string_view text) {
  constexpr std::size_t block = 4 * sizeof(__m128i);
  // Each byte of the tally counts up to four breaks a block, so it is summed before it can wrap.
  constexpr std::size_t stretch = 63 * block;
  const auto breaks_at = [&](std::size_t at) {
    return _mm_cmpeq_epi8(_mm_loadu_si128(reinterpret_cast<const __m128i*>(text.data() + at)), _mm_set1_epi8('\n'));
  };
  std::int64_t total = 0;
  while (text.size() >= block) {
    const std::size_t end = std::min(text.size() / block * block, stretch);
    __m128i tally = _mm_setzero_si128();
    for (std::size_t at = 0; at < end; at += block) {
      tally = _mm_sub_epi8(tally, _mm_add_epi8(_mm_add_epi8(breaks_at(at), breaks_at(at + 16)),
                                               _mm_add_epi8(breaks_at(at + 32), breaks_at(at + 48))));
    }
    const __m128i sums = _mm_sad_epu8(tally, _mm_setzero_si128());
    total += sums[0] + sums[1];
    text.remove_prefix(end);
  }
  return total + std::ranges::count(text, '\n');
}

}  // namespace cleave::io
