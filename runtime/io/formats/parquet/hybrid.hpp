#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string_view>

#include "runtime/io/formats/parquet/bits.hpp"

namespace cleave::io::parquet {

/// Decodes levels, indices and bools from runs that either repeat a number or pack several. The bytes are of a page.
/// Throws Unreadable.
class Hybrid {
 public:
  /// Zeros without end, as are the levels that a leaf does not store.
  Hybrid() = default;
  Hybrid(std::string_view bytes, unsigned width);
  /// The oldest encoding of levels: one packed run, from the highest bit down.
  static Hybrid bit_packed(std::string_view bytes, unsigned width);

  template <class Number>
  void read(Number* to, std::size_t count) {
    while (count > 0) {
      if (left_ == 0) open_run();
      const std::size_t some = std::min<std::uint64_t>(count, left_);
      if (packed_ == nullptr) {
        std::fill_n(to, some, static_cast<Number>(repeated_));
      } else if (!downwards_) {
        unpack(packed_, width_, place_, some, to);
      } else {
        for (std::size_t index = 0; index < some; ++index)
          to[index] = static_cast<Number>(downwards_at(place_ + index));
      }
      advance(some);
      to += some;
      count -= some;
    }
  }

  void skip(std::uint64_t count);
  /// Skips so many numbers if they are all within a run that repeats this one.
  bool take_run(std::uint32_t number, std::size_t count);

 private:
  void open_run();
  void advance(std::uint64_t count) {
    left_ -= count;
    place_ += count;
  }
  [[nodiscard]] std::uint32_t downwards_at(std::size_t place) const;

  std::string_view bytes_;  ///< After the run in hand.
  unsigned width_ = 0;
  bool downwards_ = false;
  std::uint64_t left_ = UINT64_MAX;
  std::uint32_t repeated_ = 0;
  const char* packed_ = nullptr;  ///< Null if the run repeats.
  std::size_t place_ = 0;
};

}  // namespace cleave::io::parquet
