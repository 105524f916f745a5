#include "runtime/columns/routing.hpp"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <algorithm>
#include <array>
#include <bit>
#include <numeric>
#include <type_traits>
#include <utility>
#include <vector>

#include "planner/ir/error.hpp"
#include "runtime/columns/encoding.hpp"
#include "runtime/columns/text_reach.hpp"
#include "runtime/columns/wide_vectors.hpp"

namespace cleave::columns {
namespace {

std::uint64_t stir(std::uint64_t word) {
  const std::uint64_t product = word * 0x9E3779B97F4A7C15;
  return product ^ product >> 32;
}

[[gnu::noinline]] std::uint64_t route_long_text(std::string_view text) { return XXH3_64bits(text.data(), text.size()); }

/// Most texts are hashed as four words, so that their lengths cost no branch.
std::uint64_t route_text(const Text& text) {
  if (text.size > Reach::max_covered) return route_long_text(text.view());
  const Reach reach(text);
  const auto [first, second, third, last] = reach.cover();
  const std::array words{reach.word_at(first), reach.word_at(second), reach.word_at(third), reach.word_at(last)};
  return XXH3_64bits_withSeed(words.data(), sizeof words, text.size);
}

template <class Cell>
std::uint64_t route_number(Cell cell) {
  const std::uint64_t word = std::bit_cast<Bits<Cell>>(canonical(cell));
  return XXH3_64bits(&word, sizeof word);
}

/// What `route_number` gives for each word. XXH3 mixes eight bytes in these few steps, which vectorise.
void route_words(const std::uint64_t* words, std::span<std::uint64_t> hashes) {
  const std::uint64_t secret = load<std::uint64_t>(XXH3_kSecret + 8) ^ load<std::uint64_t>(XXH3_kSecret + 16);
  with_wide_vectors([=] {
    for (std::size_t row = 0; row < hashes.size(); ++row) {
      hashes[row] = XXH3_rrmxmx(std::rotl(words[row], 32) ^ secret, sizeof(std::uint64_t));
    }
  });
}

/// Numbers the points of a grid so that each run of numbers is compact: it halves the longest side, again and again,
/// and numbers the lower half first. This uses up its arguments.
std::uint64_t rank_in_blocks(std::span<std::int64_t> point, std::span<std::int64_t> extents) {
  for (std::uint64_t rank = 0;;) {
    const auto longest = static_cast<std::size_t>(std::ranges::max_element(extents) - extents.begin());
    const std::int64_t half = extents[longest] / 2;
    if (half == 0) return rank;
    std::uint64_t lower = point[longest] < half ? 0 : half;
    point[longest] -= static_cast<std::int64_t>(lower);
    extents[longest] = lower == 0 ? half : extents[longest] - half;
    for (std::size_t axis = 0; axis < extents.size(); ++axis) lower *= axis == longest ? 1 : extents[axis];
    rank += lower;
  }
}

/// Numbers them by their diagonal, and then along it.
std::uint64_t rank_in_bands(std::span<const std::int64_t> point, std::span<const std::int64_t> extents) {
  std::uint64_t rank = 0;
  for (const std::int64_t coordinate : point) rank += coordinate;
  rank %= extents[0];
  for (std::size_t axis = 1; axis < point.size(); ++axis) rank = rank * extents[axis] + point[axis];
  return rank;
}

/// A half of 0 leaves the hash as it is.
std::uint64_t with_upper_half(std::uint64_t hash, std::uint64_t half) {
  return (hash & (half == 0 ? UINT64_MAX : UINT32_MAX)) | half << 32;
}

/// A step by which so many places are all visited, and any run of steps is spread over them: their golden section.
std::uint64_t scattering_step(std::uint64_t places) {
  std::uint64_t step = places * 618 / 1000;
  while (std::gcd(step, places) != 1) ++step;
  return step;
}

/// A column of so many rows, which goes through the values again and again and stays on each for `repeats` rows.
Column cycle_through(const ir::KeyValues& values, Scalar scalar, std::size_t rows, std::size_t repeats) {
  Column column = Column::make({scalar}, rows);
  const auto arena = std::make_shared<Arena>();
  column.payload = arena;
  for (std::size_t row = 0; row < rows; ++row) {
    const std::size_t index = row / repeats % values.size();
    if (scalar == Scalar::Str) column.as<Text>()[row] = arena->copy(values.texts.at(index));
    with_number_type(scalar,
                     [&]<class Cell>(Cell) { column.as<Cell>()[row] = static_cast<Cell>(values.integers.at(index)); });
  }
  return column;
}

}  // namespace

// Flattened, so that XXH3 of a fixed length comes down to a few instructions.
[[gnu::flatten]] void route_hashes(std::span<const Column> keys, std::span<std::uint64_t> hashes) {
  if (keys.empty()) std::ranges::fill(hashes, 0);
  for (const Column& column : keys) {
    const std::uint8_t* const nulls = column.nulls();
    const auto fold = [&](auto hash_of) {
      const auto hash_at = [&](std::size_t row) { return nulls != nullptr && nulls[row] != 0 ? 1 : hash_of(row); };
      if (&column == keys.data()) {
        for (std::size_t row = 0; row < hashes.size(); ++row) hashes[row] = hash_at(row);
      } else {
        for (std::size_t row = 0; row < hashes.size(); ++row) hashes[row] = stir(hashes[row]) ^ hash_at(row);
      }
    };
    if (column.type.scalar == Scalar::Str) {
      fold([texts = column.as<const Text>()](std::size_t row) { return route_text(texts[row]); });
    }
    with_number_type(column.type.scalar, [&]<class Cell>(Cell) {
      const Cell* const cells = column.as<const Cell>();
      const bool leads_with_words = std::is_same_v<Cell, std::int64_t> && &column == keys.data() && nulls == nullptr;
      if (leads_with_words && !column.type.is_array()) return route_words(column.as<const std::uint64_t>(), hashes);
      if (!column.type.is_array()) return fold([&](std::size_t row) { return route_number(cells[row]); });
      const std::size_t count = column.type.elements();
      fold([&](std::size_t row) {
        std::uint64_t hash = 0;
        for (const Cell cell : std::span(elements_of<Cell>(column, row), count)) hash = stir(hash) ^ route_number(cell);
        return hash;
      });
    });
  }
}

Router::Router(ir::Grid grid) : grid_(std::move(grid)) {
  constexpr double most_known_points = 1 << 18;
  // This product wraps round for a grid too large to fill, and still gives each key one hash.
  std::uint64_t points = 1;
  double size = 1;
  for (const std::int64_t extent : grid_.extents) {
    points *= extent;
    size *= static_cast<double>(extent);
  }
  spacing_ = UINT64_MAX / std::max<std::uint64_t>(points, 1);
  if (!grid_.extents.empty() && size <= most_known_points) known_.resize(points);
}

void Router::hash(std::span<const Column> keys, std::span<std::uint64_t> hashes) {
  route_hashes(keys, hashes);
  if (grid_.empty()) return;
  if (!grid_.listed.empty()) return deal_listed(keys, hashes);
  ensure(keys.size() == grid_.extents.size(), "a grid does not fit its key");
  std::vector<std::int64_t> point(keys.size());
  for (std::size_t row = 0; row < hashes.size(); ++row) {
    std::size_t index = 0;
    for (std::size_t axis = 0; axis < keys.size(); ++axis) {
      point[axis] = ir::wrapped(integer_at(keys[axis], row), grid_.extents[axis]);
      index = index * grid_.extents[axis] + point[axis];
    }
    if (!known_.empty() && known_[index] == 0) known_[index] = upper_half(point);
    const std::uint64_t upper = known_.empty() ? upper_half(point) : known_[index];
    hashes[row] = upper << 32 | (hashes[row] & UINT32_MAX);
  }
}

void Router::deal_listed(std::span<const Column> keys, std::span<std::uint64_t> hashes) {
  if (listed_.empty()) list(keys);
  if (known_.empty() || keys[0].nulls() != nullptr) {
    for (std::uint64_t& hash : hashes) hash = with_upper_half(hash, entry_of(hash).upper_half);
    return;
  }
  const auto look_up = [hashes, known = std::span(known_), least = least_listed_](const auto* cells) {
    for (std::size_t row = 0; row < hashes.size(); ++row) {
      const std::uint64_t place = static_cast<std::uint64_t>(cells[row]) - least;
      hashes[row] = with_upper_half(hashes[row], known[std::min(place, known.size() - 1)]);
    }
  };
  keys[0].type.scalar == Scalar::I32 ? look_up(keys[0].as<const std::int32_t>())
                                     : look_up(keys[0].as<const std::int64_t>());
}

void Router::list(std::span<const Column> keys) {
  constexpr std::size_t most_points = std::size_t{1} << 16;
  ensure(keys.size() == grid_.listed.size(), "a grid does not fit its key");
  std::size_t points = 1;
  for (const ir::KeyValues& values : grid_.listed) {
    points *= values.size();
    ensure(points != 0 && points <= most_points, "a grid lists a few keys");
  }
  std::vector<Column> all;
  for (std::size_t axis = 0, repeats = points; axis < keys.size(); ++axis) {
    repeats /= grid_.listed[axis].size();
    all.push_back(cycle_through(grid_.listed[axis], keys[axis].type.scalar, points, repeats));
  }
  std::vector<std::uint64_t> hashes(points);
  route_hashes(all, hashes);
  listed_.resize(std::bit_ceil(std::max<std::size_t>(8 * points, 256)));
  const std::uint64_t step = scattering_step(points);
  for (std::uint64_t point = 0; point < points; ++point) {
    const std::uint64_t place = point * step % points;
    entry_of(hashes[point]) = {hashes[point], static_cast<std::uint32_t>(((2 * place + 1) << 31) / points)};
  }
  if (keys.size() != 1 || (keys[0].type.scalar != Scalar::I32 && keys[0].type.scalar != Scalar::I64)) return;
  const auto [least, greatest] = std::ranges::minmax(grid_.listed[0].integers);
  least_listed_ = static_cast<std::uint64_t>(least);
  const std::uint64_t last = static_cast<std::uint64_t>(greatest) - least_listed_;
  if (last >= most_points) return;
  known_.resize(last + 2);
  for (std::size_t point = 0; point < points; ++point) {
    // A listed value that an i32 cannot hold has wrapped round.
    const std::uint64_t place = static_cast<std::uint64_t>(integer_at(all[0], point)) - least_listed_;
    if (place > last) return known_.clear();
    known_[place] = entry_of(hashes[point]).upper_half;
  }
}

Router::Listed& Router::entry_of(std::uint64_t hash) {
  const std::size_t mask = listed_.size() - 1;
  std::size_t at = hash & mask;
  // Without a branch, since which keys have lost their first place cannot be predicted.
  at = (at + (std::size_t{listed_[at].hash != hash} & std::size_t{listed_[at].upper_half != 0})) & mask;
  while (listed_[at].hash != hash && listed_[at].upper_half != 0) at = (at + 1) & mask;
  return listed_[at];
}

std::uint32_t Router::upper_half(std::span<std::int64_t> point) {
  extents_ = grid_.extents;
  const std::uint64_t rank = grid_.diagonal ? rank_in_bands(point, extents_) : rank_in_blocks(point, extents_);
  return static_cast<std::uint32_t>((rank * spacing_ + spacing_ / 2) >> 32);
}

}  // namespace cleave::columns
