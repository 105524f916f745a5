// Random kernels against the reference. CLEAVE_TEST_SEED is the first seed, and CLEAVE_TEST_PROGRAMS scales the count.

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <cstdlib>

#include "planner/codegen/codegen.hpp"
#include "tests/jobs/job.hpp"
#include "tests/jobs/random_kernels.hpp"
#include "tests/jobs/random_lanes.hpp"
#include "tests/jobs/random_tables.hpp"
#include "tests/jobs/random_windows.hpp"
#include "tests/jobs/seeds.hpp"
#include "tests/planner/codegen/targets.hpp"

namespace cleave::tests {
namespace {

/// Each is compiled five or six times, and so costs as much as this many of the other random programs.
constexpr std::uint64_t kernel_program_weight = 15;

class PoisonedScratch : public testing::Test {
  void SetUp() override { setenv("CLEAVE_POISON_SCRATCH", "1", 1); }
  void TearDown() override { unsetenv("CLEAVE_POISON_SCRATCH"); }
};

class RandomKernel : public PoisonedScratch, public testing::WithParamInterface<std::uint64_t> {};

/// Whether the run ended well with finite values, for the most part: a NaN hides how it came about.
bool is_telling(const Outcome& outcome) {
  return outcome.error.empty() && std::ranges::all_of(outcome.outputs, [](const auto& output) {
           return std::ranges::count(output.second, 'n') * 4 < std::ranges::count(output.second, ',') + 4;
         });
}

/// The first way in which a run differs from the reference, or breaks down; empty if none does.
std::string find_kernel_fault(const std::string& text, const std::vector<InputFile>& inputs,
                              const std::vector<std::set<std::string>>& variants, int& telling) {
  std::string doing = "on the reference";
  try {
    const Job job({"random.clv", text}, inputs);
    const Outcome reference = job.run_reference();
    telling += is_telling(reference) ? 1 : 0;
    for (const std::set<std::string>& disabled : variants) {
      doing = fmt::format("planning without {}", disabled);
      Trial trial{.options = {.disabled = disabled}};
      plan::Plan plan = job.plan(trial);
      for (const std::optional<plan::Cpu>& target : codegen::runnable_targets()) {
        if (target && !disabled.empty()) continue;
        plan.object = codegen::compile(plan.code, target);
        for (const std::size_t threads : {1, 3}) {
          trial.threads = threads;
          doing = "with " + describe(trial) + (target ? ", without AVX-512" : "");
          const std::string difference = job.difference(reference, job.run(plan, trial));
          if (!difference.empty()) return doing + ": " + difference;
        }
      }
    }
  } catch (const std::exception& error) {
    return doing + ": " + error.what();
  }
  return {};
}

void expect_reference(const char* kind, std::uint64_t seed, const RandomKernels& program,
                      const std::vector<std::set<std::string>>& variants) {
  int telling = 0;
  for (const auto* inputs : {&program.inputs, &program.faulty_inputs}) {
    const std::string fault = find_kernel_fault(program.text, *inputs, variants, telling);
    ASSERT_TRUE(fault.empty()) << fault << "\n\n" << program.text << keep_failure(kind, seed, program.text, *inputs);
  }
  // Any other seed may happen to overflow.
  EXPECT_TRUE(telling > 0 || seed > default_programs / kernel_program_weight);
}

TEST_P(RandomKernel, MatchesTheReference) {
  expect_reference("cleave-kernels", GetParam(), random_kernels(GetParam()),
                   {{}, {"fuse", "unroll"}, {"reorder"}, {"tile"}, {"reuse"}});
}

TEST_P(RandomKernel, WithWindowsMatchesTheReference) {
  expect_reference("cleave-windows", GetParam(), random_windows(GetParam()), {std::set<std::string>()});
}

INSTANTIATE_TEST_SUITE_P(Seed, RandomKernel, testing::ValuesIn(test_seeds(kernel_program_weight)),
                         testing::PrintToStringParamName());

class RandomChain : public RandomKernel {};

TEST_P(RandomChain, MatchesTheReference) {
  expect_reference("cleave-lanes", GetParam(), random_lane_kernels(GetParam()), {std::set<std::string>()});
}

INSTANTIATE_TEST_SUITE_P(Seed, RandomChain, testing::ValuesIn(test_seeds(2 * kernel_program_weight)),
                         testing::PrintToStringParamName());

class RandomTable : public RandomKernel {};

TEST_P(RandomTable, MatchesTheReference) {
  const std::string text = random_tables(GetParam());
  int telling = 0;
  const std::string fault = find_kernel_fault(text, {}, {std::set<std::string>()}, telling);
  EXPECT_TRUE(fault.empty() && telling == 1) << fault << "\n\n" << text;
}

INSTANTIATE_TEST_SUITE_P(Seed, RandomTable, testing::ValuesIn(test_seeds(2 * kernel_program_weight)),
                         testing::PrintToStringParamName());

TEST_F(PoisonedScratch, KernelsThatNoSeedMakesMatchTheReference) {
  for (const std::string name : {"assumptions", "extremes", "lanes", "loops", "states"}) {
    const std::string text = read_file(CLEAVE_SOURCE_DIR "/tests/jobs/kernels/" + name + ".clv");
    int telling = 0;
    EXPECT_EQ(find_kernel_fault(text, {}, {std::set<std::string>()}, telling), "") << name;
    EXPECT_EQ(telling, 1) << name;
  }
}

TEST_F(PoisonedScratch, LoopsOverShortRowsMatchTheReference) {
  const std::string text = read_file(CLEAVE_SOURCE_DIR "/tests/jobs/kernels/short_rows.clv");
  int telling = 0;
  EXPECT_EQ(find_kernel_fault(text, {}, {{}, {"fuse", "unroll"}}, telling), "");
  EXPECT_EQ(telling, 1);
}

TEST(KernelGenerator, ReachesLanesInKernelsAndAcrossRows) {
  const auto loops_in_lanes = [](const std::string& text, const std::vector<InputFile>& inputs) {
    const std::string code = Job({"random.clv", text}, inputs).plan({}).code;
    std::pair<int, int> found;
    for (std::size_t at = 0; (at = code.find("  in_order", at + 1)) != std::string::npos;) ++found.first;
    for (std::size_t at = 0; (at = code.find("lanes_failed = kernel", at + 1)) != std::string::npos;) ++found.second;
    return found;
  };
  int in_kernels = 0;
  int across_rows = 0;
  for (const std::uint64_t seed : {1, 2}) {
    const RandomKernels program = random_lane_kernels(seed);
    const auto [loops, by_rows] = loops_in_lanes(program.text, program.inputs);
    in_kernels += loops - by_rows;
    across_rows += by_rows;
  }
  EXPECT_GT(in_kernels, 0);
  EXPECT_GT(across_rows, 0);
  EXPECT_EQ(loops_in_lanes(read_file(CLEAVE_SOURCE_DIR "/tests/jobs/kernels/lanes.clv"), {}), std::pair(7, 2));
}

TEST(KernelGenerator, ReachesEveryOptimisation) {
  std::map<std::string, int> seen;
  for (std::uint64_t seed = 1; seed <= default_programs / kernel_program_weight; ++seed) {
    const RandomKernels program = random_kernels(seed);
    const Job job({"random.clv", program.text}, program.faulty_inputs);
    const plan::Plan plan = job.plan({});
    seen["register blocks"] += plan.code.find("vector_size") != std::string::npos ? 1 : 0;
    for (const plan::KernelSummary& kernel : plan.kernels) {
      seen["reuse"] += kernel.scratch_bytes < kernel.scratch_bytes_without_reuse ? 1 : 0;
      for (const plan::KernelSummary::Nest& nest : kernel.groups) {
        seen["tiles"] += nest.tiles.empty() ? 0 : 1;
        seen["threads"] += nest.threaded ? 1 : 0;
        seen["groups"] += nest.writes.size() > 1 ? 1 : 0;
      }
    }
    const std::string error = job.run_reference().error;
    for (const char* fault : {"out of bounds", "overflow"})
      seen[fault] += error.find(fault) != std::string::npos ? 1 : 0;
  }
  for (const char* what : {"register blocks", "reuse", "tiles", "threads", "groups", "out of bounds", "overflow"}) {
    EXPECT_GT(seen[what], 0) << what;
  }
}

}  // namespace
}  // namespace cleave::tests
