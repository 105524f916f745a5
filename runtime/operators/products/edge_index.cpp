#include "runtime/operators/products/edge_index.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "runtime/aggregates/run_sums.hpp"
#include "runtime/columns/compaction.hpp"
#include "runtime/columns/position.hpp"
#include "runtime/columns/value_text.hpp"
#include "runtime/operators/items_at.hpp"

namespace cleave::operators {

EdgeIndex::EdgeIndex(const plan::IndexEdges& action, std::vector<ir::Field> fields)
    : action_(&action),
      fields_(std::move(fields)),
      keys_(columns::Fields(fields_).first(action.keys)),
      group_keys_(items_at(fields_, action.group_keys)),
      kept_(columns::types_of(kept_fields())) {}

std::vector<ir::Field> EdgeIndex::kept_fields() const { return items_at(fields_, action_->kept); }

void EdgeIndex::add(const columns::Batch& batch) {
  if (key_of_.size() + batch.rows >= state::absent) {
    throw RunError("error: one shard must keep over 4 billion rows; use more --shards");
  }
  const columns::Rows keys = keys_->insert(batch);
  std::ranges::copy(keys, key_of_.extend(batch.rows));
  if (must_match() && keys_->size() != key_count_) note_firsts(batch, keys);
  key_count_ = keys_->size();
  std::ranges::copy(group_keys_->insert({batch.rows, items_at(batch.columns, action_->group_keys)}),
                    group_of_.extend(batch.rows));
  if (kept_width() != 0) unplaced_.push_back(columns::compact({batch.rows, items_at(batch.columns, action_->kept)}));
}

void EdgeIndex::note_firsts(const columns::Batch& batch, columns::Rows keys) {
  std::size_t next = key_count_;
  const columns::RowList rows = columns::rows_where(batch.rows, [&](std::size_t row) {
    const bool is_new = keys[row] == next;
    next += is_new ? 1 : 0;
    return is_new;
  });
  firsts_.push_back(columns::compact(columns::gather(batch, rows)));
}

void EdgeIndex::seal() {
  const std::size_t edges = key_of_.size();
  if (edges != 0) groups_ = group_keys_->keys(state::SlotRun{0, group_keys_->size()});
  group_keys_.reset();

  // A counting sort. A group's cursor is the next one's start, which it has reached once its edges have their places.
  starts_.grow_to(groups_.rows + 1);
  std::uint32_t* const cursors = starts_.data() + 1;
  const std::span places(group_of_.data(), edges);
  for (const std::uint32_t group : places) ++cursors[group];
  std::exclusive_scan(cursors, cursors + groups_.rows, cursors, std::uint32_t{0});
  for (std::uint32_t& place : places) place = cursors[place]++;

  sources_.grow_to(edges + aggregates::RunSums::lookahead);
  std::uint32_t* const sources = sources_.data();
  const std::uint32_t* const keys = key_of_.data();
  for (std::size_t edge = 0; edge < edges; ++edge) {
    __builtin_prefetch(sources + places[std::min(edge + columns::prefetch_distance, edges - 1)], 1);
    sources[places[edge]] = keys[edge];
  }
  key_of_ = {};
  kept_.grow_to(edges);
  std::size_t first = 0;
  for (columns::Batch& batch : std::exchange(unplaced_, {})) {
    kept_.overwrite(places.subspan(first, batch.rows), std::exchange(batch.columns, {}));
    first += batch.rows;
  }
  group_of_ = {};
}

RowFault EdgeIndex::no_match(std::uint32_t key, ir::SourceSpan span) const {
  auto firsts = firsts_.begin();
  std::size_t row = key;
  while (row >= firsts->rows) row -= firsts++->rows;
  return {ir::Fault::NoMatch, span, columns::describe_row(columns::Fields(fields_).first(action_->keys), *firsts, row),
          columns::position_bytes(*firsts, row), columns::describe_row(fields_, *firsts, row)};
}

}  // namespace cleave::operators
