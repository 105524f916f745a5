#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "runtime/state/key_table.hpp"

namespace cleave::state {

/// A KeyTable for an operator that may be rewound. In every round it gives exactly the slots that a new table would,
/// but it hashes no batch whose keys it also met in the round before. While a few keys change from round to
/// round, as a frontier's do, it *rests*: it remembers nothing, and empties its table in place.
class RoundKeys {
 public:
  /// Without `rewinds` it remembers nothing, and costs what a KeyTable does.
  RoundKeys(std::vector<columns::Type> types, bool rewinds);
  ~RoundKeys();
  RoundKeys(RoundKeys&&) noexcept;
  RoundKeys& operator=(RoundKeys&&) noexcept;

  /// As KeyTable's.
  columns::Rows insert(const columns::Batch& batch);
  columns::Rows find(const columns::Batch& batch);
  /// Only without `rewinds`.
  void erase(columns::Rows slots);
  [[nodiscard]] std::size_t size() const { return memos_ ? size_ : table_.size(); }
  [[nodiscard]] std::size_t slot_end() const { return memos_ ? size_ : table_.slot_end(); }
  void visit_slots(std::size_t most, const SlotVisitor& use) const;
  [[nodiscard]] std::vector<columns::Column> keys(SlotRun run) const;
  [[nodiscard]] std::vector<columns::Column> keys(columns::Rows slots) const;

  /// Starts a round with no keys.
  void rewind();
  /// Starts a round with the keys that it has.
  void rewind_keeping_keys();
  /// Forgets the keys, and frees their memory.
  void clear();

 private:
  class Memos;

  columns::Rows renumber(columns::Rows entries, bool inserts);

  std::vector<columns::Type> types_;
  KeyTable table_;  ///< Holds the keys of earlier rounds too. Its slots are called entries here.
  std::unique_ptr<Memos> memos_;
  std::size_t resting_rounds_ = 0;
  std::size_t size_ = 0;  ///< This round's keys, if there are memos.

  // While a round brings its keys in the table's order, a slot is its entry, and the two maps are empty.
  std::vector<std::uint32_t> slot_of_;  ///< By entry plus one, so that `absent` maps to itself.
  std::vector<std::uint32_t> entry_of_;
  std::vector<std::uint32_t> slots_;
};

}  // namespace cleave::state
