#include "runtime/io/formats/parquet/hybrid.hpp"

#include "runtime/io/formats/parquet/damage.hpp"

namespace cleave::io::parquet {

Hybrid::Hybrid(std::string_view bytes, unsigned width) {
  if (width > 32) fail_damaged("the indices of a page have more than 32 bits");
  if (width == 0) return;
  bytes_ = bytes;
  width_ = width;
  left_ = 0;
}

Hybrid Hybrid::bit_packed(std::string_view bytes, unsigned width) {
  Hybrid levels({}, width);
  if (width == 0) return levels;
  levels.downwards_ = true;
  levels.packed_ = bytes.data();
  levels.left_ = bytes.size() * 8 / width;
  return levels;
}

std::uint32_t Hybrid::downwards_at(std::size_t place) const {
  std::uint32_t number = 0;
  for (std::size_t bit = place * width_; bit < (place + 1) * width_; ++bit) {
    number = number << 1 | (static_cast<std::uint8_t>(packed_[bit / 8]) >> (7 - bit % 8) & 1);
  }
  return number;
}

void Hybrid::open_run() {
  const std::uint64_t header = take_varint(bytes_);
  if (header >> 32 != 0) fail_damaged("a run in a page is impossibly long");
  place_ = 0;
  if ((header & 1) != 0) {
    std::size_t size = (header >> 1) * width_;
    left_ = (header >> 1) * 8;
    // Some writers do not pad the last run.
    if (size > bytes_.size()) {
      size = bytes_.size();
      left_ = size * 8 / width_;
    }
    packed_ = bytes_.data();
    bytes_.remove_prefix(size);
    return;
  }
  const std::size_t size = (width_ + 7) / 8;
  if (size > bytes_.size()) fail_short_page();
  const std::uint64_t number = load<std::uint32_t>(bytes_.data()) & ((std::uint64_t{1} << size * 8) - 1);
  if (number >> width_ != 0) fail_damaged("a run in a page repeats a number that is too large");
  repeated_ = static_cast<std::uint32_t>(number);
  left_ = header >> 1;
  packed_ = nullptr;
  bytes_.remove_prefix(size);
}

void Hybrid::skip(std::uint64_t count) {
  while (count > left_) {
    count -= left_;
    open_run();
  }
  advance(count);
}

bool Hybrid::take_run(std::uint32_t number, std::size_t count) {
  if (left_ == 0) open_run();
  if (packed_ != nullptr || repeated_ != number || left_ < count) return false;
  advance(count);
  return true;
}

}  // namespace cleave::io::parquet
