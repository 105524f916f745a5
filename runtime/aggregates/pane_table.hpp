#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "runtime/aggregates/aggregates.hpp"

namespace cleave::aggregates {

/// The names of a window's keys, its start and the accumulators of the group's aggregates, whose `results` those are.
std::vector<std::string> saved_names(const plan::Group& group, columns::Fields keys, columns::Fields results);

/// Groups by key and by the start of a window or pane, which can be taken out from the earliest start on.
///
/// Time is cut into *eras*, each a table that is freed at once. An era takes in new starts only while it is small, so a
/// busy window has a table to itself and sparse ones share theirs.
class PaneTable {
 public:
  /// The last of the action's keys is the time; `keys` are the others.
  PaneTable(plan::Group action, columns::Fields keys, std::size_t batch_rows, bool recoverable);
  ~PaneTable();
  PaneTable(const PaneTable&) = delete;
  PaneTable& operator=(const PaneTable&) = delete;

  /// Adds each row to the group of its key and its start.
  void add(const columns::Batch& batch, std::span<const std::int64_t> starts, Form form = Form::OfPhase);
  /// Shows the groups that have not been taken out: keys, start and accumulators. With `out`, each era is a chain.
  void save(state::Segments* out, const std::function<void(columns::Batch)>& show);

  [[nodiscard]] bool has_below(std::int64_t bound) const;
  /// The earliest start. There must be one.
  [[nodiscard]] std::int64_t first() const;
  /// Takes out all the groups of some earliest starts, which are below the bound: keys, start and aggregates, in no
  /// particular order. There must be some.
  std::vector<columns::Batch> take_below(std::int64_t bound);

  /// Of the tables that it holds.
  [[nodiscard]] std::size_t groups() const { return groups_; }
  [[nodiscard]] std::size_t aggregate_bytes() const { return bytes_; }

 private:
  class Era;

  Era& era_for(std::int64_t start);
  void add_to(Era& era, const columns::Batch& batch, std::span<const std::int64_t> starts, Form form);

  plan::Group action_;
  std::vector<ir::Field> keys_;
  std::size_t batch_rows_;
  bool recoverable_;
  std::deque<std::unique_ptr<Era>> eras_;  ///< In order of time; they do not overlap.
  std::size_t groups_ = 0;
  std::size_t bytes_ = 0;
};

}  // namespace cleave::aggregates
