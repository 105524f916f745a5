#include "runtime/io/drafts/draft.hpp"

#include <gtest/gtest.h>

#include <tuple>

namespace cleave::io {
namespace {

std::tuple<int, int, int> unit_at(const Units& units, std::uint64_t offset) {
  const Units::Unit unit = units.at(offset);
  return {unit.number, unit.begin, unit.end};
}

TEST(Units, OfOneSizeTileTheDraft) {
  EXPECT_EQ(unit_at({}, 7), std::tuple(7, 7, 8));
  EXPECT_EQ(unit_at({.bytes = 10}, 29), std::tuple(2, 20, 30));
  EXPECT_EQ(unit_at({.bytes = 10}, 30), std::tuple(3, 30, 40));
}

TEST(Units, DoubleAfterSoMany) {
  const Units units{.bytes = 10, .doubles_every = 2};
  EXPECT_EQ(unit_at(units, 19), std::tuple(1, 10, 20));
  EXPECT_EQ(unit_at(units, 20), std::tuple(2, 20, 40));
  EXPECT_EQ(unit_at(units, 59), std::tuple(3, 40, 60));
  EXPECT_EQ(unit_at(units, 100), std::tuple(5, 100, 140));
}

}  // namespace
}  // namespace cleave::io
