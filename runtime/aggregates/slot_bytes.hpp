#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <string_view>

#include "runtime/columns/arena.hpp"
#include "runtime/columns/buffer.hpp"

namespace cleave::aggregates {

/// A string of bytes for each slot. A short one stands in its entry, and the next sizes in an arena, so that millions
/// of them cost no allocation each, and are freed at once.
class SlotBytes {
 public:
  SlotBytes() = default;
  ~SlotBytes();
  SlotBytes(const SlotBytes&) = delete;
  SlotBytes& operator=(const SlotBytes&) = delete;

  /// New strings are empty. Those that there were may move.
  void grow_to(std::size_t slots) { entries_.grow_to(slots); }
  [[nodiscard]] std::size_t slots() const { return entries_.size(); }
  /// Of all strings and their entries.
  [[nodiscard]] std::size_t total_bytes() const { return held_ + slots() * sizeof(Entry); }
  /// Where a slot's entry is, for a prefetch.
  [[nodiscard]] const void* entry_address(std::size_t slot) const { return &entries_[slot]; }

  std::string_view operator[](std::size_t slot) const { return {entries_[slot].start(), entries_[slot].size}; }

  /// Keeps as many leading bytes as fit, and gives their start. Any further ones are uninitialised.
  char* resize(std::size_t slot, std::size_t size) {
    Entry& entry = entries_[slot];
    if (room_for(size) != room_for(entry.size)) move(entry, size);
    held_ += size - entry.size;
    entry.size = size;
    return entry.start();
  }

 private:
  static constexpr std::size_t most_inline = 24;
  static constexpr std::size_t most_in_arena = 128;
  static constexpr std::size_t room_step = 16;

  struct Entry {
    std::size_t size;
    union {
      char bytes[most_inline];
      char* block;
    };

    char* start() { return size <= most_inline ? bytes : block; }
  };

  /// A power of two, or for a string that is cheap to move, also three quarters of one.
  static std::size_t room_for(std::size_t size) {
    constexpr std::size_t most_in_half_steps = 4096;
    if (size <= most_inline) return most_inline;
    const std::size_t whole = std::bit_ceil(size);
    return size <= most_in_half_steps && size <= whole / 4 * 3 ? whole / 4 * 3 : whole;
  }

  void move(Entry& entry, std::size_t size);
  char* take(std::size_t room);
  void give_back(char* block, std::size_t room);

  columns::Buffer<Entry> entries_;
  columns::Arena arena_;
  /// By their room, the unused blocks of the arena. Each starts with the address of the next.
  std::array<char*, most_in_arena / room_step + 1> unused_{};
  std::size_t held_ = 0;
};

}  // namespace cleave::aggregates
