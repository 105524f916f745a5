#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <iterator>

#include "runtime/state/key_table.hpp"

namespace cleave::state {

/// Keys that come and go. One that has lost its rows stays until the table has doubled, since it may well get others.
class SweptKeys : public KeyTable {
 public:
  using KeyTable::KeyTable;

  /// Erases the slots that pass the test, if that is due.
  template <class Test>
  void sweep(Test is_unused) {
    if (size() < due_at_) return;
    columns::RowList unused;
    visit_slots(columns::batch_rows,
                [&](columns::Rows slots) { std::ranges::copy_if(slots, std::back_inserter(unused), is_unused); });
    if (!unused.empty()) erase(unused);
    due_at_ = std::max(2 * size() + harmless_keys, slot_end());
  }

 private:
  static constexpr std::size_t harmless_keys = 16;

  std::size_t due_at_ = harmless_keys;
};

}  // namespace cleave::state
