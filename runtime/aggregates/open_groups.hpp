#pragma once

#include <cstdint>
#include <vector>

#include "runtime/aggregates/aggregates.hpp"

namespace cleave::aggregates {

/// The aggregates of keys that come and go, by slot. No accumulator can forget one group, so each new key gets a new
/// one. Whenever their memory has doubled, the groups that still have a key move to other accumulators.
class OpenGroups {
 public:
  static constexpr bool one_row_a_key = true;

  /// The action's phase is Whole or Final. `results` name its aggregates. Both must outlive it.
  OpenGroups(const plan::Group& action, columns::Fields results);

  void grow_to(std::size_t slots) { groups_.resize(slots, state::absent); }
  void clear();
  /// Takes rows for the keys in these slots.
  void add(const columns::Batch& batch, columns::Rows slots, Form form = Form::OfPhase);
  /// Appends the results of these slots, which have had a row.
  void emit(columns::Rows slots, std::vector<columns::Column>& out) const;
  void erase(columns::Rows slots);

  [[nodiscard]] std::vector<ir::Field> fields() const { return current_.fields(); }
  void save(columns::Rows slots, const state::ValueSink& sink) const;
  void restore(columns::Rows slots, Columns partials) { current_.restore(open(slots), partials); }

 private:
  /// The group of each of these slots, which gets a new one if it has none.
  columns::RowList open(columns::Rows slots);
  void compact();
  [[nodiscard]] std::size_t bytes() const { return current_.bytes() + slots_.size() * sizeof(std::uint32_t); }

  Aggregates current_;
  Aggregates spare_;
  std::size_t batch_groups_;  ///< How many groups' accumulators make a batch.
  columns::RowList groups_;   ///< By slot; `absent` where there is no key.
  columns::RowList slots_;    ///< By group; `absent` once its key has gone.
  std::size_t compacted_bytes_ = 0;
};

}  // namespace cleave::aggregates
