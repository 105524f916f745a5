#include "runtime/columns/routing.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <cstdint>
#include <vector>

namespace cleave::columns {
namespace {

/// How a grid routes the tiles of a rectangle whose keys start at `first`.
struct Spread {
  Spread(const ir::Grid& grid, std::int64_t height, std::int64_t width, std::size_t shards, std::int64_t first = 0)
      : tiles(shards) {
    std::vector<std::uint64_t> hashes(height * width);
    const std::vector keys{Column::make({Scalar::I64}, hashes.size()), Column::make({Scalar::I32}, hashes.size())};
    for (std::int64_t tile = 0; tile < height * width; ++tile) {
      keys[0].as<std::int64_t>()[tile] = first + tile / width;
      keys[1].as<std::int32_t>()[tile] = static_cast<std::int32_t>(first + tile % width);
    }
    Router(grid).hash(keys, hashes);
    const auto shard = [&](std::int64_t tile) { return shard_of_hash(hashes[tile], shards); };
    for (std::int64_t tile = 0; tile < height * width; ++tile) {
      ++tiles[shard(tile)];
      if (tile % width != 0 && shard(tile) != shard(tile - 1)) ++borders;
      if (tile >= width && shard(tile) != shard(tile - width)) ++borders;
    }
  }

  [[nodiscard]] int imbalance() const { return std::ranges::max(tiles) - std::ranges::min(tiles); }

  std::vector<int> tiles;  ///< By shard.
  int borders = 0;         ///< Pairs of neighbours on different shards.
};

TEST(Routing, AnIntegerHashesAlikeWhetherOrNotItsColumnIsOptional) {
  constexpr std::size_t rows = 101;
  const Column plain = Column::make({Scalar::I64}, rows);
  for (std::size_t row = 0; row < rows; ++row) plain.as<std::uint64_t>()[row] = row * 0x9E3779B97F4A7C15 >> row % 64;
  const Column optional = widen(plain, {Scalar::I64, {}, true}, rows);
  std::vector<std::uint64_t> hashes(rows);
  std::vector<std::uint64_t> expected(rows);
  route_hashes({&plain, 1}, hashes);
  route_hashes({&optional, 1}, expected);
  EXPECT_EQ(hashes, expected);
}

TEST(ListedRouting, DealsListedIntegersAlikeHoweverFarApartAndLeavesOthers) {
  for (const std::int64_t far : {std::int64_t{5}, std::int64_t{1} << 40}) {
    const std::vector<std::int64_t> values{-3, far, -4, 0, far + 1, INT64_MIN, INT64_MAX};
    const Column key = Column::make({Scalar::I64}, values.size());
    std::ranges::copy(values, key.as<std::int64_t>());
    std::vector<std::uint64_t> expected(values.size());
    route_hashes({&key, 1}, expected);
    expected[0] = std::uint64_t{1} << 62 | (expected[0] & UINT32_MAX);
    expected[1] = std::uint64_t{3} << 62 | (expected[1] & UINT32_MAX);
    std::vector<std::uint64_t> hashes(values.size());
    Router({.listed = {{{-3, far}}}}).hash({&key, 1}, hashes);
    EXPECT_EQ(hashes, expected) << far;
  }
}

TEST(GridRouting, NoShardHasTwoTilesMoreThanAnother) {
  for (const std::int64_t height : {1, 3, 4, 7}) {
    for (const std::int64_t width : {1, 4, 5, 33}) {
      for (const std::size_t shards : {2, 3, 7, 16}) {
        EXPECT_LE(Spread({{height, width}}, height, width, shards, -9).imbalance(), 1)
            << height << " by " << width << " on " << shards;
      }
    }
  }
}

TEST(GridRouting, ShardsGetBlocks) {
  EXPECT_EQ(Spread({{16, 16}}, 16, 16, 4).borders, 2 * 16);
  EXPECT_EQ(Spread({{16, 16}}, 16, 16, 16).borders, 6 * 16);
  EXPECT_EQ(Spread({{2, 60}}, 2, 60, 4).borders, 3 * 2);
}

TEST(GridRouting, DiagonalBandsSuitAGridOfAnotherShape) {
  const ir::Grid guess{{16, 16}, true};
  EXPECT_EQ(Spread(guess, 2, 128, 4).imbalance(), 0);
  EXPECT_EQ(Spread(guess, 128, 2, 4).imbalance(), 0);
  EXPECT_EQ(Spread(guess, 16, 16, 4).borders, 2 * 15 * 16 / 4);
}

}  // namespace
}  // namespace cleave::columns
