#pragma once

#include <cstddef>
#include <optional>

#include "runtime/aggregates/group_table.hpp"
#include "runtime/state/direct_slots.hpp"

namespace cleave::aggregates {

/// The groups of one round of a loop, where the key is an integer that says where its accumulators are.
class DirectGroups {
 public:
  /// Nothing unless the key suits DirectSlots, and each accumulator is a few words. The action must outlive it.
  static std::optional<DirectGroups> if_suited(const plan::Group& action, columns::Fields keys, std::size_t most_bytes);

  /// False if it refuses the rows.
  bool add(const columns::Batch& batch, Form form = Form::OfPhase);
  /// This may read a mark for every slot, so it is for when the rows have ended.
  [[nodiscard]] std::size_t size() { return keys_.used().size(); }
  /// The keys and the aggregates of some groups, numbered from 0.
  [[nodiscard]] columns::Batch emit(SlotRun run, Form form = Form::OfPhase);
  /// Merges its groups into the table, and is left with none.
  void move_to(GroupTable& table);
  /// Drops the groups. The round had so many others, which it refused.
  void end_round(std::size_t refused_keys);

 private:
  DirectGroups(Aggregates values, const columns::Type& key, std::size_t most_bytes);

  Aggregates values_;
  state::DirectSlots keys_;
};

}  // namespace cleave::aggregates
