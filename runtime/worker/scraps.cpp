#include "runtime/worker/scraps.hpp"

#include <algorithm>
#include <utility>

#include "runtime/worker/batch_wire.hpp"

namespace cleave::worker {
namespace {

/// With its own texts and arrays. Sharing them would let one lasting row keep those of every round alive.
data::Batch self_contained(const data::Batch& batch) {
  const auto bytes = std::make_shared<std::string>();
  put_batch(*bytes, batch);
  std::vector<data::Type> types(batch.columns.size());
  std::ranges::transform(batch.columns, types.begin(), &data::Column::type);
  std::string_view unread = *bytes;
  return take_batch(unread, bytes, types, batch.rows);
}

}  // namespace

bool Scraps::is_one(const data::Batch& batch) {
  return !batch.position && batch.rows < data::batch_rows / 8 && data::weigh(batch) < data::batch_bytes / 16;
}

std::vector<data::Batch> Scraps::add(data::Batch scrap) {
  rows_ += scrap.rows;
  bytes_ += data::weigh(scrap);
  held_.push_back(std::move(scrap));
  return rows_ < data::batch_rows / 2 && bytes_ < data::batch_bytes / 4 ? std::vector<data::Batch>() : release();
}

std::vector<data::Batch> Scraps::release() {
  constexpr std::size_t not_worth_joining = 4;
  rows_ = bytes_ = 0;
  std::vector<data::Batch> batches = std::exchange(held_, {});
  if (batches.size() <= not_worth_joining) return batches;
  return {self_contained(data::concatenate(batches))};
}

}  // namespace cleave::worker
