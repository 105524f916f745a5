#include "runtime/worker/watermark_flows.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <limits>
#include <random>
#include <vector>

#include "planner/calendar/zone_database.hpp"

namespace cleave::worker {
namespace {

using Limits = std::numeric_limits<std::int64_t>;
using KeyAndValue = std::array<std::int64_t, 2>;

columns::Batch batch_of_pairs(const std::vector<KeyAndValue>& rows) {
  columns::Batch batch{rows.size()};
  for (std::size_t column = 0; column < 2; ++column) {
    const columns::Column& made = batch.columns.emplace_back(columns::Column::make({ir::Scalar::I64}, rows.size()));
    for (std::size_t row = 0; row < rows.size(); ++row) made.as<std::int64_t>()[row] = rows[row].at(column);
  }
  return batch;
}

TEST(WatermarkSteps, RoundDownAndAreClampedOnlyAtTheEnd) {
  const ir::WatermarkSteps first_open{ir::add_step(-15), ir::floor_step(10), ir::add_step(10)};
  EXPECT_EQ(after_steps(14, first_open), 0);
  EXPECT_EQ(after_steps(15, first_open), 10);
  EXPECT_EQ(after_steps(-6, first_open), -20);
  EXPECT_EQ(after_steps(Limits::min() + 1, first_open), Limits::min());
  EXPECT_EQ(after_steps(Limits::max() - 1, {ir::add_step(5)}), Limits::max());
  EXPECT_EQ(after_steps(-7, {{ir::WatermarkStep::Kind::Divide, 2}, {ir::WatermarkStep::Kind::Multiply, 3}}), -12);
}

TEST(WatermarkSteps, AllowForADayThatStartsAgain) {
  // At 00:01 on 2010-11-07 these clocks went back to 23:01.
  constexpr std::int64_t second = 1'000'000;
  constexpr std::int64_t day = 86'400 * second;
  constexpr std::int64_t midnight = 1'289'097'000 * second;
  const ir::WatermarkSteps steps{{.kind = ir::WatermarkStep::Kind::StartOf,
                                  .unit = "day",
                                  .zone = calendar::zone_named("America/St_Johns").rules()}};
  EXPECT_EQ(after_steps(midnight - second, steps), midnight - day);
  EXPECT_EQ(after_steps(midnight + 30 * second, steps), midnight - day);
  EXPECT_EQ(after_steps(midnight + 3600 * second, steps), midnight);
}

TEST(HeldValues, AreExactForRecentRowsAndNeverTooHigh) {
  std::mt19937_64 random(3);
  for (const bool in_order : {false, true}) {
    for (const std::int64_t lag : {10, 300}) {
      HeldValues tracked(0, 1, in_order);
      std::vector<KeyAndValue> held;
      for (std::int64_t now = 0; now < 600; ++now) {
        std::vector<KeyAndValue> rows(1 + random() % 5);
        for (KeyAndValue& row : rows) {
          row = {now + static_cast<std::int64_t>(random() % 8), now + static_cast<std::int64_t>(random() % 40)};
        }
        tracked.add(batch_of_pairs(rows));
        held.insert(held.end(), rows.begin(), rows.end());
        const auto is_due = [&](const KeyAndValue& row) { return row[0] < now - lag; };
        if (in_order) {
          held.erase(held.begin(), std::ranges::find_if_not(held, is_due));
        } else {
          std::erase_if(held, is_due);
        }
        const std::int64_t least = std::ranges::min(held, {}, [](const KeyAndValue& row) { return row[1]; })[1];
        const std::int64_t found = tracked.least(now - lag);
        ASSERT_LE(found, least);
        ASSERT_GE(found, lag < 64 ? least : now - lag - 8);
      }
      EXPECT_EQ(tracked.least(1000), Limits::max());
    }
  }
}

TEST(HeldValues, RestoredRowsInOrderWaitForThemAll) {
  HeldValues tracked(0, 1, true);
  tracked.restore(batch_of_pairs({{1, 5}}));
  tracked.restore(batch_of_pairs({{9, 7}}));
  EXPECT_EQ(tracked.least(9), 5);
  EXPECT_EQ(tracked.least(10), Limits::max());
}

}  // namespace
}  // namespace cleave::worker
