#include "runtime/operators/pinned/pinned_index.hpp"

#include <cstdint>
#include <utility>

#include "runtime/operators/matching.hpp"
#include "runtime/state/direct_slots.hpp"

namespace cleave::operators {
namespace {

/// One integer is found sooner than its batch is recognised from the round before.
state::KeyOptions index_keys(const Context& context, columns::Fields keys) {
  state::KeyOptions options = match_keys(context);
  options.rewinds = options.rewinds && !state::DirectSlots::suits(keys);
  return options;
}

}  // namespace

PinnedIndex::PinnedIndex(const Context& context, std::size_t keys, columns::Fields values)
    : keys_(context.keys(1, keys), index_keys(context, context.keys(1, keys))), rows_(values) {}

void PinnedIndex::add(const columns::Batch& keys, std::vector<columns::Column> values) {
  rows_.add(keys_.insert(keys), {keys.rows, std::move(values)});
}

void PinnedIndex::finish() {
  if (!is_finished()) rows_.pack(keys_.slot_end());
}

void PinnedIndex::match(const columns::Batch& batch) {
  if (runs_.size() < batch.rows) runs_.resize(batch.rows);
  next_run_ = 0;
  run_end_ = rows_.find_runs(keys_.find(batch), runs_.data());
}

PinnedIndex::Part PinnedIndex::take(std::size_t most) {
  if (rest_.count != 0) runs_[next_run_] = std::exchange(rest_, {});
  state::MatchRun* const first = runs_.data() + next_run_;
  state::MatchRun* const stop = runs_.data() + run_end_;
  state::MatchRun* end = first;
  std::size_t rows = 0;
  while (end != stop && rows < most) rows += end++->count;
  next_run_ += end - first;
  if (rows <= most) return {{first, end}, rows};
  state::MatchRun& last = runs_[--next_run_];
  const auto excess = static_cast<std::uint32_t>(rows - most);
  last.count -= excess;
  rest_ = {last.row, last.first + last.count, excess};
  return {{first, end}, most};
}

}  // namespace cleave::operators
