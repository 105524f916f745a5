#include "runtime/aggregates/slot_bytes.hpp"

#include <algorithm>
#include <cstring>
#include <new>
#include <utility>

#include "runtime/columns/encoding.hpp"

namespace cleave::aggregates {

SlotBytes::~SlotBytes() {
  for (std::size_t slot = 0; slot < slots(); ++slot) {
    if (entries_[slot].size > most_in_arena) operator delete(entries_[slot].block);
  }
}

void SlotBytes::move(Entry& entry, std::size_t size) {
  Entry old = entry;
  char* const start = size <= most_inline ? entry.bytes : entry.block = take(room_for(size));
  std::memcpy(start, old.start(), std::min(old.size, size));
  if (old.size > most_inline) give_back(old.block, room_for(old.size));
}

char* SlotBytes::take(std::size_t room) {
  if (room > most_in_arena) return static_cast<char*>(operator new(room));
  char*& unused = unused_[room / room_step];
  if (unused == nullptr) return reinterpret_cast<char*>(arena_.take(room));
  return std::exchange(unused, columns::load<char*>(unused));
}

void SlotBytes::give_back(char* block, std::size_t room) {
  if (room > most_in_arena) return operator delete(block);
  columns::store(block, std::exchange(unused_[room / room_step], block));
}

}  // namespace cleave::aggregates
