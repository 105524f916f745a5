#include <fmt/format.h>

#include <numeric>
#include <random>

#include "tests/runtime/operators/harness.hpp"

// What the Operator interface promises of every operator.
namespace cleave::operators::testing {
namespace {

using Batches = std::vector<Batch>;

/// One input of a key and a value, round after round: the very same batches, copies of them, the same in another
/// order, fewer, others, and none.
class Rounds {
 public:
  Rounds(Type key, bool unique, unsigned seed) : types{std::move(key), f64}, unique_(unique), random_(seed) { renew(); }

  Batches next() {
    switch (random_() % 8) {
      case 0: renew(); break;
      case 1: std::ranges::shuffle(parts_, random_); break;
      case 2: return {};
      case 3:
        for (auto& [lines, batch] : parts_) batch = table(types, lines);
        break;
      case 4: return {parts_[random_() % parts_.size()].second};
      case 5: {
        // Too small a change for a sample of the cells to show.
        auto& [lines, batch] = parts_.front();
        std::swap(lines[1], lines[2]);
        batch = table(types, lines);
        break;
      }
      default: break;
    }
    Batches batches(parts_.size());
    std::ranges::transform(parts_, batches.begin(), &std::pair<Lines, Batch>::second);
    return batches;
  }

  const Types types;

 private:
  void renew() {
    std::vector<int> keys(200);
    std::iota(keys.begin(), keys.end(), static_cast<int>(random_() % 3 * 40));
    std::ranges::shuffle(keys, random_);
    parts_.clear();
    std::size_t used = 0;
    for (const std::size_t rows : {60, 60, 5, 60}) {
      Lines lines(rows);
      for (std::string& line : lines) {
        const int key = keys[unique_ ? used++ : random_() % keys.size()];
        const char* const prefix = types[0].scalar == Scalar::Str ? "a long prefix " : "";
        line = fmt::format("{},{}e{}", types[0].optional && key % 50 == 0 ? "null" : prefix + std::to_string(key),
                           random_() % 100, random_() % 3 * 40);
      }
      parts_.emplace_back(lines, table(types, lines));
    }
  }

  bool unique_;
  std::mt19937 random_;
  std::vector<std::pair<Lines, Batch>> parts_;
};

/// Feeds the ports in the order in which the operator wants them.
Lines play(Rig& rig, const std::vector<Batches>& inputs) {
  rig.batches.clear();
  std::vector<std::size_t> ports{0};
  if (inputs.size() == 2) ports.insert(rig.op->wants(1) ? ports.begin() : ports.end(), 1);
  rig.frontiers.clear();
  for (const std::size_t port : ports) {
    EXPECT_TRUE(rig.op->wants(port));
    for (const Batch& batch : inputs[port]) rig.give(port, batch);
    rig.finish(port);
  }
  EXPECT_FALSE(rig.fault);
  return rig.lines();
}

template <class Action>
void expect_as_new(const Action& action, const Type& key, const Types& outputs, std::size_t ports,
                   std::optional<std::size_t> kept_port = {}) {
  std::vector<Rounds> sources;
  sources.reserve(ports);
  for (unsigned port = 0; port < ports; ++port) {
    sources.emplace_back(key, port == 1 && std::is_same_v<Action, plan::Lookup>, port + 1);
  }
  const std::vector<Types> types(ports, sources[0].types);
  Rig kept(action, types, outputs, {.rewinds = true, .kept_port = kept_port});
  std::vector<Batches> inputs(ports);
  while (kept_port && inputs[*kept_port].size() < 2) inputs[*kept_port] = sources[*kept_port].next();
  std::size_t rows = 0;
  for (int round = 0; round < 60; ++round) {
    for (std::size_t port = 0; port < ports; ++port) {
      if (port != kept_port) inputs[port] = sources[port].next();
    }
    std::vector<Batches> given = inputs;
    if (kept_port && round != 0) given[*kept_port].clear();
    Rig fresh(action, types, outputs);
    const Lines expected = play(fresh, inputs);
    const Lines got = play(kept, given);
    const bool is_unordered =
        std::is_same_v<Action, plan::GroupCombiner> || (kept_port && std::is_same_v<Action, plan::Join>);
    ASSERT_EQ(is_unordered ? sorted(got) : got, is_unordered ? sorted(expected) : expected) << "round " << round;
    ASSERT_TRUE(kept.op->rewind());
    rows += got.size();
  }
  EXPECT_GT(rows, 1000U);
}

TEST(Rewind, EveryOperatorActsAsANewOne) {
  using ir::Reducer;
  using ir::Unmatched;
  const std::vector<plan::Aggregate> aggregates{{Reducer::Sum, {1}, {f64}, f64},
                                                {Reducer::CountDistinct, {1}, {f64}, i64}};
  for (const Type& key : {i64, maybe(i32), str}) {
    expect_as_new(plan::Distinct{}, key, {key, f64}, 1);
    expect_as_new(plan::Distinct{true}, key, {key, f64}, 1);
    expect_as_new(plan::Group{1, aggregates}, key, {key, f64, i64}, 1);
    expect_as_new(plan::GroupCombiner{{1, {aggregates[0]}, plan::Phase::Partial}}, key, {key, f64, f64, str}, 1);
    expect_as_new(plan::Join{1}, key, {key, f64, f64}, 2, 0);
    expect_as_new(plan::Lookup{1, Unmatched::Drop}, key, {key, f64, f64}, 2, 0);
    expect_as_new(plan::Without{1, true}, key, {key, f64}, 2, 0);
    for (const auto kept_port : {std::optional<std::size_t>(), std::optional<std::size_t>(1)}) {
      expect_as_new(plan::Lookup{1, Unmatched::Drop}, key, {key, f64, f64}, 2, kept_port);
      expect_as_new(plan::Lookup{1, Unmatched::Flag}, key, {key, f64, f64, boolean}, 2, kept_port);
      expect_as_new(plan::Without{1}, key, {key, f64}, 2, kept_port);
      expect_as_new(plan::Without{1, true}, key, {key, f64}, 2, kept_port);
      expect_as_new(plan::Join{1}, key, {key, f64, f64}, 2, kept_port);
      expect_as_new(plan::Join{1, true}, key, {key, f64, f64, boolean}, 2, kept_port);
    }
  }
}

TEST(Rewind, AGroupWithoutKeysAnswersInEveryRound) {
  Rig count(plan::Group{0, {{ir::Reducer::Count, {}, {}, i64}}}, {{i64}}, {i64}, {.rewinds = true});
  for (const Lines& rows : {Lines{"1", "2"}, Lines{}, Lines{"3"}}) {
    EXPECT_EQ(play(count, {Batches(rows.empty() ? 0 : 1, table({i64}, rows))}), Lines{std::to_string(rows.size())});
    ASSERT_TRUE(count.op->rewind());
  }
}

TEST(Rewind, ALookupCatchesARepeatOfRememberedKeys) {
  const Batch keys = counting_keys(7, 100);
  Rig rig(plan::Lookup{1}, {{i64}, {i64}}, {i64}, {.rewinds = true});
  EXPECT_EQ(play(rig, {{keys}, {keys}}), spelled(keys));
  ASSERT_TRUE(rig.op->rewind());
  EXPECT_FALSE(rig.give(1, keys).fault);
  const RowFault fault = rig.give(1, keys).fault.value_or(RowFault());
  EXPECT_EQ(fault.fault, ir::Fault::RepeatedKey);
  EXPECT_EQ(fault.detail, "a = 7");
}

}  // namespace
}  // namespace cleave::operators::testing
