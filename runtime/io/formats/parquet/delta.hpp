#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

namespace cleave::io::parquet {

/// Decodes DELTA_BINARY_PACKED integers from the bytes of a page. Sums wrap. Throws Unreadable.
class Deltas {
 public:
  explicit Deltas(std::string_view bytes);

  /// For `std::uint32_t` and `std::uint64_t`.
  template <class Number>
  void read(Number* to, std::size_t count);
  /// The bytes that follow the integers, which are not decoded.
  [[nodiscard]] std::string_view rest() const;

 private:
  void open_miniblock();

  std::string_view bytes_;  ///< After the miniblock in hand.
  std::uint64_t miniblocks_ = 0;
  std::uint64_t miniblock_size_ = 0;
  std::uint64_t unopened_ = 0;  ///< Deltas in later miniblocks.
  bool owes_first_ = false;
  std::uint64_t last_ = 0;
  std::uint64_t least_delta_ = 0;
  std::string_view widths_;  ///< Of the block's later miniblocks.
  const char* packed_ = nullptr;
  unsigned width_ = 0;
  std::size_t place_ = 0;
  std::size_t left_ = 0;
};

}  // namespace cleave::io::parquet
