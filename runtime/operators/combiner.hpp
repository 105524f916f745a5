#pragma once

#include <cstddef>

// When a combiner, which only thins out what an exchange carries, should empty its table or give it up.
namespace cleave::operators {

inline constexpr std::size_t most_combined_keys = std::size_t{1} << 22;

inline bool combiner_is_full(std::size_t keys, std::size_t bytes) {
  constexpr std::size_t most_bytes = std::size_t{1} << 29;
  return keys >= most_combined_keys || bytes >= most_bytes;
}

/// Of the rows that made a table's keys. Any table starts with mostly new keys, so a small one is not judged: a million
/// keys from so few rows mean that there are more than a full table would hold. In a loop a wrong guess would be paid
/// for in every round, so only a full table is judged.
inline bool combiner_is_futile(std::size_t keys, std::size_t rows, bool in_loop) {
  const std::size_t judged_keys = in_loop ? most_combined_keys : std::size_t{1} << 20;
  return keys >= judged_keys && rows < keys + keys / 8;
}

}  // namespace cleave::operators
