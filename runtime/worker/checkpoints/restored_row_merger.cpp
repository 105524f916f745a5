#include "runtime/worker/checkpoints/restored_row_merger.hpp"

#include <algorithm>
#include <utility>

#include "planner/ir/error.hpp"
#include "runtime/columns/merge.hpp"
#include "runtime/columns/position.hpp"

namespace cleave::worker {

void RestoredRowMerger::add(columns::Batch batch) {
  ensure(batch.position.has_value(), "the saved rows of an ordered stream have no positions");
  bytes_ += columns::weigh(batch);
  rows_.push_back(std::move(batch));
  sorted_ = false;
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
  if (empty()) return next;
  std::vector<columns::Batch> merged;
  release(std::move(next), frontier, [&](columns::Batch batch) { merged.push_back(std::move(batch)); });
  return merged;
}

void RestoredRowMerger::release(std::vector<columns::Batch> next, std::optional<std::string_view> frontier,
                                const std::function<void(columns::Batch)>& take) {
  if (!runs_.empty()) {
    spill(*budget_);
    merger_.emplace(*budget_, std::exchange(runs_, {}));
  }
  if (!std::exchange(sorted_, true)) sort();
  for (bool has_more = true; has_more;) {
    std::vector<columns::Batch> due;
    while (!rows_.empty() && move_below(rows_.front(), frontier, due)) rows_.pop_front();
    for (const columns::Batch& batch : due) bytes_ -= std::min(bytes_, columns::weigh(batch));
    has_more = rows_.empty() && merger_ && !merger_->empty();
    std::optional<std::string> bound;
    if (has_more) bound = columns::position_bytes(rows_.emplace_back(merger_->take()), 0);
    std::vector<columns::Batch> earlier;
    while (!next.empty() && move_below(next.front(), bound, earlier)) next.erase(next.begin());
    std::vector<columns::Batch> merged;
    columns::merge_runs({std::move(earlier), std::move(due)}, merged);
    for (columns::Batch& batch : merged) take(std::move(batch));
  }
}

void RestoredRowMerger::spill(spill::Budget& budget) {
  if (merger_ || rows_.empty()) return;
  if (!std::exchange(sorted_, true)) sort();
  budget_ = &budget;
  spill::Run& run = runs_.emplace_back(budget);
  for (; !rows_.empty(); rows_.pop_front()) run.add(rows_.front());
  run.flush();
  bytes_ = 0;
}

void RestoredRowMerger::list(std::vector<spill::Piece>& pieces, std::vector<columns::Batch>& batches) {
  batches.insert(batches.end(), rows_.begin(), rows_.end());
  for (spill::Run& run : runs_) run.list(pieces);
  if (merger_) merger_->list(pieces, batches);
}

}  // namespace cleave::worker
