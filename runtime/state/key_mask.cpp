#include "runtime/state/key_mask.hpp"

#include <algorithm>
#include <bit>

#include "runtime/columns/routing.hpp"

namespace cleave::state {
namespace {

bool is_own_code(ir::Scalar scalar) {
  return info(scalar).storage == ir::Storage::I32 || info(scalar).storage == ir::Storage::I64;
}

struct BloomPlace {
  std::size_t word;
  std::uint64_t bits;
};

BloomPlace bloom_place(std::uint64_t code, std::size_t words) {
  std::uint64_t hash = (code ^ code >> 32) * 0xD6E8FEB86659FD93;
  hash = (hash ^ hash >> 32) * 0xD6E8FEB86659FD93;
  const auto bit = [hash](unsigned shift) { return std::uint64_t{1} << (hash >> shift & 63); };
  return {(hash >> 32) * words >> 32, bit(8) | bit(14) | bit(20) | bit(26)};
}

}  // namespace

void key_codes(const columns::Column& keys, std::span<std::int64_t> codes) {
  if (!is_own_code(keys.type.scalar)) {
    columns::route_hashes({&keys, 1}, {reinterpret_cast<std::uint64_t*>(codes.data()), codes.size()});
  } else if (keys.type.scalar == ir::Scalar::I32) {
    std::copy_n(keys.as<const std::int32_t>(), codes.size(), codes.begin());
  } else {
    std::copy_n(keys.as<const std::int64_t>(), codes.size(), codes.begin());
  }
}

KeyMask::KeyMask(ir::Scalar scalar) : integers_(is_own_code(scalar)) {}

bool KeyMask::add(std::span<const std::int64_t> codes) {
  if (codes.empty()) return true;
  const auto [least, greatest] = std::ranges::minmax(codes);
  least_ = std::min(least_, least);
  greatest_ = std::max(greatest_, greatest);
  count_ += codes.size();
  pending_.insert(pending_.end(), codes.begin(), codes.end());
  // Each move may copy the bitmap, so it waits for enough codes to pay for that.
  if (pending_.size() >= words_.size() / 4) move_into_bitmap();
  return pending_.size() <= max_bloom_keys;
}

/// Does nothing if the bitmap would be too large, or too sparse.
void KeyMask::move_into_bitmap() {
  constexpr std::size_t words_in_cache = std::size_t{1} << 17;
  if (!integers_ || pending_.empty()) return;
  const std::uint64_t base = static_cast<std::uint64_t>(least_) & ~std::uint64_t{63};
  const std::uint64_t words = (static_cast<std::uint64_t>(greatest_) - base) / 64 + 1;
  if (words > std::clamp(count_, words_in_cache, max_bitmap_words)) return;
  if (words_.size() > 1) words_.insert(words_.begin(), (base_ - base) / 64, 0);
  words_.resize(words + 1);
  base_ = base;
  for (const std::int64_t code : pending_) {
    const std::uint64_t bit = static_cast<std::uint64_t>(code) - base;
    words_[bit / 64] |= std::uint64_t{1} << bit % 64;
  }
  pending_.clear();
}

void KeyMask::make_bloom_filter() {
  constexpr std::size_t keys_per_word = 4;
  std::vector<std::uint64_t> filter(std::min(count_, max_bloom_keys) / keys_per_word + 64);
  const auto insert = [&](std::uint64_t code) {
    const auto [word, bits] = bloom_place(code, filter.size());
    filter[word] |= bits;
  };
  for (const std::int64_t code : pending_) insert(code);
  for (std::size_t word = 0; word < words_.size(); ++word) {
    for (std::uint64_t bits = words_[word]; bits != 0; bits &= bits - 1) {
      insert(base_ + word * 64 + std::countr_zero(bits));
    }
  }
  words_ = std::move(filter);
  is_bloom_ = true;
}

void KeyMask::seal() {
  move_into_bitmap();
  if (!pending_.empty()) make_bloom_filter();
  pending_ = std::vector<std::int64_t>();
}

/// Neither loop has a branch, so the cache misses of many keys overlap.
template <class Code>
void KeyMask::test_codes(std::span<const Code> codes, std::uint8_t* passes) const {
  const std::uint64_t* const words = words_.data();
  const std::size_t size = words_.size();
  const std::uint64_t base = base_;
  if (is_bloom_) {
    for (const std::int64_t code : codes) {
      const auto [word, bits] = bloom_place(code, size);
      *passes++ = (words[word] & bits) == bits ? 1 : 0;
    }
  } else {
    for (const std::int64_t code : codes) {
      const std::uint64_t bit = static_cast<std::uint64_t>(code) - base;
      *passes++ = words[std::min<std::uint64_t>(bit / 64, size - 1)] >> bit % 64 & 1;
    }
  }
}

void KeyMask::test(const columns::Column& cells, std::size_t count, std::uint8_t* passes) const {
  if (!integers_) {
    std::vector<std::int64_t> codes(count);
    key_codes(cells, codes);
    test_codes<std::int64_t>(codes, passes);
  } else if (cells.type.scalar == ir::Scalar::I32) {
    test_codes<std::int32_t>({cells.as<const std::int32_t>(), count}, passes);
  } else {
    test_codes<std::int64_t>({cells.as<const std::int64_t>(), count}, passes);
  }
}

std::optional<std::pair<std::int64_t, std::int64_t>> KeyMask::bounds() const {
  return integers_ ? std::optional(std::pair(least_, greatest_)) : std::nullopt;
}

}  // namespace cleave::state
