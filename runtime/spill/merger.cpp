#include "runtime/spill/merger.hpp"

#include <algorithm>
#include <functional>
#include <iterator>
#include <string>
#include <utility>

#include "runtime/columns/merge.hpp"
#include "runtime/columns/position.hpp"

namespace cleave::spill {

Merger::Merger(Budget& budget, std::vector<Run> runs) {
  const std::size_t most = 2 * budget.fan_out();
  std::erase_if(runs, std::mem_fn(&Run::empty));
  while (runs.size() > most) {
    std::ranges::sort(runs, std::greater(), &Run::bytes);
    const auto shortest = runs.end() - static_cast<std::ptrdiff_t>(std::min(most, runs.size() - most + 1));
    Merger some(budget, {std::make_move_iterator(shortest), std::make_move_iterator(runs.end())});
    runs.erase(shortest, runs.end());
    Run& merged = runs.emplace_back(budget);
    while (!some.empty()) merged.add(some.take());
    merged.flush();
  }
  for (Run& run : runs) sources_.push_back({std::move(run)});
}

columns::Batch Merger::take() {
  if (ready_.empty()) merge_heads();
  columns::Batch batch = std::move(ready_.front());
  ready_.pop_front();
  return batch;
}

/// Merges the rows up to the lowest of the heads' last ones. That uses up at least one head.
void Merger::merge_heads() {
  std::optional<std::string> frontier;
  for (auto& [run, head] : sources_) {
    if (head.rows == 0) head = *run.take();
    if (run.empty()) continue;
    std::string after = columns::position_bytes(head, head.rows - 1) + '\0';
    if (!frontier || after < *frontier) frontier = std::move(after);
  }
  std::vector<std::vector<columns::Batch>> below(sources_.size());
  for (std::size_t index = 0; index < sources_.size(); ++index) {
    if (columns::move_below(sources_[index].head, frontier, below[index])) sources_[index].head = {};
  }
  std::erase_if(sources_, [](const Source& source) { return source.head.rows == 0 && source.run.empty(); });
  std::vector<columns::Batch> merged;
  columns::merge_runs(std::move(below), merged);
  std::ranges::move(merged, std::back_inserter(ready_));
}

void Merger::list(std::vector<Piece>& pieces, std::vector<columns::Batch>& batches) {
  batches.insert(batches.end(), ready_.begin(), ready_.end());
  for (auto& [run, head] : sources_) {
    run.list(pieces);
    if (head.rows != 0) batches.push_back(head);
  }
}

}  // namespace cleave::spill
