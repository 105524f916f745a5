#include "runtime/io/formats/parquet/delta.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "runtime/io/formats/parquet/bits.hpp"
#include "runtime/io/formats/parquet/damage.hpp"

namespace cleave::io::parquet {
namespace {

std::uint64_t take_zigzag(std::string_view& bytes) {
  const std::uint64_t folded = take_varint(bytes);
  return folded >> 1 ^ -(folded & 1);
}

}  // namespace

Deltas::Deltas(std::string_view bytes) : bytes_(bytes) {
  // A page of nulls may have no header.
  if (bytes.empty()) return;
  const std::uint64_t block_size = take_varint(bytes_);
  miniblocks_ = take_varint(bytes_);
  const std::uint64_t count = take_varint(bytes_);
  last_ = take_zigzag(bytes_);
  if (miniblocks_ != 0) miniblock_size_ = block_size / miniblocks_;
  if (miniblock_size_ == 0 || miniblock_size_ % 8 != 0 || block_size % miniblocks_ != 0 ||
      (block_size | count) >> 31 != 0) {
    fail_damaged("a page of deltas has impossible sizes");
  }
  owes_first_ = count != 0;
  unopened_ = count - (owes_first_ ? 1 : 0);
}

void Deltas::open_miniblock() {
  if (unopened_ == 0) fail_short_page();
  if (widths_.empty()) {
    least_delta_ = take_zigzag(bytes_);
    if (miniblocks_ > bytes_.size()) fail_short_page();
    widths_ = std::exchange(bytes_, bytes_.substr(miniblocks_)).substr(0, miniblocks_);
  }
  width_ = static_cast<std::uint8_t>(widths_.front());
  widths_.remove_prefix(1);
  if (width_ > 64) fail_damaged("the deltas of a page have more than 64 bits");
  left_ = std::min(miniblock_size_, unopened_);
  unopened_ -= left_;
  if ((left_ * width_ + 7) / 8 > bytes_.size()) fail_short_page();
  packed_ = bytes_.data();
  place_ = 0;
  bytes_.remove_prefix(std::min(miniblock_size_ / 8 * width_, bytes_.size()));
}

template <class Number>
void Deltas::read(Number* to, std::size_t count) {
  if (count != 0 && std::exchange(owes_first_, false)) {
    *to++ = static_cast<Number>(last_);
    --count;
  }
  std::array<std::uint32_t, 256> narrow;
  while (count > 0) {
    if (left_ == 0) open_miniblock();
    const std::size_t some = std::min({count, left_, narrow.size()});
    const std::uint64_t least = least_delta_;
    std::uint64_t sum = last_;
    const auto add_up = [&](auto delta_at) {
      for (std::size_t index = 0; index < some; ++index) {
        const std::uint64_t delta = least + delta_at(index);
        to[index] = static_cast<Number>(sum += delta);
      }
    };
    if (width_ <= 32) {
      unpack(packed_, width_, place_, some, narrow.data());
      add_up([&](std::size_t index) { return narrow[index]; });
    } else {
      add_up([&](std::size_t index) { return unpack_one(packed_, width_, place_ + index); });
    }
    last_ = sum;
    place_ += some;
    left_ -= some;
    to += some;
    count -= some;
  }
}

template void Deltas::read(std::uint32_t*, std::size_t);
template void Deltas::read(std::uint64_t*, std::size_t);

std::string_view Deltas::rest() const {
  Deltas ahead = *this;
  while (ahead.unopened_ != 0) ahead.open_miniblock();
  return ahead.bytes_;
}

}  // namespace cleave::io::parquet
