#pragma once

#include <algorithm>
#include <cstdint>
#include <utility>

#include "runtime/aggregates/aggregates.hpp"

namespace cleave::aggregates {

/// Groups by key, in the order in which their keys were first seen.
class GroupTable : public state::KeyedState<Aggregates> {
 public:
  using KeyedState::KeyedState;

  void add(const columns::Batch& batch, Form form = Form::OfPhase) { values().add(batch, insert(batch), form); }

  /// The keys and the aggregates of these groups.
  [[nodiscard]] columns::Batch emit(SlotRun run) const {
    columns::Batch batch = keys(run);
    values().emit(run, batch.columns);
    return batch;
  }

  /// Saves the groups as a table of that `kind`, and the pieces of each aggregate's long lists as tables from
  /// `first_pieces` on. `fields` are the keys, and then the results.
  void save_with_pieces(state::Saver& out, columns::Fields fields, std::uint8_t kind, std::uint8_t first_pieces) {
    save(out, 0, kind);
    values().save_pieces(out.state_segments(0),
                         [&](std::size_t aggregate, columns::Rows slots, columns::Column pieces) {
                           columns::Batch batch = keys(slots);
                           state::SavedTable table{0, static_cast<std::uint8_t>(first_pieces + aggregate),
                                                   columns::names_of(fields.first(batch.columns.size()))};
                           table.names.push_back(fields[batch.columns.size() + aggregate].name);
                           batch.columns.push_back(std::move(pieces));
                           out.keyed_state(table, std::move(batch));
                         });
  }

  /// In its own table, or in the largest that an aggregate has.
  [[nodiscard]] std::size_t max_keys() const { return std::max(size(), values().max_keys_aside()); }
};

}  // namespace cleave::aggregates
