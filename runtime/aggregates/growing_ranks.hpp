#pragma once

#include <cstddef>
#include <functional>
#include <queue>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

// Quantiles of a group that is asked for its result again and again while it grows, as in running totals.
namespace cleave::aggregates {

/// Values in two heaps, which meet at the rank that was last asked for.
template <class Value>
class RankHeaps {
 public:
  template <class Shown>
  void add(const std::vector<Shown>& values) {
    for (const Shown& value : values) {
      if (!lower_.empty() && value < lower_.top()) {
        lower_.emplace(value);
      } else {
        upper_.emplace(value);
      }
    }
  }
  /// The value at a rank from 1 to `size`, valid until the next call.
  const Value& at(std::size_t rank) {
    for (; lower_.size() > rank; lower_.pop()) upper_.push(lower_.top());
    for (; lower_.size() < rank; upper_.pop()) lower_.push(upper_.top());
    return lower_.top();
  }
  [[nodiscard]] std::size_t size() const { return lower_.size() + upper_.size(); }

 private:
  std::priority_queue<Value> lower_;
  std::priority_queue<Value, std::vector<Value>, std::greater<>> upper_;
};

/// Heaps for the groups whose value lists are long, and have grown since their result was first asked for. A group
/// that is asked only when it is whole gets none, since one selection costs less.
template <class Value>
class GrowingRanks {
 public:
  /// The group's heaps and the end of its list that the caller must add to them, or null and the whole list.
  std::pair<RankHeaps<Value>*, std::string_view> ask(std::size_t slot, std::string_view list) {
    constexpr std::size_t short_bytes = 1024;
    if (list.size() <= short_bytes) return {nullptr, list};
    Group& group = groups_.try_emplace(slot, Group{list.size()}).first->second;
    if (group.first_bytes == list.size()) return {nullptr, list};
    return {&group.heaps, list.substr(std::exchange(group.seen_bytes, list.size()))};
  }

 private:
  struct Group {
    std::size_t first_bytes = 0;
    std::size_t seen_bytes = 0;
    RankHeaps<Value> heaps{};
  };

  std::unordered_map<std::size_t, Group> groups_;
};

}  // namespace cleave::aggregates
