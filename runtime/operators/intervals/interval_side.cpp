#include "runtime/operators/intervals/interval_side.hpp"

#include <algorithm>
#include <limits>
#include <utility>
#include <vector>

#include "runtime/columns/times.hpp"

namespace cleave::operators {
namespace {

/// Puts the keys after the time too. A match finds the two zeros equal, but a left key must leave as it came.
template <class Item>
std::vector<Item> with_keys_repeated(std::vector<Item> items, std::size_t keys) {
  const auto count = static_cast<std::ptrdiff_t>(keys);
  const std::vector<Item> leading(items.begin(), items.begin() + count);
  items.insert(items.begin() + count + 1, leading.begin(), leading.end());
  return items;
}

std::vector<ir::Field> stored_fields(std::vector<ir::Field> fields, std::size_t keys, std::size_t port) {
  if (fields[keys].type.scalar == ir::Scalar::I32) fields[keys].type.scalar = ir::Scalar::I64;
  return port == 0 ? with_keys_repeated(std::move(fields), keys) : fields;
}

/// It keeps its nulls.
columns::Column in_64_bits(const columns::Column& times, std::size_t rows) {
  columns::Column wide = columns::with_wide_cells(times, rows);
  wide.type.optional = times.type.optional;
  wide.null_flags = times.null_flags;
  return wide;
}

}  // namespace

IntervalSide::IntervalSide(const plan::IntervalMatch& match, const Context& context, std::size_t port)
    : port_(port),
      keys_(match.keys),
      lowest_(port == 0 ? match.lowest : -match.highest),
      highest_(port == 0 ? match.highest : -match.lowest),
      stored_(stored_fields(context.inputs[port], keys_, port), {keys_, keys_, keys_ + 1}) {}

void IntervalSide::add(columns::Batch batch) {
  batch.columns[keys_] = in_64_bits(batch.columns[keys_], batch.rows);
  if (port_ == 0) batch.columns = with_keys_repeated(std::move(batch.columns), keys_);
  stored_.add(batch);
}

void IntervalSide::search_for(const columns::Batch& other) {
  slots_ = stored_.find(other);
  times_ = in_64_bits(other.columns[keys_], other.rows);
}

void IntervalSide::forget_for(std::int64_t time) {
  if (stored_.has_doubled()) stored_.drop_below(clamped(Wide{time} + lowest_));
}

std::int64_t IntervalSide::clamped(Wide time) {
  using Limits = std::numeric_limits<std::int64_t>;
  return static_cast<std::int64_t>(std::clamp<Wide>(time, Limits::min(), Limits::max()));
}

/// Most intervals hold few of a key's rows, so the search starts near.
std::size_t IntervalSide::count_up_to(Run run, std::int64_t time) {
  std::size_t end = 1;
  while (end < run.size() && run[end - 1].time <= time) end *= 2;
  const Run near = run.first(std::min(end, run.size()));
  return std::ranges::upper_bound(near.subspan(end / 2), time, {}, &state::Moment::time) - near.begin();
}

SidePace pace_for(const plan::IntervalMatch& match) { return SidePace(std::max(-match.lowest, match.highest)); }

bool is_matched_time(const plan::Port& port, const plan::IntervalMatch& match, std::size_t column) {
  return port.columns[column] == port.columns[match.keys];
}

}  // namespace cleave::operators
