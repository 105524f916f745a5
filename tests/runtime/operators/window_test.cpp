#include <deque>
#include <map>
#include <random>

#include "tests/runtime/operators/harness.hpp"

namespace cleave::operators::testing {
namespace {

using plan::Phase;

using ir::Reducer;

/// Of a key and a time.
plan::Window counting(std::int64_t every, std::int64_t size, Phase phase = Phase::Whole) {
  return {{2, {{Reducer::Count, {}, {}, i64}}, phase}, every, size};
}

Types timed_keys() { return {i64, instant}; }
Types window_counts() { return {i64, instant, i64, instant}; }

/// A window operator alone, or behind combiners that take turns.
class Phases {
 public:
  Phases(std::int64_t every, std::int64_t size, std::size_t combiners)
      : last(counting(every, size, combiners == 0 ? Phase::Whole : Phase::Final),
             {combiners == 0 ? timed_keys() : Types{i64, instant, i64}}, window_counts()) {
    while (combiners_.size() < combiners) {
      combiners_.emplace_back(counting(every, size, Phase::Partial), std::vector<Types>{timed_keys()},
                              Types{i64, instant, i64});
    }
  }

  void give(const Numbers& rows) {
    (combiners_.empty() ? last : combiners_[turn_++ % combiners_.size()]).give(0, batch_of(timed_keys(), rows));
  }
  void watermark(std::int64_t time) {
    for (Rig& combiner : combiners_) pass_on(combiner.watermark(time, 1));
    last.watermark(time, 1);
  }
  void finish() {
    for (Rig& combiner : combiners_) pass_on(combiner.finish(0));
    last.finish(0);
  }

  Rig last;

 private:
  void pass_on(Rig& combiner) {
    for (const Batch& batch : std::exchange(combiner.batches, {})) last.give(0, batch);
  }

  std::deque<Rig> combiners_;
  std::size_t turn_ = 0;
};

TEST(Window, EmitsEachWindowInOrderOnceTheWatermarkReachesItsEnd) {
  std::mt19937_64 random(1);
  const std::pair<int, int> shapes[] = {{10, 10},   {1, 1},  {5, 15},  {7, 10},  {10, 3}, {4, 11},
                                        {500, 500}, {1, 16}, {3, 200}, {1, 300}, {2, 35}};
  for (std::size_t trial = 0; trial < 55; ++trial) {
    const auto [every, size] = shapes[trial % std::size(shapes)];
    const std::uint64_t keys = trial % 4 == 0 ? 2000 / std::max(size / every / 2, 1) : 3;
    const std::int64_t jitter = trial % 5 == 0 ? 900 : 12;
    Phases phases(every, size, trial % 3);
    std::map<std::pair<std::int64_t, std::int64_t>, std::int64_t> counts;
    const auto ended_by = [&, length = size](std::int64_t time) {
      Numbers rows;
      for (const auto& [group, count] : counts) {
        if (group.first + length <= time) rows.push_back({group.second, group.first, count, group.first + length});
      }
      return rows;
    };
    for (std::int64_t now = -300; now < 300; now += static_cast<std::int64_t>(random() % 60)) {
      Numbers rows(1 + random() % (keys > 3 ? 900 : 20));
      for (auto& row : rows) {
        row = {static_cast<std::int64_t>(random() % keys), now + static_cast<std::int64_t>(random() % jitter)};
        for (std::int64_t start = (row[1] / every + 1) * every; start + size > row[1]; start -= every) {
          if (start <= row[1]) ++counts[{start, row[0]}];
        }
      }
      phases.give(rows);
      if (random() % 3 != 0) continue;
      phases.watermark(now);
      ASSERT_EQ(numbers_of(phases.last), ended_by(now)) << trial;
      const std::int64_t open = columns::leading_position(phases.last.frontiers.back());
      ASSERT_TRUE(open % every == 0 && open + size > now && open - every + size <= now) << trial;
    }
    phases.finish();
    ASSERT_EQ(numbers_of(phases.last), ended_by(INT64_MAX)) << trial;
    ASSERT_TRUE(ascends(phases.last.positions())) << trial;
  }
}

TEST(Window, LeavesOutWindowsWhoseBoundsAreNotTimes) {
  for (const std::size_t combiners : {0, 1}) {
    Phases phases(10, 20, combiners);
    phases.watermark(INT64_MIN);
    phases.give({{0, INT64_MIN}, {1, INT64_MIN + 8}, {2, INT64_MAX - 8}, {3, INT64_MAX}});
    phases.watermark(INT64_MAX);
    EXPECT_EQ(numbers_of(phases.last),
              (Numbers{{1, INT64_MIN + 8, 1, INT64_MIN + 28}, {2, INT64_MAX - 27, 1, INT64_MAX - 7}}));
  }
}

TEST(Window, ManyOverlapAtTheEndsOfTime) {
  Phases phases(1, 100, 0);
  phases.give({{0, INT64_MIN + 70}, {1, INT64_MAX - 30}});
  phases.finish();
  Numbers expected;
  for (std::int64_t start = INT64_MIN; start <= INT64_MIN + 70; ++start) expected.push_back({0, start, 1, start + 100});
  for (std::int64_t start = INT64_MAX - 129; start <= INT64_MAX - 100; ++start) {
    expected.push_back({1, start, 1, start + 100});
  }
  EXPECT_EQ(numbers_of(phases.last), expected);
}

TEST(Window, SlidesValuesToTheResultsThatCopiesOfThemGive) {
  std::mt19937_64 random(3);
  const Types types{i64, instant, i64};
  const Types results{i64, instant, i64, i64, i64, instant};
  plan::Window action{{2,
                       {{Reducer::Quantile, {2}, {i64}, i64, 0.5},
                        {Reducer::Count, {}, {}, i64},
                        {Reducer::CountDistinct, {2}, {i64}, i64}}},
                      2,
                      21};
  Rig copying(action, {types}, results);
  action.slides = true;
  auto sliding = std::make_unique<Rig>(action, std::vector<Types>{types}, results, RigSetting{.recoverable = true});
  for (std::int64_t now = 0; now < 600; now += 5) {
    // Keys fall silent and come back, so they are erased and their slots are used again.
    Numbers rows(1 + random() % 4);
    for (auto& row : rows) {
      row = {static_cast<std::int64_t>(random() % 12), now + static_cast<std::int64_t>(random() % 9),
             static_cast<std::int64_t>(random() % 5)};
    }
    for (Rig* rig : {&copying, sliding.get()}) rig->give(0, batch_of(types, rows)).watermark(now, 1);
    if (now % 100 != 0) continue;
    auto restored = std::make_unique<Rig>(action, std::vector<Types>{types}, results, RigSetting{.recoverable = true});
    restored->restore_from(*sliding);
    restored->batches = std::move(sliding->batches);
    sliding = std::move(restored);
  }
  EXPECT_EQ(numbers_of(sliding->finish(0)), numbers_of(copying.finish(0)));
  EXPECT_GT(numbers_of(copying).size(), 1000U);
}

TEST(Window, SkipsNullTimesAndSortsCanonicalKeys) {
  const Types types{maybe(f64), maybe(instant)};
  Rig rig(counting(1'000'000, 1'000'000), {types}, {maybe(f64), instant, i64, instant});
  rig.give(0, table(types, {"nan,1", "-0.0,2", "5,null", "null,3", "0,4", "-1,5"})).finish(0);
  Batch all = columns::concatenate(rig.batches);
  all.columns = {all.columns[0], all.columns[2]};
  EXPECT_EQ(spelled(all), (Lines{"null,1", "-1.0,1", "0.0,2", "nan,1"}));
}

TEST(Window, LeavesMemoryFlatOnAnEndlessInput) {
  const Types types{instant, instant};
  Rig rig(counting(100, 100), {types}, {instant, instant, i64, instant});
  expect_flat_memory(rig, 2'000'000, 1);
}

}  // namespace
}  // namespace cleave::operators::testing
