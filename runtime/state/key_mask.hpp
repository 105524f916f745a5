#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "runtime/columns/batch.hpp"

namespace cleave::state {

/// Gives each of the leading cells a code: the cell itself if it is an integer, and otherwise its hash. Equal keys have
/// equal codes.
void key_codes(const columns::Column& keys, std::span<std::int64_t> codes);

/// A set of keys that may hold others too, in a bounded size. It is a bitmap, which is exact, if the keys are integers
/// that lie close together, and otherwise a Bloom filter with all the bits of a key in one word.
class KeyMask {
 public:
  static constexpr std::size_t max_bitmap_words = std::size_t{1} << 21;
  static constexpr std::size_t max_bloom_keys = std::size_t{1} << 22;

  explicit KeyMask(ir::Scalar scalar);

  /// Takes `key_codes`. False: they are too many, and it is of no further use.
  [[nodiscard]] bool add(std::span<const std::int64_t> codes);
  /// Comes after the last `add`, and before any other call.
  void seal();

  /// Sets a byte for each of so many cells: 1 if it may be a key, or else 0. That of a null may be either.
  void test(const columns::Column& cells, std::size_t count, std::uint8_t* passes) const;
  /// The least and the greatest key, if they are integers. Without keys, the first is above the second.
  [[nodiscard]] std::optional<std::pair<std::int64_t, std::int64_t>> bounds() const;

 private:
  void move_into_bitmap();
  void make_bloom_filter();
  template <class Code>
  void test_codes(std::span<const Code> codes, std::uint8_t* passes) const;

  bool integers_;
  std::int64_t least_ = std::numeric_limits<std::int64_t>::max();
  std::int64_t greatest_ = std::numeric_limits<std::int64_t>::min();
  std::size_t count_ = 0;
  std::vector<std::int64_t> pending_;       ///< The codes that are not in `words_`.
  std::vector<std::uint64_t> words_ = {0};  ///< A bitmap's last word is zero, and stands for all codes outside it.
  std::uint64_t base_ = 0;                  ///< The code of a bitmap's first bit: a multiple of 64.
  bool is_bloom_ = false;
};

}  // namespace cleave::state
