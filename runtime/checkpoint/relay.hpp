#pragma once

#include <mutex>

#include "runtime/io/source.hpp"

namespace cleave::checkpoint {

/// Passes the wakes of a source or sink that outlives attempts to the attempt in hand, if there is one.
class Relay {
 public:
  /// The wake before is not called once this returns.
  void aim(io::Wake wake) {
    const std::lock_guard lock(mutex_);
    wake_ = std::move(wake);
  }

  void wake() {
    const std::lock_guard lock(mutex_);
    if (wake_) wake_();
  }

 private:
  std::mutex mutex_;
  io::Wake wake_;
};

}  // namespace cleave::checkpoint
