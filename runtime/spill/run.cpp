#include "runtime/spill/run.hpp"

#include <algorithm>
#include <memory>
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

void Run::add(const columns::Batch& batch) {
  if (batch.rows == 0) return;
  rows_ += batch.rows;
  const std::size_t piece_bytes = budget_->piece_bytes();
  const std::size_t bytes = columns::weigh(batch) + batch.rows;
  const bool is_small = bytes < piece_bytes / 2;
  if (!waiting_.empty() && !(is_small && have_one_layout(waiting_.back(), batch))) flush();
  if (is_small) {
    // What a batch costs beside its rows.
    const std::size_t overhead = 2 * sizeof(columns::Column) * (batch.columns.size() + 1);
    waiting_.push_back(detached(batch));
    waiting_bytes_ += bytes + overhead;
    if (waiting_bytes_ >= piece_bytes) flush();
    return;
  }
  const std::size_t pieces = std::max<std::size_t>(bytes / piece_bytes, 1);
  columns::in_runs(batch.rows, (batch.rows + pieces - 1) / pieces,
                   [&](std::size_t first, std::size_t rows) { write(columns::slice(batch, first, rows)); });
}

void Run::flush() {
  if (waiting_.empty()) return;
  write(columns::concatenate(std::exchange(waiting_, {})));
  waiting_bytes_ = 0;
}

void Run::write(const columns::Batch& batch) {
  Piece piece(budget_->store(), batch, next_ < pieces_.size() ? &*pieces_.back() : nullptr);
  bytes_ += piece.bytes();
  pieces_.emplace_back(std::move(piece));
}

std::optional<columns::Batch> Run::take() {
  if (empty()) return std::nullopt;
  columns::Batch batch;
  if (next_ == pieces_.size()) {
    batch = columns::concatenate(std::exchange(waiting_, {}));
    waiting_bytes_ = 0;
  } else {
    const Piece piece = *std::exchange(pieces_[next_++], std::nullopt);
    batch = piece.read();
    bytes_ -= piece.bytes();
    if (2 * next_ >= pieces_.size()) pieces_.erase(pieces_.begin(), pieces_.begin() + std::exchange(next_, 0));
  }
  rows_ -= batch.rows;
  return batch;
}

void Run::list(std::vector<Piece>& pieces) {
  flush();
  for (std::size_t index = next_; index < pieces_.size(); ++index) pieces.push_back(*pieces_[index]);
}

}  // namespace cleave::spill
