#pragma once

#include <atomic>
#include <stdexcept>
#include <utility>

namespace cleave::reference {

/// While it lasts, another thread can end the interpreter on this one by setting a flag.
class Cancellation {
 public:
  static constexpr const char* cause = "the run was cancelled";

  explicit Cancellation(const std::atomic<bool>& flag) : previous_(std::exchange(flag_, &flag)) {}
  Cancellation(const Cancellation&) = delete;
  Cancellation& operator=(const Cancellation&) = delete;
  ~Cancellation() { flag_ = previous_; }

  /// What it throws is no RunError, so that it is not taken for a row's failure.
  static void check() {
    if (flag_ != nullptr && flag_->load(std::memory_order_relaxed)) throw std::runtime_error(cause);
  }

 private:
  static inline thread_local const std::atomic<bool>* flag_ = nullptr;
  const std::atomic<bool>* previous_;
};

}  // namespace cleave::reference
