#include "runtime/worker/exchange/batch_coalescer.hpp"

#include <algorithm>
#include <utility>

#include "runtime/columns/compaction.hpp"

namespace cleave::worker {

bool BatchCoalescer::is_small(const columns::Batch& batch) {
  return batch.rows < columns::batch_rows / 8 && columns::weigh(batch) < columns::small_batch_bytes;
}

std::vector<columns::Batch> BatchCoalescer::add(columns::Batch small) {
  rows_ += small.rows;
  bytes_ += columns::weigh(small);
  held_.push_back(std::move(small));
  return rows_ < columns::batch_rows / 2 && bytes_ < columns::batch_bytes / 4 ? std::vector<columns::Batch>()
                                                                              : release();
}

std::vector<columns::Batch> BatchCoalescer::release() {
  constexpr std::size_t not_worth_joining = 4;
  rows_ = bytes_ = 0;
  std::vector<columns::Batch> batches = std::exchange(held_, {});
  if (batches.size() > not_worth_joining) batches = {columns::concatenate(batches)};
  // Otherwise one lasting row could keep the texts and arrays of every round alive.
  for (columns::Batch& batch : batches) batch = columns::compact(std::move(batch));
  return batches;
}

}  // namespace cleave::worker
