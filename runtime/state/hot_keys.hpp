#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "runtime/columns/batch.hpp"
#include "runtime/columns/selection.hpp"
#include "runtime/state/key_table.hpp"

namespace cleave::state {

/// Watches a stream for keys that have lately had a quarter of one shard's even share of its rows, or more. It counts a
/// thin sample, and halves the counts now and then, so it finds a key wherever in the stream that turns hot.
class HotKeyFinder {
 public:
  /// It decides within about one batch of `batch_rows`.
  HotKeyFinder(std::size_t shards, std::size_t batch_rows);

  /// Takes the keys of the next rows. Gives one row for each key that is hot, and does so again while it stays hot.
  columns::RowList observe(const columns::Batch& keys);
  /// Whether any key has lately been hot.
  [[nodiscard]] bool has_any() const { return warm_periods_ != 0; }
  /// Halves the sample, so that a key must stay hot for twice as long.
  void grow_wary();

 private:
  struct Entry {
    std::uint64_t hash = 0;
    std::uint32_t count = 0;  ///< 0 in an empty entry.
    bool reported = false;    ///< In this period.
  };

  Entry& entry_of(std::uint64_t hash);
  void end_period();

  std::size_t hot_count_;
  std::size_t period_;  ///< The samples between two halvings.
  std::size_t stride_;
  std::size_t skipped_ = 0;  ///< The rows that come before the next sample.
  std::size_t sampled_ = 0;  ///< In this period.
  std::size_t warm_periods_ = 0;
  std::uint64_t random_ = 0;
  std::vector<Entry> entries_;
};

/// Tells which rows of a stream have a hot key. While there is none, it looks at no more than a sample.
class HotRows {
 public:
  /// The key is so many leading columns.
  HotRows(std::size_t keys, std::size_t shards, std::size_t batch_rows)
      : key_count_(keys), most_keys_(keys_for_each_shard * shards), finder_(shards, batch_rows) {}

  /// Takes out of the batch, and gives, the rows whose key was found hot in an earlier one.
  columns::Batch take_from(columns::Batch& batch);

 private:
  static constexpr std::size_t keys_for_each_shard = 64;

  std::size_t key_count_;
  std::size_t most_keys_;  ///< With more, most have cooled, and it starts afresh.
  HotKeyFinder finder_;
  std::optional<KeyTable> known_;
};

/// A table for keys like the columns of this batch.
KeyTable table_for(const columns::Batch& keys);

/// Takes out of the batch, and gives, the rows that have a slot.
columns::Batch take_found(columns::Batch& batch, columns::Rows slots);

}  // namespace cleave::state
