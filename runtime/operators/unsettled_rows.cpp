#include "runtime/operators/unsettled_rows.hpp"

#include <algorithm>
#include <limits>
#include <utility>

#include "planner/ir/error.hpp"
#include "runtime/columns/compaction.hpp"
#include "runtime/columns/fields.hpp"
#include "runtime/columns/position.hpp"
#include "runtime/columns/selection.hpp"
#include "runtime/columns/times.hpp"
#include "runtime/state/radix_sort.hpp"

namespace cleave::operators {
namespace {

using TimeLimits = std::numeric_limits<std::int64_t>;

std::int64_t settling_time(const columns::Column& times, std::size_t row) {
  return times.is_null(row) ? TimeLimits::min() : columns::time_at(times, row);
}

bool is_settled_by(std::int64_t time, std::int64_t bound) { return time < bound || bound == TimeLimits::max(); }

columns::Batch in_order_of_time(const columns::Batch& batch, std::size_t time) {
  std::vector<std::int64_t> times(batch.rows);
  for (std::size_t row = 0; row < batch.rows; ++row) times[row] = settling_time(batch.columns[time], row);
  if (std::ranges::is_sorted(times)) return batch;
  columns::RowList order = columns::row_run(0, batch.rows);
  std::ranges::sort(order, {}, [&](std::uint32_t row) { return std::pair(times[row], row); });
  return columns::gather(batch, order);
}

columns::Batch in_order_of_position(const columns::Batch& batch) {
  return columns::gather(batch, state::radix_sort(state::encode_sort_keys(batch, {}, &*batch.position), batch.rows));
}

}  // namespace

UnsettledRows::UnsettledRows(const plan::Stage& stage, std::size_t time)
    : time_(time),
      in_order_(stage.inputs[0].holding == ir::Holding::InOrder || stage.positioned),
      batch_rows_(columns::rows_per_batch(stage.fields)),
      watched_(stage.inputs[0].watermarks) {
  if (std::ranges::count(watched_, time) == 0) watched_.push_back(time);
  least_.resize(watched_.size());
}

void UnsettledRows::add(columns::Batch batch) {
  if (batch.rows != 0) file({columns::compact(std::move(batch))}, added_++);
}

void UnsettledRows::file(Piece piece, std::int64_t turn) {
  const columns::Batch& batch = piece.batch;
  piece.least.clear();
  for (std::size_t index = 0; index < watched_.size(); ++index) {
    piece.least.push_back(columns::least_time(batch.columns[watched_[index]], batch.rows));
    least_[index].insert(piece.least.back());
    if (!in_order_ && watched_[index] == time_) turn = piece.least.back();
  }
  const std::uint8_t* const nulls = batch.columns[time_].nulls();
  if (!in_order_ && nulls != nullptr && std::count(nulls, nulls + batch.rows, 1) != 0) turn = TimeLimits::min();
  rows_ += batch.rows;
  pieces_.emplace(turn, std::move(piece));
}

bool UnsettledRows::has_settled(std::int64_t bound) const {
  return !empty() &&
         is_settled_by(in_order_ ? settling_time(front().columns[time_], 0) : pieces_.begin()->first, bound);
}

std::size_t UnsettledRows::settled_prefix(std::int64_t bound) const {
  const columns::Batch& batch = front();
  std::size_t count = 0;
  while (count < batch.rows && is_settled_by(settling_time(batch.columns[time_], count), bound)) ++count;
  return count;
}

columns::Batch UnsettledRows::take_settled(std::int64_t bound) {
  std::vector<columns::Batch> taken;
  for (std::size_t rows = 0; 2 * rows < batch_rows_ && has_settled(bound); rows += taken.back().rows) {
    std::size_t count = settled_prefix(bound);
    // Sorted once, so that each later watermark touches only the rows that it settles.
    if (Piece& piece = pieces_.begin()->second; !in_order_ && count < piece.batch.rows && !piece.is_by_time) {
      piece = {in_order_of_time(piece.batch, time_), true, std::move(piece.least)};
      count = settled_prefix(bound);
    }
    taken.push_back(take_front(count));
  }
  ensure(!taken.empty(), "rows are taken only when some are settled");
  return taken.size() == 1 ? std::move(taken.front()) : columns::concatenate(taken);
}

columns::Batch UnsettledRows::take_front(std::size_t rows) {
  auto first = pieces_.extract(pieces_.begin());
  Piece& piece = first.mapped();
  for (std::size_t index = 0; index < watched_.size(); ++index) {
    least_[index].erase(least_[index].find(piece.least[index]));
  }
  rows_ -= piece.batch.rows;
  if (rows == piece.batch.rows) return std::move(piece.batch);
  columns::Batch taken = columns::slice(piece.batch, 0, rows);
  piece.batch = columns::slice(piece.batch, rows, piece.batch.rows - rows);
  file(std::move(piece), first.key());
  return taken;
}

std::int64_t UnsettledRows::least(std::size_t column) const {
  const std::multiset<std::int64_t>& values = least_.at(std::ranges::find(watched_, column) - watched_.begin());
  return values.empty() ? TimeLimits::max() : *values.begin();
}

std::optional<std::string> UnsettledRows::first_position() const {
  if (!in_order_ || empty() || !front().position) return std::nullopt;
  return columns::position_bytes(front(), 0);
}

void UnsettledRows::save(state::Saver& out) const {
  for (const auto& [turn, piece] : pieces_) {
    out.pending_input(0, piece.is_by_time && piece.batch.position ? in_order_of_position(piece.batch) : piece.batch);
  }
}

}  // namespace cleave::operators
