#pragma once

#include <memory>

#include "runtime/state/indexed_table.hpp"
#include "runtime/state/table_journal.hpp"

namespace cleave::state {

/// Keeps a second table, which has the rows that the first had at the last `catch_up`.
class TableMirror {
 public:
  /// The two have the same fields and key, and `copy` is empty.
  TableMirror(IndexedTable& source, IndexedTable& copy) : source_(source), copy_(copy) {}

  /// The first call copies every row. Later ones cost the rows gained, and the rows of each key that has lost any.
  void catch_up();
  /// Empties the copy.
  void clear();

 private:
  IndexedTable& source_;
  IndexedTable& copy_;
  std::shared_ptr<TableJournal> journal_;
};

}  // namespace cleave::state
