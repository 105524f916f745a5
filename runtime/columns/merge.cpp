#include "runtime/columns/merge.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <ranges>
#include <utility>

#include "runtime/columns/position.hpp"

namespace cleave::columns {
namespace {

/// A row, with the first 8 bytes of its position after the common prefix as a number. They settle most comparisons.
struct Entry {
  std::int64_t lead;
  std::uint32_t row;
};

/// Merges neighbouring runs until one is left. Run n is `bounds[n]..bounds[n + 1]`.
template <class Before>
std::vector<Entry> merge_entries(std::vector<Entry> entries, std::vector<std::size_t> bounds, Before before) {
  std::vector<Entry> spare(entries.size());
  while (bounds.size() > 2) {
    std::vector<std::size_t> next{0};
    for (std::size_t run = 0; run + 1 < bounds.size(); run += 2) {
      const Entry* left = entries.data() + bounds[run];
      const Entry* const middle = entries.data() + bounds[run + 1];
      const Entry* right = middle;
      next.push_back(bounds[std::min(run + 2, bounds.size() - 1)]);
      const Entry* const end = entries.data() + next.back();
      Entry* out = spare.data() + bounds[run];
      // Hashing interleaves the runs at random, so the choice is arithmetic rather than a branch.
      while (left != middle && right != end) {
        const bool from_right = before(*right, *left);
        *out++ = *(from_right ? right : left);
        right += from_right ? 1 : 0;
        left += from_right ? 0 : 1;
      }
      std::copy(right, end, std::copy(left, middle, out));
    }
    entries.swap(spare);
    bounds = std::move(next);
  }
  return entries;
}

/// How many leading bytes all the texts have in common. Each run ascends, so only its first and last are read.
std::size_t shared_prefix(const Text* texts, const std::vector<std::size_t>& bounds) {
  std::string_view prefix = texts[0].view();
  for (std::size_t run = 0; run + 1 < bounds.size(); ++run) {
    if (bounds[run] == bounds[run + 1]) continue;
    for (const std::size_t row : {bounds[run], bounds[run + 1] - 1}) {
      prefix = {prefix.begin(), std::ranges::mismatch(prefix, texts[row].view()).in1};
    }
  }
  return prefix.size();
}

std::vector<Entry> merge_by_comparing(const Column& positions, std::vector<std::size_t> bounds) {
  std::vector<Entry> entries(bounds.back());
  if (positions.type.scalar != Scalar::Str) {
    for (std::uint32_t row = 0; row < entries.size(); ++row) entries[row] = {positions.as<std::int64_t>()[row], row};
    return merge_entries(std::move(entries), std::move(bounds), [](Entry a, Entry b) { return a.lead < b.lead; });
  }
  const Text* const texts = positions.as<Text>();
  const std::size_t shared = shared_prefix(texts, bounds);
  for (std::uint32_t row = 0; row < entries.size(); ++row) {
    entries[row] = {leading_position(texts[row].view().substr(shared)), row};
  }
  return merge_entries(std::move(entries), std::move(bounds), [texts](Entry a, Entry b) {
    if (a.lead == b.lead) [[unlikely]]
      return texts[a.row].view() < texts[b.row].view();
    return a.lead < b.lead;
  });
}

/// The order of rows whose i64 positions lie close together, as a split's do. Each row goes to its position's place in
/// a table, so it costs the same however many runs there are. Nothing if the positions are too far apart for that to
/// pay.
std::optional<std::vector<std::uint32_t>> merge_by_placing(const std::int64_t* positions,
                                                           const std::vector<std::size_t>& bounds) {
  constexpr std::size_t places = std::size_t{1} << 13;
  constexpr std::size_t spare_passes = 4;
  constexpr std::size_t least_rows_a_pass = 256;
  std::array<std::uint32_t, places> row_at;
  std::vector<std::uint32_t> order(bounds.back());
  std::vector<std::size_t> next(bounds.begin(), bounds.end() - 1);
  for (std::size_t done = 0, passes = 0; done < order.size(); ++passes) {
    if (passes > spare_passes + done / least_rows_a_pass) return std::nullopt;
    std::int64_t lowest = INT64_MAX;
    for (std::size_t run = 0; run < next.size(); ++run) {
      if (next[run] < bounds[run + 1]) lowest = std::min(lowest, positions[next[run]]);
    }
    std::array<std::uint8_t, places> is_taken{};
    std::size_t placed = done;
    for (std::size_t run = 0; run < next.size(); ++run) {
      std::size_t row = next[run];
      for (const std::size_t end = bounds[run + 1]; row < end; ++row) {
        const std::uint64_t place = static_cast<std::uint64_t>(positions[row]) - static_cast<std::uint64_t>(lowest);
        if (place >= places) break;
        row_at[place] = static_cast<std::uint32_t>(row);
        is_taken[place] = 1;
      }
      placed += row - std::exchange(next[run], row);
    }
    for (std::size_t first = 0; first < places; first += sizeof(std::uint64_t)) {
      std::uint64_t taken = 0;
      std::memcpy(&taken, &is_taken[first], sizeof taken);
      for (; taken != 0; taken &= taken - 1) order[done++] = row_at[first + std::countr_zero(taken) / 8];
    }
    if (done != placed) return std::nullopt;  // Some rows share a position.
  }
  return order;
}

std::vector<std::uint32_t> order_of(const Column& positions, std::vector<std::size_t> bounds) {
  if (positions.type.scalar != Scalar::Str) {
    if (auto order = merge_by_placing(positions.as<const std::int64_t>(), bounds)) return std::move(*order);
  }
  std::vector<std::uint32_t> order(bounds.back());
  std::ranges::transform(merge_by_comparing(positions, std::move(bounds)), order.begin(), &Entry::row);
  return order;
}

void interleave(const std::vector<std::vector<Batch>>& runs, std::vector<Batch>& merged) {
  std::vector<Batch> parts;
  std::vector<std::size_t> bounds{0};
  for (const std::vector<Batch>& run : runs) {
    bounds.push_back(bounds.back());
    for (const Batch& batch : run) bounds.back() += batch.rows;
    parts.insert(parts.end(), run.begin(), run.end());
  }
  const Batch whole = concatenate(parts);
  const std::vector<std::uint32_t> order = order_of(*whole.position, std::move(bounds));
  for (std::size_t first = 0; first < order.size(); first += batch_rows) {
    merged.push_back(gather(whole, std::span(order).subspan(first, std::min(batch_rows, order.size() - first))));
  }
}

/// A frontier below which no run has many more than `rows` rows; nothing if no run has more than that in all.
std::optional<std::string> frontier_within(const std::vector<std::span<Batch>>& runs, std::size_t rows) {
  std::optional<std::string> lowest;
  for (const std::span<Batch> run : runs) {
    std::size_t left = rows;
    auto batch = run.begin();
    for (; batch != run.end() && batch->rows <= left; ++batch) left -= batch->rows;
    if (batch == run.end()) continue;
    std::string frontier = position_bytes(*batch->position, left) + '\0';
    if (!lowest || frontier < *lowest) lowest = std::move(frontier);
  }
  return lowest;
}

/// Takes a slab of all the runs at a time, so that the passes over it stay in cache.
void interleave_by_slabs(std::vector<std::vector<Batch>>& runs, std::vector<Batch>& merged) {
  constexpr std::size_t slab_rows = 4 * batch_rows;
  constexpr std::size_t least_share = 128;
  std::vector<std::span<Batch>> rests(runs.begin(), runs.end());
  while (!rests.empty()) {
    const std::optional<std::string> frontier = frontier_within(rests, std::max(slab_rows / rests.size(), least_share));
    std::vector<std::vector<Batch>> slab(rests.size());
    for (std::size_t run = 0; run < rests.size(); ++run) {
      std::span<Batch>& rest = rests[run];
      while (!rest.empty() && move_below(rest.front(), frontier, slab[run])) rest = rest.subspan(1);
    }
    interleave(slab, merged);
    std::erase_if(rests, [](std::span<Batch> rest) { return rest.empty(); });
  }
}

/// Rows that come straight from a file's splits lie in long stretches, which can be passed on without a copy. Moves
/// such stretches, and stops where the runs interleave more finely.
void pass_stretches(std::vector<std::vector<Batch>>& runs, std::vector<Batch>& merged) {
  constexpr std::size_t shortest_stretch = 32;
  using Head = std::pair<std::string, std::size_t>;
  const auto head = [&](std::size_t run) { return Head(position_bytes(*runs[run].front().position, 0), run); };
  std::vector<Head> heads;
  heads.reserve(runs.size());
  for (std::size_t run = 0; run < runs.size(); ++run) heads.push_back(head(run));
  std::ranges::sort(heads);
  while (heads.size() > 1) {
    std::vector<Batch>& run = runs[heads[0].second];
    const std::size_t rows = rows_below(run.front(), heads[1].first);
    if (rows == run.front().rows) {
      merged.push_back(std::move(run.front()));
      run.erase(run.begin());
    } else if (rows >= shortest_stretch) {
      merged.push_back(slice(run.front(), 0, rows));
      run.front() = slice(run.front(), rows, run.front().rows - rows);
    } else {
      break;
    }
    const std::size_t moved = heads[0].second;
    heads.erase(heads.begin());
    if (!run.empty()) heads.insert(std::ranges::lower_bound(heads, head(moved)), head(moved));
  }
}

}  // namespace

std::size_t rows_below(const Batch& batch, std::string_view frontier) {
  const Column& positions = *batch.position;
  const auto is_below = [&](std::size_t row) {
    if (positions.type.scalar == Scalar::Str) return positions.as<Text>()[row].view() < frontier;
    return position_bytes(positions, row) < frontier;
  };
  if (is_below(batch.rows - 1)) return batch.rows;
  return *std::ranges::partition_point(std::views::iota(std::size_t{0}, batch.rows), is_below);
}

bool move_below(Batch& batch, std::optional<std::string_view> frontier, std::vector<Batch>& run) {
  const std::size_t rows = frontier ? rows_below(batch, *frontier) : batch.rows;
  if (rows == batch.rows) {
    run.push_back(std::move(batch));
    return true;
  }
  if (rows != 0) {
    run.push_back(slice(batch, 0, rows));
    batch = slice(batch, rows, batch.rows - rows);
  }
  return false;
}

std::string frontier_after(const Batch& batch) {
  std::string bytes = position_bytes(*batch.position, batch.rows - 1);
  const std::size_t carry = bytes.find_last_not_of('\xff');
  if (carry == std::string::npos) return bytes + '\xff';
  bytes.resize(carry + 1);
  bytes.back() = static_cast<char>(static_cast<unsigned char>(bytes.back()) + 1);
  return bytes;
}

void merge_runs(std::vector<std::vector<Batch>> runs, std::vector<Batch>& merged) {
  const auto drop_empty = [&] { std::erase_if(runs, [](const std::vector<Batch>& run) { return run.empty(); }); };
  drop_empty();
  pass_stretches(runs, merged);
  drop_empty();
  if (runs.size() > 1) {
    interleave_by_slabs(runs, merged);
  } else if (!runs.empty()) {
    std::ranges::move(runs[0], std::back_inserter(merged));
  }
}

}  // namespace cleave::columns
