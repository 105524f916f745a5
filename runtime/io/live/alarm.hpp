#pragma once

#include <chrono>
#include <condition_variable>
#include <mutex>
#include <optional>
#include <thread>
#include <utility>

#include "runtime/io/source.hpp"
#include "runtime/io/system.hpp"

namespace cleave::io {

using Moment = std::chrono::steady_clock::time_point;

/// Wakes the owner of a source at the earliest moment that it has asked for.
class Alarm {
 public:
  explicit Alarm(Wake wake) : wake_(std::move(wake)), thread_(start_thread([this] { work(); })) {}

  ~Alarm() {
    const std::scoped_lock lock(mutex_);
    stopping_ = true;
    changed_.notify_one();
  }

  void ring_by(Moment moment) {
    const std::scoped_lock lock(mutex_);
    if (moment_ && *moment_ <= moment) return;
    moment_ = moment;
    changed_.notify_one();
  }

 private:
  void work() {
    for (std::unique_lock lock(mutex_); !stopping_;) {
      if (!moment_) {
        changed_.wait(lock);
      } else if (const Moment moment = *moment_; std::chrono::steady_clock::now() < moment) {
        changed_.wait_until(lock, moment);
      } else {
        moment_.reset();
        lock.unlock();
        if (wake_) wake_();
        lock.lock();
      }
    }
  }

  const Wake wake_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::optional<Moment> moment_;
  bool stopping_ = false;
  std::jthread thread_;  ///< Last, so that it is joined before the rest is destroyed.
};

}  // namespace cleave::io
