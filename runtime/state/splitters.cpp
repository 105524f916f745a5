#include "runtime/state/splitters.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <utility>

namespace cleave::state {
namespace {

constexpr std::size_t level_bytes = sizeof(std::uint64_t);
static_assert(Splitters::max_bytes % level_bytes == 0, "a splitter that was cut short fills its last word");

std::uint64_t ordered_word(const char* bytes) { return columns::big_endian(columns::load<std::uint64_t>(bytes)); }

}  // namespace

Splitters::Splitters(std::span<const std::string> splitters) : count_(static_cast<std::uint32_t>(splitters.size())) {
  std::size_t longest = 0;
  for (const std::string& splitter : splitters) longest = std::max(longest, splitter.size());
  for (std::size_t depth = 0; depth < longest; depth += level_bytes) {
    Level level{std::vector<std::uint64_t>(count_), std::vector<std::uint32_t>(count_)};
    for (std::uint32_t index = count_; index-- > 0;) {
      std::array<char, level_bytes> bytes{};
      if (depth < splitters[index].size()) splitters[index].copy(bytes.data(), bytes.size(), depth);
      level.words[index] = ordered_word(bytes.data());
      const std::uint32_t end = levels_.empty() ? count_ : levels_.back().ends[index];
      const bool agrees = index + 1 < end && level.words[index] == level.words[index + 1];
      level.ends[index] = agrees ? level.ends[index + 1] : index + 1;
    }
    levels_.push_back(std::move(level));
  }
  if (!levels_.empty()) make_guide();
}

void Splitters::make_guide() {
  constexpr int spare_bits = 4;
  constexpr int most_bits = 17;
  const std::vector<std::uint64_t>& words = levels_[0].words;
  const int bits = std::min(static_cast<int>(std::bit_width(count_)) + spare_bits, most_bits);
  cell_bits_ = std::max(static_cast<int>(std::bit_width(words.back() - words.front())) - bits, 0);
  for (std::uint32_t index = 0; index < count_; ++index) guide_.resize(cell_of(words[index]) + 1, index);
  guide_.push_back(count_);
}

std::size_t Splitters::cell_of(std::uint64_t word) const {
  const std::vector<std::uint64_t>& words = levels_[0].words;
  return (std::clamp(word, words.front(), words.back()) - words.front()) >> cell_bits_;
}

/// Moves each `first` past the splitters whose words are lower. All the binary searches take each step together, so
/// that their loads overlap.
void Splitters::pass_lower(const Level& level, std::span<Search> searches) {
  const std::uint64_t* const words = level.words.data();
  std::uint32_t widest = 0;
  for (Search& search : searches) {
    if (words[search.first] != words[search.end - 1]) {
      widest = std::max(widest, search.end - search.first);
    } else if (words[search.first] < search.word) {
      search.first = search.end;
    }
  }
  for (std::uint32_t step = std::bit_floor(widest); step != 0; step /= 2) {
    for (Search& search : searches) {
      const std::uint32_t last = std::min(search.first + step, search.end) - 1;
      search.first += (last + 1 - search.first) * static_cast<std::uint32_t>(words[last] < search.word);
    }
  }
}

std::optional<std::uint32_t> Splitters::shared_rank(std::uint64_t lowest, std::uint64_t highest) const {
  if (levels_.empty()) return 0;
  const std::vector<std::uint64_t>& words = levels_[0].words;
  const auto next = std::ranges::lower_bound(words, lowest);
  if (next != words.end() && *next <= highest) return std::nullopt;
  return next - words.begin();
}

/// What follows a key's end may be read with it. That decides nothing, unless the key equals a splitter.
columns::RowList Splitters::rank(const columns::EncodedRows& keys, std::size_t rows) const {
  constexpr std::size_t searched_together = 512;
  columns::RowList ranks(rows);
  if (levels_.empty()) return ranks;
  std::array<Search, searched_together> searches;
  columns::in_runs(rows, searches.size(), [&](std::size_t start, std::size_t count) {
    std::size_t open = 0;
    for (auto row = static_cast<std::uint32_t>(start); row < start + count; ++row) {
      const std::uint32_t* const cell = &guide_[cell_of(ordered_word(keys[row].data()))];
      ranks[row] = cell[0];
      searches[open] = {0, row, cell[0], cell[1]};
      open += cell[0] != cell[1] ? 1 : 0;
    }
    for (std::size_t index = 0; index < levels_.size() && open != 0; ++index) {
      const Level& level = levels_[index];
      const std::span going_on(searches.data(), std::exchange(open, 0));
      for (Search& search : going_on) search.word = ordered_word(keys[search.row].data() + index * level_bytes);
      pass_lower(level, going_on);
      for (const Search search : going_on) {
        ranks[search.row] = search.first;
        if (search.first == search.end || level.words[search.first] != search.word) continue;
        if (keys[search.row].size() <= (index + 1) * level_bytes) continue;
        searches[open++] = {0, search.row, search.first, level.ends[search.first]};
      }
    }
  });
  return ranks;
}

}  // namespace cleave::state
