#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "planner/ir/error.hpp"
#include "runtime/columns/batch.hpp"

namespace cleave::state {

/// One of the tables in which an operator saves its state. Its columns are a stored format, which the operator's
/// `state_version` names.
struct SavedTable {
  std::size_t port = 0;              ///< Its rows have that port's keys, in the same columns.
  std::uint8_t kind = 0;             ///< Tells apart the tables of one port.
  std::vector<std::string> names{};  ///< Of each column: what the program calls it, where it has a name there.
};

using SegmentId = std::uint64_t;

/// Lets saved rows outlast their checkpoint. A *segment* is rows that are saved together, and that later checkpoints
/// keep or drop as a whole. A *chain* is the segments that make up one table. ChangeLog does the bookkeeping.
class Segments {
 public:
  virtual ~Segments() = default;
  /// Whether the checkpoint before this one kept it.
  [[nodiscard]] virtual bool holds(SegmentId segment) const = 0;
  /// All that is saved until `close` goes into a new segment.
  virtual SegmentId open() = 0;
  /// Of the open segment.
  [[nodiscard]] virtual std::size_t bytes() const = 0;
  virtual void close() = 0;
  /// Makes a chain, oldest first, a part of this checkpoint. With `keys`, so many leading columns are a key, and only
  /// the newest segment that has or erases a key speaks for it.
  virtual void keep(std::span<const SegmentId> chain, std::optional<std::size_t> keys) = 0;
};

/// Takes what an operator must not lose in a crash, as rows, so that it can be dealt out to any number of shards.
/// A batch may be empty, and may borrow its memory.
class Saver {
 public:
  virtual ~Saver() = default;
  /// Each row is restored on the shard that gets the port's rows with its keys.
  virtual void keyed_state(const SavedTable& table, columns::Batch batch) = 0;
  /// The rows are restored on every shard.
  virtual void broadcast_state(const SavedTable& table, columns::Batch batch) = 0;
  /// Rows that the operator has yet to emit, in order and as it would. They go straight to its readers.
  virtual void pending_output(columns::Batch batch) = 0;
  /// Rows that the operator was given and has put aside. They are given to it again.
  virtual void pending_input(std::size_t /*port*/, columns::Batch /*batch*/) {
    throw InternalError("an operator saved rows that nothing can give it again");
  }
  /// Only in a segment: keys whose rows in older segments no longer count.
  virtual void erased_keys(const SavedTable& table, columns::Batch keys) = 0;

  /// Offers so many rows of a port's state. False: they need not be shown, as when another shard has the same.
  virtual bool takes(std::size_t /*port*/, std::size_t /*rows*/) { return true; }
  /// For a port's state, and for pending output. Null: all rows must be saved, and none will outlast the checkpoint.
  virtual Segments* state_segments(std::size_t /*port*/) { return nullptr; }
  virtual Segments* output_segments() { return nullptr; }
};

}  // namespace cleave::state
