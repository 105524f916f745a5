#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "runtime/columns/batch.hpp"
#include "runtime/columns/buffer.hpp"
#include "runtime/state/changes/record_index.hpp"
#include "runtime/state/changes/record_packer.hpp"

namespace cleave::state {

/// The weights of a batch of changes, which are its last column.
inline std::span<const std::int64_t> weights_of(const columns::Batch& changes) {
  return {changes.columns.back().as<const std::int64_t>(), changes.rows};
}

inline void append_weights(columns::Batch& rows, std::span<const std::int64_t> weights) {
  const columns::Column& column = rows.columns.emplace_back(columns::Column::make({columns::Scalar::I64}, rows.rows));
  std::ranges::copy(weights, column.as<std::int64_t>());
}

/// Some changes: each is the slot of a key, a record and a weight.
struct ChangeRun {
  WeightedRecords entries;  ///< Their first word is the slot.

  [[nodiscard]] std::size_t size() const { return entries.count; }
  [[nodiscard]] std::uint32_t slot(std::size_t index) const { return static_cast<std::uint32_t>(*entries[index]); }
  [[nodiscard]] const Word* record(std::size_t index) const { return entries[index] + 1; }
  [[nodiscard]] std::int64_t weight(std::size_t index) const { return entries.weight(index); }
  [[nodiscard]] ChangeRun part(std::size_t first, std::size_t count) const {
    return {{entries[first], count, entries.width}};
  }
};

/// The changes that a round has brought, until they are applied.
class PendingChanges {
 public:
  /// Of records of so many words.
  explicit PendingChanges(std::size_t width) : width_(width + 1) {}

  /// Without slots, each is 0. A single weight stands for all.
  void add(RecordPacker& packer, std::span<const columns::Column> columns, std::size_t rows, columns::Rows slots,
           std::span<const std::int64_t> weights);
  void add(std::uint32_t slot, const Word* record, std::int64_t weight);
  /// Takes back the changes whose index passes a test, which is called once for each, in order.
  template <class Test>
  void drop_if(Test test) {
    const WeightedRecords entries = all().entries;
    count_ = 0;
    for (std::size_t at = 0; at < entries.count; ++at) {
      if (!test(at)) copy_record(entries[at], entries[count_++], width_ + 1);
    }
  }

  /// Leaves no record with both a retraction and an insertion, and puts the retractions first.
  void make_net();
  [[nodiscard]] ChangeRun all() const { return {{words_.data(), count_, width_}}; }
  /// The same as rows, at most so many in a batch, with their weights last.
  [[nodiscard]] std::vector<columns::Batch> batches(const RecordPacker& packer, std::size_t most) const;
  // These two need `make_net`.
  [[nodiscard]] ChangeRun retractions() const { return all().part(0, retractions_); }
  [[nodiscard]] ChangeRun insertions() const { return all().part(retractions_, count_ - retractions_); }

  /// Keeps the memory, unless far less of it was used than there is.
  void clear();

 private:
  std::size_t width_;  ///< With the slot.
  columns::Buffer<Word> words_;
  std::size_t count_ = 0;
  std::size_t retractions_ = 0;
  std::size_t most_ = 0;  ///< The highest count since it was cleared.
  RecordIndex index_;
};

}  // namespace cleave::state
