#pragma once

#include <cstddef>
#include <vector>

namespace cleave::operators {

/// Some columns or fields, by their indices.
template <class Item>
std::vector<Item> items_at(const std::vector<Item>& items, const std::vector<std::size_t>& indices) {
  std::vector<Item> chosen;
  chosen.reserve(indices.size());
  for (const std::size_t index : indices) chosen.push_back(items[index]);
  return chosen;
}

}  // namespace cleave::operators
