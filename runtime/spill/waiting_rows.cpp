#include "runtime/spill/waiting_rows.hpp"

#include <algorithm>
#include <memory>
#include <optional>
#include <utility>

#include "runtime/columns/compaction.hpp"
#include "runtime/columns/selection.hpp"

namespace cleave::spill {
namespace {

bool have_one_layout(const columns::Batch& first, const columns::Batch& second) {
  const auto positions = [](const columns::Batch& batch) {
    return batch.position ? std::optional(batch.position->type.scalar) : std::nullopt;
  };
  return first.uncombined == second.uncombined && positions(first) == positions(second) &&
         std::ranges::equal(first.columns, second.columns, {}, &columns::Column::type, &columns::Column::type);
}

/// The same rows, in memory that is all their own.
columns::Batch detached(const columns::Batch& batch) {
  columns::Batch copy = columns::gather(batch, columns::row_run(0, batch.rows));
  const auto arena = std::make_shared<columns::Arena>();
  const auto detach = [&](columns::Column& column) {
    if (!column.type.is_array() && column.type.scalar != columns::Scalar::Str) return;
    columns::copy_payload(column.type, column.cells.get(), copy.rows, *arena);
    column.payload = arena;
  };
  std::ranges::for_each(copy.columns, detach);
  if (copy.position) detach(*copy.position);
  return copy;
}

}  // namespace

bool WaitingRows::suits(const columns::Batch& batch) const {
  return batches_.empty() || have_one_layout(batches_.back(), batch);
}

void WaitingRows::add(const columns::Batch& batch, std::size_t bytes) {
  // What a batch costs beside its rows.
  const std::size_t overhead = 2 * sizeof(columns::Column) * (batch.columns.size() + 1);
  batches_.push_back(detached(batch));
  bytes_ += bytes + overhead;
}

std::vector<columns::Batch> WaitingRows::take() {
  bytes_ = 0;
  return std::exchange(batches_, {});
}

}  // namespace cleave::spill
