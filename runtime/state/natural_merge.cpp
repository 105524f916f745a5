#include "runtime/state/natural_merge.hpp"

#include <algorithm>
#include <numeric>
#include <ranges>
#include <vector>

namespace cleave::state {
namespace {

/// Stretches must have so many rows on average.
constexpr std::size_t least_stretch = 64;

struct IntegerKey {
  const std::int64_t* cells;
  bool descends;
};

struct AscendingRun {
  std::uint32_t first;
  std::uint32_t end;
};

std::optional<columns::RowList> merge_stretches(std::uint32_t rows, auto is_before) {
  constexpr std::size_t spare_runs = 16;
  std::vector<AscendingRun> runs;
  for (std::uint32_t first = 0, end = 0; first < rows; first = end) {
    for (++end; end < rows && !is_before(end, end - 1);) ++end;
    runs.push_back({first, end});
    if (runs.size() > spare_runs + end / least_stretch) return std::nullopt;
  }
  const auto starts_later = [&](AscendingRun left, AscendingRun right) { return is_before(right.first, left.first); };
  std::ranges::make_heap(runs, starts_later);
  columns::RowList order(rows);
  for (std::size_t done = 0, stretches = 0; !runs.empty(); ++stretches) {
    if (stretches > spare_runs + done / least_stretch) return std::nullopt;
    std::ranges::pop_heap(runs, starts_later);
    AscendingRun& run = runs.back();
    const auto is_due = [&](std::uint32_t row) { return runs.size() == 1 || !is_before(runs.front().first, row); };
    const auto rest = std::views::iota(run.first, run.end);
    const auto count = static_cast<std::uint32_t>(std::ranges::partition_point(rest, is_due) - rest.begin());
    std::iota(order.data() + done, order.data() + done + count, run.first);
    done += count;
    run.first += count;
    if (run.first == run.end) {
      runs.pop_back();
    } else {
      std::ranges::push_heap(runs, starts_later);
    }
  }
  return order;
}

}  // namespace

std::optional<columns::RowList> natural_merge(const columns::Batch& rows, std::span<const std::uint8_t> descending,
                                              const columns::Column* ties) {
  std::vector<IntegerKey> keys;
  for (std::size_t index = 0; index < descending.size() + (ties != nullptr ? 1 : 0); ++index) {
    const bool is_key = index < descending.size();
    const columns::Column& column = is_key ? rows.columns[index] : *ties;
    if (!is_plain_integer(column.type)) return std::nullopt;
    keys.push_back({column.as<const std::int64_t>(), is_key && descending[index] != 0});
  }
  return merge_stretches(rows.rows, [&keys](std::uint32_t left, std::uint32_t right) {
    for (const IntegerKey& key : keys) {
      if (key.cells[left] != key.cells[right]) return (key.cells[left] < key.cells[right]) != key.descends;
    }
    return false;
  });
}

}  // namespace cleave::state
