#include "runtime/io/live/sender_roll.hpp"

#include <algorithm>
#include <utility>
#include <vector>

#include "runtime/io/live/time_options.hpp"

namespace cleave::io {

using std::chrono::steady_clock;

SenderRoll::SenderRoll(const Address& address, SplitQueue& queue, std::function<void()> released)
    : queue_(queue), idle_(TimeOptions(address).idle) {
  queue_.on_release(std::move(released));
}

SenderRoll::~SenderRoll() { queue_.on_release({}); }

void SenderRoll::forget_earlier() { announce(Tidings::Forgotten, 0); }

void SenderRoll::join(std::uint64_t sender, std::string name) {
  announce(Tidings::Joined, sender, std::move(name));
  entries_[sender] = {steady_clock::now()};
}

void SenderRoll::leave(std::uint64_t sender) {
  if (entries_.erase(sender) != 0) announce(Tidings::Left, sender);
}

void SenderRoll::hear(std::uint64_t sender) { entries_.at(sender) = {steady_clock::now()}; }

steady_clock::time_point SenderRoll::find_idle(const std::function<bool(std::uint64_t)>& is_kept_waiting) {
  const steady_clock::time_point now = steady_clock::now();
  steady_clock::time_point next = now + idle_;
  std::vector<std::uint64_t> silent;
  for (auto& [sender, entry] : entries_) {
    if (entry.idle) continue;
    if (entry.heard + idle_ > now) {
      next = std::min(next, entry.heard + idle_);
    } else if (is_kept_waiting(sender)) {
      entry.heard = now;
    } else {
      entry.idle = true;
      silent.push_back(sender);
    }
  }
  for (const std::uint64_t sender : silent) announce(Tidings::Idle, sender);
  // Each call looks at every sender, so those that fall silent at about the same time are found together.
  return std::max(next, now + std::min<std::chrono::microseconds>(idle_ / 8, std::chrono::milliseconds(100)));
}

void SenderRoll::announce(Tidings tidings, std::uint64_t sender, std::string name) {
  Split split;
  split.name = std::move(name);
  split.arrival = {.tidings = tidings, .sender = sender};
  queue_.push(std::move(split));
}

}  // namespace cleave::io
