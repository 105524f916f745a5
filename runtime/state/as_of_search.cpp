#include "runtime/state/as_of_search.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "runtime/columns/selection.hpp"

namespace cleave::state {
namespace {

constexpr std::size_t searched_together = 64;

}  // namespace

void AsOfSearch::note_added(const columns::Column& times, std::size_t rows) {
  for (std::size_t row = 0; row < rows; ++row) {
    if (times.is_null(row)) continue;
    const std::int64_t time = times.as<const std::int64_t>()[row];
    lowest_ = std::min(lowest_, time);
    highest_ = std::max(highest_, time);
  }
  note_change();
}

columns::RowList AsOfSearch::find(Timelines& store, columns::Rows slots, const std::int64_t* times) {
  cursors_.resize(store.slot_end());
  columns::RowList found(slots.size(), absent);
  if (is_scattered(store, {times, slots.size()})) {
    scattered_rows_ += slots.size();
    if (directories_.empty() && scattered_rows_ > store.size() / 8) make_directories(store);
    columns::in_runs(slots.size(), searched_together, [&](std::size_t first, std::size_t count) {
      search_together(store, slots.subspan(first, count), times + first, found.data() + first);
    });
    return found;
  }
  // Cursors are read without a branch, and the few that must move have their next moments fetched meanwhile.
  constexpr std::size_t stretch = 256;
  columns::in_runs(slots.size(), stretch, [&](std::size_t first, std::size_t count) {
    std::array<std::uint32_t, stretch> missed;
    std::size_t misses = 0;
    for (std::size_t row = first; row < first + count; ++row) {
      if (slots[row] == absent) continue;
      const Cursor& cursor = cursor_of(store, slots[row]);
      found[row] = cursor.row;
      missed[misses] = static_cast<std::uint32_t>(row);
      misses +=
          static_cast<std::size_t>(times[row] < cursor.first) | static_cast<std::size_t>(times[row] > cursor.last);
    }
    for (const std::uint32_t row : std::span(missed).first(misses)) {
      const Cursor& cursor = cursors_[slots[row]];
      __builtin_prefetch(cursor.moments.data() + cursor.passed + 1);
    }
    for (const std::uint32_t row : std::span(missed).first(misses)) {
      Cursor& cursor = cursors_[slots[row]];
      move(cursor, times[row]);
      found[row] = cursor.row;
    }
  });
  return found;
}

bool AsOfSearch::is_scattered(const Timelines& store, std::span<const std::int64_t> times) const {
  constexpr std::size_t samples = 16;
  if (times.size() < searched_together || store.size() == 0) return false;
  // The mean step from one row to the next, in the moments that a key has in so much time.
  double steps = 0;
  for (std::size_t sample = 0; sample < samples; ++sample) {
    const std::size_t row = sample * (times.size() - 1) / samples;
    const auto within = [this](std::int64_t time) { return static_cast<double>(std::clamp(time, lowest_, highest_)); };
    steps += std::abs(within(times[row + 1]) - within(times[row]));
  }
  constexpr double most_walked = 4;
  const double moments_a_key = static_cast<double>(store.size()) / static_cast<double>(store.slot_end());
  return steps * moments_a_key > most_walked * samples * (static_cast<double>(highest_) - static_cast<double>(lowest_));
}

void AsOfSearch::renew(Cursor& cursor, Timeline& line) const {
  cursor.moments = line.merged();
  cursor.version = version_;
  place(cursor, std::min<std::size_t>(cursor.passed, cursor.moments.size()));
}

void AsOfSearch::place(Cursor& cursor, std::size_t passed) {
  using Limits = std::numeric_limits<std::int64_t>;
  const std::span<const Moment> moments = cursor.moments;
  cursor.passed = static_cast<std::uint32_t>(passed);
  cursor.row = passed == 0 ? absent : moments[passed - 1].row;
  cursor.first = passed == 0 ? Limits::min() : moments[passed - 1].time;
  if (passed == moments.size()) {
    cursor.last = Limits::max();
  } else if (moments[passed].time != Limits::min()) {
    cursor.last = moments[passed].time - 1;
  } else {
    cursor.first = Limits::max();
    cursor.last = Limits::min();
  }
}

/// Gallops, so that it costs the logarithm of the distance.
void AsOfSearch::move(Cursor& cursor, std::int64_t time) {
  const std::span<const Moment> moments = cursor.moments;
  // The answer is from `low` to `high`.
  std::size_t low = cursor.passed;
  std::size_t high = cursor.passed;
  for (std::size_t step = 1; high < moments.size() && moments[high].time <= time; step *= 2) {
    low = high + 1;
    high = std::min(high + step, moments.size());
  }
  for (std::size_t step = 1; low > 0 && moments[low - 1].time > time; step *= 2) {
    high = low - 1;
    low -= std::min(step, low);
  }
  const std::span<const Moment> between = moments.subspan(low, high - low);
  place(cursor, low + (std::ranges::upper_bound(between, time, {}, &Moment::time) - between.begin()));
}

void AsOfSearch::make_directories(Timelines& store) {
  bucket_starts_.clear();
  for (std::size_t slot = 0; slot < store.slot_end(); ++slot) {
    const std::span<const Moment> moments = store[slot].merged();
    const std::size_t buckets = (moments.size() + 1) / 2;
    const auto first = static_cast<double>(moments.front().time);
    const double ticks = static_cast<double>(moments.back().time) - first + 1;
    const Directory directory{moments.data(), first, static_cast<double>(buckets) / ticks,
                              static_cast<double>(buckets - 1), bucket_starts_.size()};
    directories_.push_back(directory);
    bucket_starts_.resize(directory.offset + buckets + 1);
    for (std::uint32_t index = 0; index < moments.size(); ++index) {
      bucket_starts_[directory.bucket_of(moments[index].time) + 1] = index;
    }
    for (std::size_t bucket = directory.offset + 1; bucket < bucket_starts_.size(); ++bucket) {
      bucket_starts_[bucket] = std::max(bucket_starts_[bucket], bucket_starts_[bucket - 1]);
    }
  }
}

void AsOfSearch::search_together(Timelines& store, columns::Rows slots, const std::int64_t* times,
                                 std::uint32_t* found) {
  static constexpr Moment none{0, absent, 0};
  std::array<const Moment*, searched_together> bases;
  std::array<std::size_t, searched_together> counts;
  std::array<const std::uint32_t*, searched_together> buckets{};
  for (std::size_t row = 0; !directories_.empty() && row < slots.size(); ++row) {
    if (slots[row] == absent) continue;
    buckets[row] = &bucket_starts_[directories_[slots[row]].bucket_of(times[row])];
    __builtin_prefetch(buckets[row]);
  }
  std::size_t most = 1;
  for (std::size_t row = 0; row < slots.size(); ++row) {
    std::span<const Moment> moments(&none, 1);
    if (buckets[row] != nullptr) {
      moments = {directories_[slots[row]].moments + buckets[row][0], buckets[row][1] - buckets[row][0] + 1};
    } else if (slots[row] != absent) {
      moments = store[slots[row]].merged();
    }
    bases[row] = moments.data();
    counts[row] = moments.size();
    most = std::max(most, moments.size());
    __builtin_prefetch(bases[row] + counts[row] / 2);
  }
  for (; most > 1; most -= most / 2) {
    for (std::size_t row = 0; row < slots.size(); ++row) {
      const std::size_t half = counts[row] / 2;
      bases[row] += half * static_cast<std::size_t>(bases[row][half].time <= times[row]);
      counts[row] -= half;
      __builtin_prefetch(bases[row] + counts[row] / 2);
    }
  }
  for (std::size_t row = 0; row < slots.size(); ++row) {
    found[row] = bases[row]->time <= times[row] ? bases[row]->row : absent;
  }
}

}  // namespace cleave::state
