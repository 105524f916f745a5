#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "runtime/state/hash_table.hpp"
#include "runtime/state/ranked_bits.hpp"

namespace cleave::state::hashing {

/// A table of keys that fit in a word. Where they are dense as integers, a key is an index into an array of slots.
/// Otherwise they are hashed. It changes from one form to the other as keys come, and slots stay as they are. While
/// keys are only inserted, and in ascending order, it needs neither.
class WordTable {
 public:
  using Keys = PackedKeys<1>;

  WordTable() { numbers_.grow_to(1); }

  void locate(const std::vector<Type>& types, const Batch& batch, bool inserts, std::uint32_t* slots);
  void erase(columns::Rows slots);
  /// As Table's. It keeps its form.
  bool erase_all();

  [[nodiscard]] const SlotAllocator& slots() const { return hashed_ ? hashed_->slots() : slots_; }
  [[nodiscard]] Keys& keys() { return hashed_ ? hashed_->keys() : keys_; }

 private:
  using Key = Keys::Key;
  using KeyList = std::span<const Key>;

  template <class Use>
  void visit_keys(Use use);
  [[nodiscard]] KeyRange range_with(KeyList more);

  [[nodiscard]] std::size_t append_ascending(KeyList keys, std::uint32_t* slots);
  void choose_form(KeyList coming);

  void find_direct(KeyList keys, std::uint32_t* slots) const;
  [[nodiscard]] std::size_t insert_direct(KeyList keys, std::uint32_t* slots);
  void make_room(KeyList keys);
  void fill_array(KeyRange range);

  void locate_hashed(KeyList keys, bool inserts, std::uint32_t* slots);
  void consider_array();
  void consider_bits(std::size_t rows);
  void forget_bits();

  // Unless the keys are hashed:
  Keys keys_;
  SlotAllocator slots_;
  bool ascends_ = true;
  std::uint64_t low_ = 0;
  std::uint64_t end_ = 0;                   ///< Of the array's indices. The number there is always 0.
  columns::Buffer<std::uint32_t> numbers_;  ///< The slot plus one, by key less `low_`.

  std::optional<Table<Keys>> hashed_;
  std::size_t next_review_ = 0;  ///< With so many keys, it sees whether they have become dense.
  std::optional<RankedBits> bits_;
  std::size_t searches_ = 0;  ///< Since the keys last changed.
  std::size_t searches_for_bits_ = 0;
  std::vector<Key> run_keys_;
  columns::RowList run_slots_;
};

}  // namespace cleave::state::hashing
