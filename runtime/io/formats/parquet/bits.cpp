#include "runtime/io/formats/parquet/bits.hpp"

#include <immintrin.h>

#include <algorithm>
#include <array>

#include "runtime/io/formats/parquet/damage.hpp"
#include "runtime/io/text/quick.hpp"

namespace cleave::io::parquet {
namespace {

/// A number of up to so many bits lies within four bytes, wherever it starts.
constexpr unsigned widest_in_lane = 25;

/// How 8 numbers get into 8 lanes. The upper four are loaded from `width / 2` bytes further on.
struct LanePlan {
  std::array<std::uint8_t, 32> bytes;
  std::array<std::uint32_t, 8> shifts;
};

constexpr auto lane_plans = [] {
  std::array<LanePlan, widest_in_lane + 1> plans{};
  for (unsigned width = 0; width < plans.size(); ++width) {
    for (unsigned lane = 0; lane < 8; ++lane) {
      const unsigned bit = lane * width - (lane < 4 ? 0 : width / 2 * 8);
      for (unsigned byte = 0; byte < 4; ++byte) plans[width].bytes[lane * 4 + byte] = bit / 8 + byte;
      plans[width].shifts[lane] = bit % 8;
    }
  }
  return plans;
}();

[[gnu::target("avx2")]] void unpack_groups_avx2(const char* from, unsigned width, std::size_t groups,
                                                std::uint32_t* to) {
  const __m256i bytes = _mm256_loadu_si256(reinterpret_cast<const __m256i*>(lane_plans[width].bytes.data()));
  const __m256i shifts = _mm256_loadu_si256(reinterpret_cast<const __m256i*>(lane_plans[width].shifts.data()));
  const __m256i mask = _mm256_set1_epi32((1 << width) - 1);
  for (; groups > 0; --groups, from += width, to += 8) {
    const __m256i packed =
        _mm256_loadu2_m128i(reinterpret_cast<const __m128i*>(from + width / 2), reinterpret_cast<const __m128i*>(from));
    _mm256_storeu_si256(reinterpret_cast<__m256i*>(to),
                        _mm256_srlv_epi32(_mm256_shuffle_epi8(packed, bytes), shifts) & mask);
  }
}

/// Each bit of a byte as a byte.
constexpr auto spread_bits = [] {
  std::array<std::uint64_t, 256> words{};
  for (std::uint64_t byte = 0; byte < words.size(); ++byte) {
    for (unsigned bit = 0; bit < 8; ++bit) words[byte] |= (byte >> bit & 1) << 8 * bit;
  }
  return words;
}();

/// `unpack_groups` takes whole groups of 8, if the caller `has_groups`.
template <class Number>
void unpack_in_groups(const char* from, unsigned width, std::size_t first, std::size_t count, Number* to,
                      bool has_groups, auto unpack_groups) {
  const std::uint64_t mask = (std::uint64_t{1} << width) - 1;
  std::size_t done = 0;
  const auto one_by_one = [&](std::size_t end) {
    for (std::size_t bit = (first + done) * width; done < end; ++done, bit += width) {
      to[done] = static_cast<Number>(load<std::uint64_t>(from + bit / 8) >> bit % 8 & mask);
    }
  };
  if (has_groups) {
    one_by_one(std::min(count, -first % 8));
    const std::size_t groups = (count - done) / 8;
    unpack_groups(from + (first + done) / 8 * width, groups, to + done);
    done += groups * 8;
  }
  one_by_one(count);
}

}  // namespace

void unpack(const char* from, unsigned width, std::size_t first, std::size_t count, std::uint32_t* to) {
  unpack_in_groups(from, width, first, count, to, width <= widest_in_lane && quick::has_avx2(),
                   [width](const char* at, std::size_t groups, std::uint32_t* numbers) {
                     unpack_groups_avx2(at, width, groups, numbers);
                   });
}

void unpack(const char* from, unsigned width, std::size_t first, std::size_t count, std::uint8_t* to) {
  unpack_in_groups(from, width, first, count, to, width == 1,
                   [](const char* at, std::size_t groups, std::uint8_t* flags) {
                     for (std::size_t group = 0; group < groups; ++group) {
                       std::memcpy(flags + group * 8, &spread_bits[static_cast<std::uint8_t>(at[group])], 8);
                     }
                   });
}

std::uint64_t take_varint(std::string_view& bytes) {
  std::uint64_t value = 0;
  for (int shift = 0; shift < 64 && !bytes.empty(); shift += 7) {
    const auto next = static_cast<std::uint8_t>(bytes.front());
    bytes.remove_prefix(1);
    value |= std::uint64_t{next & 127U} << shift;
    if (next < 128) return value;
  }
  fail_short_page();
}

void fail_short_page() { fail_damaged("a page ends before its last value"); }

}  // namespace cleave::io::parquet
