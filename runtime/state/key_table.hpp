#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "runtime/columns/batch.hpp"
#include "runtime/state/slots.hpp"

namespace cleave::state {

/// Gives each distinct key a slot: that of an erased key, or else the next of 0, 1, 2... Keys are equal as the language
/// has it: -0.0 is 0.0, all NaNs are one, and so are all nulls. With no columns there is one key.
class KeyTable {
 public:
  /// A column given later may lack an `optional` that its type has here.
  explicit KeyTable(const std::vector<columns::Type>& types);
  ~KeyTable();
  KeyTable(KeyTable&&) noexcept;
  KeyTable& operator=(KeyTable&&) noexcept;

  /// The slot of each row's key, which is the batch's leading columns. Valid until the next call.
  columns::Rows insert(const columns::Batch& batch);
  /// The same, but `absent` for a key that is not there.
  columns::Rows find(const columns::Batch& batch);

  /// The slots must be in use, and differ. Memory stays in proportion to the most keys that it has held at once.
  void erase(columns::Rows slots);
  /// Gives slots as a new table would from now on, but may keep its memory for about as many keys.
  void erase_all();

  [[nodiscard]] std::size_t size() const;
  /// Every slot is below it. Until a key is erased, it is the size.
  [[nodiscard]] std::size_t slot_end() const;
  /// Shows the slots that are in use, in ascending lists of at most `most`.
  void visit_slots(std::size_t most, const SlotVisitor& use) const;
  /// The canonical keys of these slots.
  [[nodiscard]] std::vector<columns::Column> keys(SlotRun run) const;
  [[nodiscard]] std::vector<columns::Column> keys(columns::Rows slots) const;

 private:
  struct Index;
  std::unique_ptr<Index> index_;
};

}  // namespace cleave::state
