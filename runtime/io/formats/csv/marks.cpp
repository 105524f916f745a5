#include "runtime/io/formats/csv/marks.hpp"

#include <immintrin.h>

#include <array>
#include <bit>
#include <numeric>

#include "runtime/io/text/quick.hpp"

namespace cleave::io {
namespace {

constexpr std::size_t step_bytes = 64;
static_assert(step_bytes <= mark_slack);

/// A bit for each separator, quote and line break among 64 bytes.
template <bool Blanks>
std::uint64_t find_marks(const char* text, Marked marked) {
  std::uint64_t bits = 0;
  for (std::size_t part = 0; part < step_bytes; part += sizeof(__m128i)) {
    const __m128i bytes = _mm_loadu_si128(reinterpret_cast<const __m128i*>(text + part));
    const auto equal = [&](char letter) { return _mm_cmpeq_epi8(bytes, _mm_set1_epi8(letter)); };
    __m128i found = _mm_or_si128(_mm_or_si128(equal('\n'), equal(marked.quote)), equal(marked.separator));
    if (Blanks) found = _mm_or_si128(found, equal('\t'));
    bits |= static_cast<std::uint64_t>(_mm_movemask_epi8(found)) << part;
  }
  return bits;
}

template <bool Blanks>
[[gnu::target("avx2")]] std::uint64_t find_marks_avx2(const char* text, Marked marked) {
  std::uint64_t bits = 0;
  for (std::size_t part = 0; part < step_bytes; part += sizeof(__m256i)) {
    const __m256i bytes = _mm256_loadu_si256(reinterpret_cast<const __m256i*>(text + part));
    __m256i found = _mm256_cmpeq_epi8(bytes, _mm256_set1_epi8('\n')) |
                    _mm256_cmpeq_epi8(bytes, _mm256_set1_epi8(marked.quote)) |
                    _mm256_cmpeq_epi8(bytes, _mm256_set1_epi8(marked.separator));
    if (Blanks) found |= _mm256_cmpeq_epi8(bytes, _mm256_set1_epi8('\t'));
    bits |= std::uint64_t{static_cast<std::uint32_t>(_mm256_movemask_epi8(found))} << part;
  }
  return bits;
}

/// Both give anything for 0, without a branch.
std::uint64_t lowest_bit(std::uint64_t bits) { return __builtin_ctzll(bits | std::uint64_t{1} << 63); }
[[gnu::target("bmi")]] std::uint64_t lowest_bit_bmi(std::uint64_t bits) { return _tzcnt_u64(bits); }

template <auto FindMarks, auto LowestBit = lowest_bit>
std::uint32_t* list_marks(const char* text, std::size_t at, std::size_t end, Marked marked, std::uint32_t* out) {
  // Marks are written a fixed number at a time, since a loop that stopped at the last would be mispredicted.
  constexpr std::size_t group = 12;
  for (; at < end; at += step_bytes) {
    std::uint64_t bits = FindMarks(text + at, marked);
    if (end - at < step_bytes) bits &= (std::uint64_t{1} << (end - at)) - 1;
    std::uint32_t* const after = out + std::popcount(bits);
    do {
#pragma GCC unroll 12
      for (std::size_t index = 0; index < group; ++index, bits &= bits - 1) {
        out[index] = static_cast<std::uint32_t>(at + LowestBit(bits));
      }
      out += group;
    } while (bits != 0);
    out = after;
  }
  return out;
}

template <bool Blanks>
[[gnu::target("avx2,bmi,popcnt"), gnu::flatten]] std::uint32_t* list_marks_avx2(const char* text, std::size_t at,
                                                                                std::size_t end, Marked marked,
                                                                                std::uint32_t* out) {
  return list_marks<find_marks_avx2<Blanks>, lowest_bit_bmi>(text, at, end, marked, out);
}

/// As `list_marks`. One instruction packs the places of a step's marks together.
template <bool Blanks>
[[gnu::target("avx512f,avx512bw,avx512vbmi2,popcnt")]] std::uint32_t* list_marks_avx512(const char* text,
                                                                                        std::size_t at, std::size_t end,
                                                                                        Marked marked,
                                                                                        std::uint32_t* out) {
  constexpr std::ptrdiff_t group = 16;
  constexpr __mmask16 all = 0xFFFF;
  static constexpr auto counting = [] {
    std::array<std::uint8_t, step_bytes> numbers{};
    std::iota(numbers.begin(), numbers.end(), 0);
    return numbers;
  }();
  const __m512i places = _mm512_loadu_si512(counting.data());
  for (; at < end; at += step_bytes) {
    const __m512i bytes = _mm512_loadu_si512(text + at);
    std::uint64_t bits = _mm512_cmpeq_epi8_mask(bytes, _mm512_set1_epi8('\n')) |
                         _mm512_cmpeq_epi8_mask(bytes, _mm512_set1_epi8(marked.quote)) |
                         _mm512_cmpeq_epi8_mask(bytes, _mm512_set1_epi8(marked.separator));
    if (Blanks) bits |= _mm512_cmpeq_epi8_mask(bytes, _mm512_set1_epi8('\t'));
    if (end - at < step_bytes) bits &= (std::uint64_t{1} << (end - at)) - 1;
    std::uint32_t* const after = out + std::popcount(bits);
    __m512i packed = _mm512_mask_compress_epi8(places, bits, places);
    do {
      const __m512i offsets = _mm512_maskz_cvtepu8_epi32(all, _mm512_maskz_extracti32x4_epi32(0xF, packed, 0));
      _mm512_storeu_si512(out, _mm512_add_epi32(offsets, _mm512_set1_epi32(static_cast<int>(at))));
      packed = _mm512_maskz_alignr_epi32(all, packed, packed, 4);
      out += group;
    } while (out < after);
    out = after;
  }
  return out;
}

template <bool Blanks>
auto best_lister() {
  if (__builtin_cpu_supports("avx512vbmi2")) return list_marks_avx512<Blanks>;
  return quick::has_avx2() ? list_marks_avx2<Blanks> : list_marks<find_marks<Blanks>>;
}

}  // namespace

std::uint32_t* write_marks(const char* text, std::size_t at, std::size_t end, Marked marked, std::uint32_t* out) {
  return (marked.separator == ' ' ? best_lister<true>() : best_lister<false>())(text, at, end, marked, out);
}

}  // namespace cleave::io
