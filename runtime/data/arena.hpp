#pragma once

#include <cstddef>
#include <memory>
#include <string_view>
#include <vector>

#include "runtime/data/text.hpp"

namespace cleave::data {

/// Keeps memory alive.
using Owner = std::shared_ptr<const void>;

/// Uninitialised memory, aligned to 16 bytes.
std::shared_ptr<std::byte> allocate(std::size_t bytes);

/// Memory for long texts and array elements that never moves, and is freed all at once.
class Arena {
 public:
  /// Uninitialised, and aligned to 8 bytes.
  std::byte* take(std::size_t bytes) {
    bytes = (bytes + 7) & ~std::size_t{7};
    if (bytes > left_ || next_ == nullptr) grow(bytes);
    std::byte* const start = next_;
    next_ += bytes;
    left_ -= bytes;
    return start;
  }

  /// A view of its own copy of the text.
  Text copy(std::string_view text) {
    if (text.size() <= Text::inline_limit) return Text(text);
    return Text({static_cast<const char*>(std::memcpy(take(text.size()), text.data(), text.size())), text.size()});
  }

  /// Keeps other memory alive for as long as the arena.
  void hold(Owner owner);

 private:
  void grow(std::size_t bytes);

  std::vector<Owner> held_;
  std::byte* next_ = nullptr;
  std::size_t left_ = 0;
  std::size_t chunk_bytes_ = 512;
};

}  // namespace cleave::data
