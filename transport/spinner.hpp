#pragma once

#include <algorithm>
#include <chrono>
#include <cstddef>

namespace cleave::transport {

/// Waits for a short while without sleeping, since a sleep and a wake cost more than a narrow round of a loop.
///
/// A spin fails if the sender is busy, idle or has no core. Each failure doubles the number of waits that then go
/// without a spin, and each success halves it.
class Spinner {
 public:
  /// Longer than it takes to wake a sender that sleeps, or two that had both backed off would never spin again.
  static constexpr std::chrono::microseconds longest_spin{100};
  static constexpr std::size_t longest_rest = 255;

  /// Whether `is_ready` came true. If not, the caller should sleep.
  bool spin_until(auto is_ready) {
    if (resting_ != 0) {
      --resting_;
      return false;
    }
    const auto deadline = std::chrono::steady_clock::now() + longest_spin;
    while (!is_ready()) {
      if (std::chrono::steady_clock::now() >= deadline) {
        resting_ = rest_ = std::min(2 * rest_ + 1, longest_rest);
        return false;
      }
      relax();
    }
    rest_ /= 2;
    return true;
  }

 private:
  /// Leaves the core to its other hardware thread.
  static void relax() {
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    asm volatile("yield");
#endif
  }

  std::size_t rest_ = 0;
  std::size_t resting_ = 0;  ///< For so many more waits.
};

}  // namespace cleave::transport
