#include "runtime/worker/restored_row_merger.hpp"

#include <algorithm>
#include <utility>

#include "planner/ir/error.hpp"
#include "runtime/columns/merge.hpp"
#include "runtime/columns/position.hpp"

namespace cleave::worker {

void RestoredRowMerger::add(columns::Batch batch) {
  ensure(batch.position.has_value(), "the saved rows of an ordered stream have no positions");
  rows_.push_back(std::move(batch));
}

/// The batches of several shards come mixed, so each joins the first run that it can follow.
void RestoredRowMerger::sort() {
  const auto start = [](const columns::Batch& batch) { return columns::position_bytes(*batch.position, 0); };
  std::ranges::sort(rows_, {}, start);
  std::vector<std::vector<columns::Batch>> runs;
  std::vector<std::string> ends;
  for (columns::Batch& batch : std::exchange(rows_, {})) {
    const std::string first = start(batch);
    std::size_t run = 0;
    while (run < runs.size() && ends[run] > first) ++run;
    runs.resize(std::max(runs.size(), run + 1));
    ends.resize(runs.size());
    ends[run] = frontier_after(batch);
    runs[run].push_back(std::move(batch));
  }
  std::vector<columns::Batch> merged;
  merge_runs(std::move(runs), merged);
  rows_.assign(std::make_move_iterator(merged.begin()), std::make_move_iterator(merged.end()));
}

std::vector<columns::Batch> RestoredRowMerger::release(std::vector<columns::Batch> next,
                                                       std::optional<std::string_view> frontier) {
  if (rows_.empty()) return next;
  if (!std::exchange(sorted_, true)) sort();
  std::vector<columns::Batch> due;
  while (!rows_.empty() && move_below(rows_.front(), frontier, due)) rows_.pop_front();
  std::vector<columns::Batch> merged;
  columns::merge_runs({std::move(next), std::move(due)}, merged);
  return merged;
}

}  // namespace cleave::worker
