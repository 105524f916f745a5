#pragma once

#include <algorithm>
#include <initializer_list>
#include <memory>
#include <string_view>

#include "runtime/aggregates/accumulator.hpp"
#include "runtime/aggregates/slot_bytes.hpp"
#include "runtime/aggregates/value_list.hpp"
#include "runtime/columns/encoding.hpp"

namespace cleave::aggregates {

/// Keeps a string of bytes for each group, outside its record.
class WithBytes : public Accumulator {
 public:
  [[nodiscard]] std::size_t state_bytes() const override { return 0; }
  [[nodiscard]] std::size_t bytes_aside() const override { return bytes_.total_bytes(); }

 protected:
  [[nodiscard]] std::string_view bytes(std::size_t slot) const {
    return slot < bytes_.slots() ? bytes_[slot] : std::string_view();
  }
  /// Of a slot that was fetched, as is that of `replace`.
  void append(std::size_t slot, std::string_view more) {
    const std::size_t size = bytes_[slot].size();
    std::copy(more.begin(), more.end(), bytes_.resize(slot, size + more.size()) + size);
  }
  void replace(std::size_t slot, std::initializer_list<std::string_view> parts) {
    std::size_t size = 0;
    for (const std::string_view part : parts) size += part.size();
    char* out = bytes_.resize(slot, size);
    for (const std::string_view part : parts) out = std::copy(part.begin(), part.end(), out);
  }

  /// Each group's bytes lie two cache misses away, which are taken for many groups at once. It is inlined because GCC
  /// drops a call to a function that only prefetches.
  [[gnu::always_inline]] void fetch(Rows slots) {
    constexpr std::size_t cached_groups = 4096;
    if (!slots.empty()) bytes_.grow_to(std::size_t{std::ranges::max(slots)} + 1);
    if (bytes_.slots() <= cached_groups) return;
    for (const std::uint32_t slot : slots) __builtin_prefetch(bytes_.entry_address(slot));
    for (const std::uint32_t slot : slots) __builtin_prefetch(bytes_[slot].data() + bytes_[slot].size() / 2);
  }

  /// The bytes of the group at this place in a list that is being read in order.
  [[nodiscard]] std::string_view bytes_in_turn(Groups groups, std::size_t row) const {
    constexpr std::size_t lead = 8;
    if (row + lead < groups.count) __builtin_prefetch(bytes(groups[row + lead]).data());
    return bytes(groups[row]);
  }

  /// In an optional column, no bytes are a null.
  [[nodiscard]] Column saved(Groups groups, bool optional) const {
    columns::DenseColumn made({Scalar::Str, {}, optional}, groups.count);
    const auto arena = std::make_shared<columns::Arena>();
    made.column.payload = arena;
    for (std::size_t row = 0; row < groups.count; ++row) {
      require_savable(bytes_in_turn(groups, row));
      made.column.as<columns::Text>()[row] = arena->copy(bytes(groups[row]));
      if (optional && bytes(groups[row]).empty()) made.set_null(row);
    }
    return std::move(made.column);
  }

 private:
  SlotBytes bytes_;
};

}  // namespace cleave::aggregates
