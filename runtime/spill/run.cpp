#include "runtime/spill/run.hpp"

#include <algorithm>
#include <utility>

#include "runtime/columns/selection.hpp"

namespace cleave::spill {

void Run::add(const columns::Batch& batch) {
  if (batch.rows == 0) return;
  rows_ += batch.rows;
  const std::size_t piece_bytes = budget_->piece_bytes();
  const std::size_t bytes = columns::weigh(batch) + batch.rows;
  const bool is_small = bytes < piece_bytes / 2;
  if (!is_small || !waiting_.suits(batch)) flush();
  if (is_small) {
    waiting_.add(batch, bytes);
    if (waiting_.bytes() >= piece_bytes) flush();
    return;
  }
  const std::size_t pieces = std::max<std::size_t>(bytes / piece_bytes, 1);
  columns::in_runs(batch.rows, (batch.rows + pieces - 1) / pieces,
                   [&](std::size_t first, std::size_t rows) { write(columns::slice(batch, first, rows)); });
}

void Run::flush() {
  if (!waiting_.empty()) write(columns::concatenate(waiting_.take()));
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
    batch = columns::concatenate(waiting_.take());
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
