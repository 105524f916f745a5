#include "runtime/state/repeat_filter.hpp"

#include <algorithm>
#include <span>
#include <utility>

namespace cleave::state {

template <class Key>
void RepeatFilter::drop_keys(columns::Batch& keys) {
  columns::Column kept = columns::Column::make(keys.columns[0].type, keys.rows);
  Key* const out = kept.as<Key>();
  std::uint64_t* const words = words_.data();
  const std::uint64_t low = low_;
  const std::uint64_t end = end_;
  std::size_t count = 0;
  for (const Key key : std::span(keys.columns[0].as<const Key>(), keys.rows)) {
    const std::uint64_t offset = std::min(static_cast<std::uint64_t>(key) - low, end);
    out[count] = key;
    count += ~words[offset / 64] >> offset % 64 & 1;
  }
  // The search above stores no bit, so none of its steps waits for another.
  for (const Key key : std::span(out, count)) {
    const std::uint64_t offset = static_cast<std::uint64_t>(key) - low;
    if (offset < end) words[offset / 64] |= std::uint64_t{1} << offset % 64;
  }
  keys = {count, {std::move(kept)}};
}

void RepeatFilter::drop_from(columns::Batch& keys) {
  if (end_ == 0 || keys.rows == 0) return;
  columns::cell_width(keys.columns[0].type) == 4 ? drop_keys<std::int32_t>(keys) : drop_keys<std::int64_t>(keys);
}

void RepeatFilter::note(std::size_t rows, const columns::Batch& fresh) {
  rows_ += rows;
  keys_ += fresh.rows;
  const auto cover = [&](const auto* cells) {
    std::int64_t least = least_;
    std::int64_t greatest = greatest_;
    for (const std::int64_t key : std::span(cells, fresh.rows)) {
      least = std::min(least, key);
      greatest = std::max(greatest, key);
    }
    least_ = least;
    greatest_ = greatest;
  };
  if (fresh.rows != 0) {
    const columns::Column& keys = fresh.columns[0];
    columns::cell_width(keys.type) == 4 ? cover(keys.as<const std::int32_t>()) : cover(keys.as<const std::int64_t>());
  }
  if (keys_ >= next_review_ && rows_ >= 2 * keys_) review();
}

/// New bits know no key, so they are made only once the keys have doubled.
void RepeatFilter::review() {
  constexpr std::uint64_t most_bits_per_key = 16;
  next_review_ = 2 * keys_;
  const auto least = static_cast<std::uint64_t>(least_);
  const auto greatest = static_cast<std::uint64_t>(greatest_);
  if (least - low_ < end_ && greatest - low_ < end_) return;
  words_ = {};
  end_ = 0;
  if (greatest - least >= most_bits_per_key * keys_) return;
  low_ = least;
  end_ = greatest - least + 1;
  words_.grow_to(end_ / 64 + 1);
}

}  // namespace cleave::state
