#pragma once

#include <cstdint>
#include <initializer_list>
#include <random>
#include <vector>

namespace cleave::tests {

/// Seeded choices. It avoids the standard distributions, whose results differ between libraries.
class Random {
 public:
  explicit Random(std::uint64_t seed) : engine_(seed) {}

  std::uint64_t bits() { return engine_(); }
  std::size_t below(std::size_t end) { return engine_() % end; }
  /// Both ends are included.
  int between(int low, int high) { return low + static_cast<int>(below(high - low + 1)); }
  bool one_in(std::size_t odds) { return below(odds) == 0; }

  template <class T>
  T pick(const std::vector<T>& choices) {
    return choices.at(below(choices.size()));
  }
  template <class T>
  T pick(std::initializer_list<T> choices) {
    return choices.begin()[below(choices.size())];
  }
  template <class T>
  std::vector<T> shuffled(std::vector<T> items) {
    for (std::size_t left = items.size(); left > 1; --left) std::swap(items[left - 1], items[below(left)]);
    return items;
  }

 private:
  std::mt19937_64 engine_;
};

}  // namespace cleave::tests
