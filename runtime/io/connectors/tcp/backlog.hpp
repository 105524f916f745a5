#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "runtime/io/system.hpp"

namespace cleave::io {

/// The bytes that wait for one client: the first few in memory, and the rest in a temporary file. Throws a RunError if
/// that file fails.
class Backlog {
 public:
  static constexpr std::size_t memory_bytes = std::size_t{2} << 20;

  [[nodiscard]] std::uint64_t size() const { return head_.size() - taken_ + (file_end_ - file_begin_) + tail_.size(); }

  void append(std::string_view bytes) {
    const bool fits = head_.size() < memory_bytes && !file_ && tail_.empty();
    (fits ? head_ : tail_) += bytes;
    if (tail_.size() >= piece_bytes) spill();
  }

  /// Some of the first bytes. Empty only if there are none.
  std::string_view front();
  void drop_front(std::size_t bytes) { taken_ += bytes; }

 private:
  static constexpr std::size_t piece_bytes = std::size_t{256} << 10;

  void spill();
  void refill();

  std::string head_;
  std::size_t taken_ = 0;  ///< Of `head_`.
  std::optional<Temporary> file_;
  std::uint64_t file_begin_ = 0;
  std::uint64_t file_end_ = 0;
  std::string tail_;  ///< On its way to the file.
};

}  // namespace cleave::io
