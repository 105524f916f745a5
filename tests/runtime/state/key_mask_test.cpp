#include "runtime/state/key_mask.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <cstdint>
#include <limits>
#include <numeric>
#include <random>
#include <vector>

#include "runtime/columns/selection.hpp"

namespace cleave::state {
namespace {

using Integers = std::vector<std::int64_t>;
using Limits = std::numeric_limits<std::int64_t>;

template <class Cell>
columns::Column mask_column(ir::Scalar scalar, const std::vector<Cell>& cells) {
  columns::Column column = columns::Column::make({scalar}, cells.size());
  std::ranges::copy(cells, column.as<Cell>());
  return column;
}

template <class Cell>
KeyMask mask_of(ir::Scalar scalar, const std::vector<Cell>& keys) {
  Integers codes(keys.size());
  key_codes(mask_column(scalar, keys), codes);
  KeyMask mask(scalar);
  columns::in_runs(codes.size(), 100, [&](std::size_t first, std::size_t count) {
    EXPECT_TRUE(mask.add(std::span(codes).subspan(first, count)));
  });
  mask.seal();
  return mask;
}

template <class Cell>
std::vector<Cell> passing(const KeyMask& mask, ir::Scalar scalar, const std::vector<Cell>& cells) {
  std::vector<std::uint8_t> passes(cells.size());
  mask.test(mask_column(scalar, cells), cells.size(), passes.data());
  std::vector<Cell> passed;
  for (std::size_t row = 0; row < cells.size(); ++row) {
    if (passes[row] != 0) passed.push_back(cells[row]);
  }
  return passed;
}

TEST(KeyMask, IsExactForIntegersThatLieCloseTogether) {
  for (const std::int64_t first : {std::int64_t{-3000}, Limits::min(), Limits::max() - 6000}) {
    Integers all(6000);
    std::iota(all.begin(), all.end(), first);
    all.push_back(first + 6000);
    Integers keys;
    std::ranges::copy_if(all, std::back_inserter(keys), [](std::int64_t key) { return key % 7 == 0; });
    // The bitmap grows at both ends.
    Integers shuffled = keys;
    std::reverse(shuffled.begin(), shuffled.begin() + 400);
    const KeyMask mask = mask_of(ir::Scalar::I64, shuffled);
    all.insert(all.end(), {1'000'000'007, -1'000'000'007});
    EXPECT_EQ(passing(mask, ir::Scalar::I64, all), keys);
    EXPECT_EQ(mask.bounds(), std::pair(keys.front(), keys.back()));
  }
  const std::vector<std::int32_t> keys{-5, 70};
  EXPECT_EQ(passing<std::int32_t>(mask_of(ir::Scalar::I32, keys), ir::Scalar::I32, {-6, -5, 0, 5, 70}), keys);
}

TEST(KeyMask, HoldsNothingWithoutKeys) {
  EXPECT_EQ(passing<std::int64_t>(mask_of(ir::Scalar::I64, Integers()), ir::Scalar::I64, {0, 1, -1}), Integers());
}

TEST(KeyMask, KeepsTheKeysOfABitmapThatBecomesTooSparse) {
  std::mt19937_64 random(1);
  Integers keys(500);
  std::iota(keys.begin(), keys.end(), -250);
  keys.insert(keys.end(), {Limits::min(), Limits::max()});
  Integers others(20000);
  for (std::int64_t& other : others) other = static_cast<std::int64_t>(random());
  for (int count = 0; count < 5000; ++count) keys.push_back(static_cast<std::int64_t>(random()));
  const KeyMask mask = mask_of(ir::Scalar::I64, keys);
  EXPECT_EQ(passing(mask, ir::Scalar::I64, keys), keys);
  EXPECT_LT(passing(mask, ir::Scalar::I64, others).size(), others.size() / 50);
}

TEST(KeyMask, TakesFloatsAsKeysDo) {
  const double nan = std::numeric_limits<double>::quiet_NaN();
  const KeyMask mask = mask_of<double>(ir::Scalar::F64, {-0.0, nan, 2.5});
  EXPECT_EQ(passing<double>(mask, ir::Scalar::F64, {0.0, -nan, 2.5}).size(), 3U);
  EXPECT_EQ(passing<double>(mask, ir::Scalar::F64, {1.0, -2.5}).size(), 0U);
  EXPECT_EQ(mask.bounds(), std::nullopt);
}

TEST(KeyMask, RefusesMoreKeysThanItsFilterHolds) {
  KeyMask mask(ir::Scalar::Str);
  const Integers codes(KeyMask::max_bloom_keys / 4);
  for (int part = 0; part < 4; ++part) EXPECT_TRUE(mask.add(codes));
  EXPECT_FALSE(mask.add(std::span(codes).first(1)));
}

}  // namespace
}  // namespace cleave::state
