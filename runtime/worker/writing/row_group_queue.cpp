#include "runtime/worker/writing/row_group_queue.hpp"

#include <utility>

#include "planner/plan/plan.hpp"

namespace cleave::worker {

static_assert(plan::RunningCount::block_bits == io::row_group_bits, "a block of weighed rows is a row group");

void RowGroupQueue::add(std::int64_t group, columns::Batch rows) {
  reach(group);
  if (!keeps_rows_) rows.position.reset();
  open_.add(std::move(rows));
}

void RowGroupQueue::reach(std::int64_t group) {
  if (group <= reached_) return;
  if (!open_.batches().empty()) whole_.push_back({reached_, open_.take()});
  reached_ = group;
}

std::vector<columns::Batch> RowGroupQueue::rows() const {
  std::vector<columns::Batch> all;
  for (const Whole& whole : whole_) all.insert(all.end(), whole.rows.begin(), whole.rows.end());
  all.insert(all.end(), open_.batches().begin(), open_.batches().end());
  return all;
}

std::optional<RowGroupQueue::Whole> RowGroupQueue::encode() {
  Whole& first = whole_.front();
  if (!encoding_) encoding_ = encoder_.start(keeps_rows_ ? first.rows : std::move(first.rows));
  std::optional<io::EncodedGroup> encoded = encoding_->step();
  if (!encoded) return std::nullopt;
  encoding_.reset();
  Whole done{first.group, std::move(first.rows), std::move(*encoded)};
  whole_.pop_front();
  return done;
}

void RowGroupQueue::clear() {
  encoding_.reset();
  whole_.clear();
  open_ = {};
}

}  // namespace cleave::worker
