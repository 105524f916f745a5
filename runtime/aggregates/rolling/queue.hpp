#pragma once

#include <cstddef>

namespace cleave::aggregates::rolling {

/// A vector or string that can lose its first items. Unlike a std::deque it costs little while it is short.
template <class Items>
class Queue {
 public:
  using Item = Items::value_type;

  [[nodiscard]] bool empty() const { return size() == 0; }
  [[nodiscard]] std::size_t size() const { return items_.size() - gone_; }
  [[nodiscard]] const Item* data() const { return items_.data() + gone_; }
  [[nodiscard]] const Item& front() const { return items_[gone_]; }
  [[nodiscard]] const Item& back() const { return items_.back(); }

  void push_back(const auto& item) { items_.emplace_back(item); }
  void append(const auto& more) { items_.append(more); }
  void pop_back() { items_.pop_back(); }
  void pop_front(std::size_t count = 1) {
    constexpr std::size_t kept_room = 16;
    gone_ += count;
    if (2 * gone_ < items_.size()) return;
    items_.erase(items_.begin(), items_.begin() + static_cast<std::ptrdiff_t>(gone_));
    gone_ = 0;
    if (items_.capacity() > 8 * items_.size() + kept_room) items_.shrink_to_fit();
  }

 private:
  Items items_;
  std::size_t gone_ = 0;
};

}  // namespace cleave::aggregates::rolling
