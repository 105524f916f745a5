#include "runtime/state/as_of_search.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <cstdint>
#include <limits>
#include <map>
#include <random>
#include <vector>

namespace cleave::state {
namespace {

using Numbers = std::vector<std::int64_t>;

columns::Batch batch_of_numbers(const std::vector<Numbers>& values) {
  columns::Batch batch{values[0].size()};
  for (const Numbers& numbers : values) {
    batch.columns.push_back(columns::Column::make({columns::Scalar::I64}, batch.rows));
    std::ranges::copy(numbers, batch.columns.back().as<std::int64_t>());
  }
  return batch;
}

/// Rows come in many ways, between searches that are close together or scattered, and drops.
TEST(AsOfSearch, FindsTheLastOfTheNewestRows) {
  const std::vector<ir::Field> fields(3, {"c", {columns::Scalar::I64}});
  std::mt19937_64 random(1);
  const auto below = [&](std::int64_t bound) { return static_cast<std::int64_t>(random() % bound); };
  for (const std::int64_t step : {-40, 0, 40}) {
    for (const std::int64_t jitter : {1, 50, 100'000}) {
      Timelines store(fields, {.keys = 1, .time = 1, .first_kept = 2});
      AsOfSearch search;
      std::map<std::int64_t, std::map<std::int64_t, std::int64_t>> model;
      std::int64_t lowest = std::numeric_limits<std::int64_t>::min();
      for (std::int64_t round = 0, id = 1; round < 30; ++round) {
        std::vector<Numbers> added(3);
        for (std::int64_t count = 1 + below(100); count > 0; --count, ++id) {
          added[0].push_back(below(3));
          added[1].push_back(std::max(lowest, round * step + below(jitter)));
          added[2].push_back(model[added[0].back()][added[1].back()] = id);
        }
        const columns::Batch batch = batch_of_numbers(added);
        store.add(batch);
        search.note_added(batch.columns[1], batch.rows);
        if (round == 20) store.drop_below(lowest = 10 * step, true);

        std::vector<Numbers> asked(2);
        for (std::int64_t row = 0; row < 300; ++row) {
          asked[0].push_back(below(4));
          asked[1].push_back(std::max(lowest, round % 2 == 0 ? row * step / 8 : below(jitter + 3000) - 1500));
        }
        std::vector<columns::Column> found;
        store.rows().gather(search.find(store, store.find(batch_of_numbers(asked)), asked[1].data()), found);
        for (std::size_t row = 0; row < asked[0].size(); ++row) {
          const auto& rows = model[asked[0][row]];
          const auto later = rows.upper_bound(asked[1][row]);
          ASSERT_EQ(found[0].as<std::int64_t>()[row], later == rows.begin() ? 0 : std::prev(later)->second)
              << "step " << step << ", jitter " << jitter << ", round " << round;
        }
      }
    }
  }
}

TEST(Timeline, KeepsFewRunsOfRowsThatComeInReverse) {
  Timeline line;
  for (std::uint32_t row = 0; row < 20'000; ++row) {
    line.add({-std::int64_t{row}, row, row});
    std::size_t runs = 0;
    line.each_run([&](std::span<const Moment> /*run*/) { ++runs; });
    ASSERT_LE(runs, 15);
  }
  EXPECT_TRUE(std::ranges::is_sorted(line.merged(), {}, &Moment::time));
  EXPECT_EQ(line.merged().size(), 20'000);
}

}  // namespace
}  // namespace cleave::state
