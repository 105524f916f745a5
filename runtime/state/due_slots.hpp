#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <span>
#include <vector>

#include "runtime/columns/selection.hpp"

namespace cleave::state {

/// Tells which slots of a table have keys that a watermark has just passed, at a cost that grows with their number and
/// not with the table. A slot is *open* from its key's first row until it is taken out.
class DueSlots {
 public:
  /// These columns of the key have watermarks, and hold times or integers.
  explicit DueSlots(std::span<const std::size_t> columns);

  /// These rows have their keys in these slots, which are all below `slot_end`.
  void add(const columns::Batch& batch, columns::Rows slots, std::size_t slot_end);
  /// Takes out the slots whose keys are below the watermark in that column.
  columns::RowList take_below(std::size_t column, std::int64_t watermark);
  columns::RowList take_all();
  /// No open slot has a key below this in that column. The greatest number if it knows of none.
  [[nodiscard]] std::int64_t least(std::size_t column) const;

 private:
  struct Entry {
    std::int64_t time;
    std::uint32_t slot;
    std::uint32_t generation;  ///< Unless that is still its slot's, another column has taken the key out.
  };

  /// The new keys of each batch are a run, which is filed under the least time that it has left. A few watermarks
  /// take most runs whole, so only one that outlasts them is sorted.
  struct Run {
    std::vector<Entry> entries;
    std::size_t taken = 0;
    std::size_t visits = 0;

    /// Takes out the entries below the watermark. They stay valid for as long as the run.
    std::span<const Entry> take_below(std::int64_t watermark);
    /// There must be some entry left.
    [[nodiscard]] std::int64_t least() const;
  };

  struct Index {
    std::size_t column = 0;
    std::multimap<std::int64_t, Run> runs{};
    std::size_t entries = 0;  ///< That are left.
  };

  [[nodiscard]] bool is_current(const Entry& entry) const { return generations_[entry.slot] == entry.generation; }
  static void file(Index& index, Run run);
  void drop_stale_entries(Index& index);

  std::vector<Index> indexes_;
  std::vector<std::uint32_t> generations_;  ///< By slot. It rises at each opening and taking out, so is odd while open.
  std::size_t open_ = 0;
};

}  // namespace cleave::state
