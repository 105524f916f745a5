#include "runtime/data/arena.hpp"

#include <algorithm>

namespace cleave::data {

std::shared_ptr<std::byte> allocate(std::size_t bytes) {
  return {static_cast<std::byte*>(::operator new(bytes)), [](std::byte* start) { ::operator delete(start); }};
}

void Arena::hold(Owner owner) {
  if (owner && (held_.empty() || held_.back() != owner)) held_.push_back(std::move(owner));
}

void Arena::grow(std::size_t bytes) {
  constexpr std::size_t largest_chunk = std::size_t{1} << 20;
  chunk_bytes_ = std::min(chunk_bytes_ * 2, largest_chunk);
  left_ = std::max(bytes, chunk_bytes_);
  auto chunk = allocate(left_);
  next_ = chunk.get();
  held_.push_back(std::move(chunk));
}

}  // namespace cleave::data
