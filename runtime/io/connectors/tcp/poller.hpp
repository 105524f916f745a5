#pragma once

#include <sys/epoll.h>

#include <array>
#include <chrono>
#include <cstdint>
#include <optional>
#include <span>

#include "runtime/io/system.hpp"

namespace cleave::io {

/// An epoll instance. One thread waits, and any may change what it waits for. Asio would make a system call for each
/// socket in each round, and would not tell which sockets were ready together.
class Poller {
 public:
  Poller();

  /// From now on `wait` gives the key while the descriptor has one of these events, or has failed.
  void watch(const Descriptor& descriptor, std::uint32_t events, std::int64_t key) const;
  void forget(const Descriptor& descriptor) const;

  /// Ends the wait in hand, or else the next, with the key 0.
  void interrupt() const;

  /// It may be empty, and lasts until the next call.
  std::span<const epoll_event> wait(std::optional<std::chrono::milliseconds> longest);
  static std::int64_t key_of(const epoll_event& event) { return static_cast<std::int64_t>(event.data.u64); }

 private:
  Descriptor epoll_;
  Event interruption_;
  std::array<epoll_event, 256> ready_{};
};

}  // namespace cleave::io
