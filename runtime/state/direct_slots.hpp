#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <vector>

#include "runtime/columns/buffer.hpp"
#include "runtime/columns/fields.hpp"
#include "runtime/state/slots.hpp"

namespace cleave::state {

/// The keys that one round of a loop has brought, where a key is an integer and its slot is its distance from a base.
/// No key is searched for, and a round costs what it brought, however wide the range. It refuses keys that would make
/// the range too wide for the rows that it has met, and then all others until the round ends.
class DirectSlots {
 public:
  struct Setting {
    std::size_t value_bytes = 0;  ///< What its owner keeps for each slot.
    std::size_t most_bytes = SIZE_MAX;
    bool keeps_order = false;  ///< `used` must list the keys as they came.
  };

  [[nodiscard]] static bool suits(columns::Fields keys);
  DirectSlots(columns::Type key, Setting setting);

  /// The slot of each row's key, which is its first column. Valid until the next call. Nothing if it refuses them.
  std::optional<columns::Rows> insert(const columns::Batch& batch);
  /// Every slot is below it.
  [[nodiscard]] std::size_t slot_end() const { return marks_.size(); }
  /// The slots of the round's keys: as they came if they are few, and otherwise in ascending order.
  columns::Rows used();
  [[nodiscard]] columns::Column keys(columns::Rows slots) const;
  /// Forgets the keys.
  void clear();
  /// The same, after a round that had so many keys in all, counting any that it refused.
  void end_round(std::size_t keys);

 private:
  /// False if a key is outside the range.
  bool find_slots(const columns::Column& keys, std::size_t rows);
  bool cover(const columns::Column& keys, std::size_t rows);
  void mark(columns::Rows slots);
  void list_marked();

  columns::Type type_;
  Setting setting_;
  std::uint64_t base_ = 0;
  columns::Buffer<std::uint8_t> marks_;  ///< Whether each slot is in use. Their number is a power of two.
  std::vector<std::uint32_t> slots_;
  std::vector<std::uint32_t> used_;  ///< The first `used_count_` count.
  std::size_t used_count_ = 0;
  bool is_listed_ = true;  ///< Otherwise only the marks tell which slots are in use.
  bool refuses_ = false;
  std::size_t round_rows_ = 0;  ///< Since it was cleared.

  // Of all the rounds so far:
  std::size_t rows_ = 0;
  std::size_t most_keys_ = 0;
  std::int64_t least_ = std::numeric_limits<std::int64_t>::max();
  std::int64_t greatest_ = std::numeric_limits<std::int64_t>::min();
};

}  // namespace cleave::state
