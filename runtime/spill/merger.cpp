#include "runtime/spill/merger.hpp"

#include <algorithm>
#include <functional>
#include <iterator>
#include <string>
#include <utility>

#include "runtime/columns/merge.hpp"
#include "runtime/columns/position.hpp"

namespace cleave::spill {

Merger::Merger(Budget& budget, std::vector<Run> runs) : budget_(&budget) {
  for (Run& run : runs) add(std::move(run));
}

void Merger::add(Run run) {
  if (run.empty()) return;
  sources_.push_back({std::move(run)});
  if (sources_.size() > 2 * budget_->fan_out()) merge_shortest();
}

/// Only runs of about one length are merged, so that a row is not written once for each run that comes after it.
void Merger::merge_shortest() {
  const auto length = [](const Source& source) { return source.run.rows() + source.head.rows; };
  std::ranges::sort(sources_, std::greater(), length);
  auto first = sources_.end() - 2;
  for (std::size_t rows = length(first[0]) + length(first[1]);
       first != sources_.begin() && length(first[-1]) <= rows;) {
    rows += length(*--first);
  }
  Merger some(*budget_);
  some.sources_.assign(std::make_move_iterator(first), std::make_move_iterator(sources_.end()));
  sources_.erase(first, sources_.end());
  Run merged(*budget_);
  while (!some.empty()) merged.add(some.take());
  merged.flush();
  sources_.push_back({std::move(merged)});
}

bool Merger::has_below(std::string_view limit) {
  if (ready_.empty()) merge_heads(std::string(limit));
  return !ready_.empty();
}

columns::Batch Merger::take() {
  if (ready_.empty()) merge_heads(std::nullopt);
  columns::Batch batch = std::move(ready_.front());
  ready_.pop_front();
  return batch;
}

/// Merges the rows below the frontier, but none past the lowest of the heads' last ones.
void Merger::merge_heads(std::optional<std::string> frontier) {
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
