#include "runtime/io/connectors/tcp/poller.hpp"

#include <algorithm>
#include <cerrno>

namespace cleave::io {

Poller::Poller() : epoll_(::epoll_create1(EPOLL_CLOEXEC)) {
  if (!epoll_) fail_system("epoll", "wait for clients");
  // Each raise is an edge, so the event need never be lowered.
  watch(interruption_.descriptor(), EPOLLIN | EPOLLET, 0);
}

void Poller::interrupt() const { interruption_.raise(); }

void Poller::watch(const Descriptor& descriptor, std::uint32_t events, std::int64_t key) const {
  epoll_event event{events, {.u64 = static_cast<std::uint64_t>(key)}};
  if (::epoll_ctl(epoll_.get(), EPOLL_CTL_MOD, descriptor.get(), &event) == 0) return;
  if (errno != ENOENT || ::epoll_ctl(epoll_.get(), EPOLL_CTL_ADD, descriptor.get(), &event) != 0) {
    fail_system("epoll", "wait for a client");
  }
}

void Poller::forget(const Descriptor& descriptor) const {
  ::epoll_ctl(epoll_.get(), EPOLL_CTL_DEL, descriptor.get(), nullptr);
}

std::span<const epoll_event> Poller::wait(std::optional<std::chrono::milliseconds> longest) {
  const int count = ::epoll_wait(epoll_.get(), ready_.data(), static_cast<int>(ready_.size()),
                                 longest ? static_cast<int>(longest->count()) : -1);
  return {ready_.data(), static_cast<std::size_t>(std::max(count, 0))};
}

}  // namespace cleave::io
