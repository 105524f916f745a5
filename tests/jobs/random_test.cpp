// Random programs against the reference. CLEAVE_TEST_SEED is the first seed, and CLEAVE_TEST_PROGRAMS how many to run.
// CLEAVE_TEST_SCHEDULES is how many schedules of crashes each gets.

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <array>

#include "tests/jobs/false_statistics.hpp"
#include "tests/jobs/job.hpp"
#include "tests/jobs/random_programs.hpp"
#include "tests/jobs/seeds.hpp"

namespace cleave::tests {
namespace {

Job make_job(const RandomProgram& program, std::uint64_t seed) {
  return {{"random.clv", program.text}, program.inputs, seed % 4 == 0 ? "jsonl" : "csv"};
}

constexpr std::array planning_rules{"push-filters", "share", "order-joins", "build-side",
                                    "push-groups",  "sieve", "spread-keys"};

std::vector<Trial> trials(const RandomProgram& program, const Job& job, std::uint64_t seed) {
  std::vector<Trial> all;
  for (const std::size_t shards : {1, 2, 3, 8, 3})
    all.push_back(random_trial(shards, seed * 8 + all.size(), job.locations()));
  all.back().options.disabled = {"combine"};
  if (program.has_loop) all[1 + seed % 2].options.disabled = {"pin"};
  all[3].options.disabled = {planning_rules[seed % planning_rules.size()]};
  if (seed % 2 == 0) all[0].options.disabled = {planning_rules.begin(), planning_rules.end()};
  for (const InputFile& input : program.inputs) {
    all[2].options.rereadable_inputs.insert(input.address.substr(0, input.address.find('.')));
  }
  for (const std::size_t at : {1, 4}) all[at].options.sieves_everywhere = true;
  if (seed % 15 == 0) all.push_back(random_trial(130, seed, job.locations()));
  for (Trial& trial : all) {
    trial.sizes_known = seed % 3 == 1;
    // Every block costs a message for each pair of shards.
    const std::size_t max_blocks = trial.options.shards > 8 ? 4 : 100;
    if (trial.batch_rows) trial.batch_rows = std::max(*trial.batch_rows, program.largest_input / max_blocks);
  }
  for (const std::size_t at : {2, 3}) give_false_statistics(all[at], program.inputs, all[at].seed);
  return all;
}

/// Two runs that fail alike, or write nothing, agree whatever the workers do. So some programs must give rows.
class Coverage {
 public:
  void note(const Outcome& reference) {
    ++programs_;
    with_rows_ += gives_rows(reference) ? 1 : 0;
  }

  /// A few seeds, as when one is replayed, may all fail by chance.
  void expect_enough() const { EXPECT_GE(with_rows_, programs_ / 6) << "of " << programs_ << " programs gave rows"; }

  static bool gives_rows(const Outcome& outcome) {
    return std::ranges::any_of(outcome.outputs,
                               [](const auto& output) { return std::ranges::count(output.second, '\n') > 2; });
  }

 private:
  std::size_t programs_ = 0;
  std::size_t with_rows_ = 0;
};

/// The first way in which a run differs from the reference, or breaks down; empty if none does.
std::string find_fault(const RandomProgram& program, std::uint64_t seed, Coverage& coverage) {
  std::string doing = "on the reference";
  try {
    const Job job = make_job(program, seed);
    const Outcome reference = job.run_reference();
    coverage.note(reference);
    for (const Trial& trial : trials(program, job, seed)) {
      doing = "with " + describe(trial);
      const std::string difference = job.difference(reference, job.run(trial));
      if (!difference.empty()) return doing + ": " + difference;
    }
  } catch (const std::exception& error) {
    return doing + ": " + error.what();
  }
  return {};
}

class RandomPrograms : public testing::TestWithParam<std::uint64_t> {
 protected:
  static void TearDownTestSuite() { coverage.expect_enough(); }
  static inline Coverage coverage;
};

TEST_P(RandomPrograms, MatchTheReference) {
  const std::uint64_t seed = GetParam();
  const RandomProgram program = random_program(seed);
  const std::string fault = find_fault(program, seed, coverage);
  EXPECT_TRUE(fault.empty()) << fault << "\n\n"
                             << program.text << keep_failure("cleave-seed", seed, program.text, program.inputs);
}

INSTANTIATE_TEST_SUITE_P(Seed, RandomPrograms, testing::ValuesIn(test_seeds()), testing::PrintToStringParamName());

constexpr std::uint64_t ways_to_crash = 4;

void expect_recovery(const RandomProgram& program, const Job& job, const Outcome& reference, std::uint64_t seed,
                     std::uint64_t way, Recoveries& recoveries) {
  constexpr std::uint64_t most_shards = 8;
  const std::uint64_t trial_seed = seed * ways_to_crash + way % ways_to_crash + (way / ways_to_crash << 32);
  Trial trial = random_trial(way % most_shards + 1, trial_seed, job.locations());
  trial.sizes_known = seed % 3 == 1;
  trial.batch_rows = std::max(trial.batch_rows.value_or(1), program.largest_input / 20);
  if (way % 5 == 3) trial.options.disabled = {program.has_loop ? "pin" : "combine"};
  trial.options.sieves_everywhere = way % 2 == 1;
  std::string fault;
  try {
    fault = job.difference(reference, job.run_with_crashes(trial, recoveries));
  } catch (const std::exception& error) {
    fault = error.what();
  }
  EXPECT_TRUE(fault.empty()) << describe(trial) << ": " << fault << "\n\n"
                             << program.text << keep_failure("cleave-seed", seed, program.text, program.inputs);
}

TEST(RandomCrashes, LeaveTheReferencesBytes) {
  Recoveries recoveries;
  Coverage coverage;
  const std::uint64_t ways = setting("CLEAVE_TEST_SCHEDULES", ways_to_crash);
  for (const std::uint64_t seed : test_seeds()) {
    const RandomProgram program = random_program(seed);
    const Job job = make_job(program, seed);
    const Outcome reference = job.run_reference();
    coverage.note(reference);
    for (std::uint64_t way = 0; way < ways; ++way) expect_recovery(program, job, reference, seed, way, recoveries);
  }
  coverage.expect_enough();
  const std::size_t schedules = test_seeds().size() * ways;
  fmt::print("{} schedules had {} crashes, of which {} went on from a checkpoint\n", schedules, recoveries.crashes,
             recoveries.from_checkpoints);
  EXPECT_GE(recoveries.from_checkpoints, schedules);
}

// A live job that fails cuts its inputs wherever they are, so only those that succeed have one right outcome.
TEST(RandomCrashes, LeaveALiveJobTheReferencesRows) {
  Recoveries recoveries;
  std::size_t runs = 0;
  const std::vector<std::uint64_t> seeds = test_seeds(6);
  constexpr std::uint64_t spare_seeds = 20;
  for (std::uint64_t seed = seeds.front(); seed <= seeds.back() + (runs == 0 ? spare_seeds : 0); ++seed) {
    RandomProgram program = random_program(seed);
    for (InputFile& input : program.inputs)
      input.address += input.address == input.file_name() ? "?live=yes" : "&live=yes";
    const Job job = make_job(program, seed);
    const Outcome reference = job.run_reference();
    if (!reference.error.empty()) continue;
    expect_recovery(program, job, reference, seed, seed % ways_to_crash, recoveries);
    ++runs;
  }
  EXPECT_GT(runs, 0);
  EXPECT_GE(recoveries.from_checkpoints, runs) << "of " << recoveries.crashes;
}

// A plan that lists the failing rows differs from one that only counts them, so the seeds take turns.
TEST(RandomFailures, AreSkippedAsTheReferenceSkipsThem) {
  Recoveries recoveries;
  std::size_t with_failures = 0;
  const std::vector<std::uint64_t> seeds = test_seeds(6);
  for (const std::uint64_t seed : seeds) {
    RandomProgram program = random_program(seed, true);
    const bool live = seed % 7 == 3;
    for (InputFile& input : program.inputs) {
      if (live) input.address += input.address == input.file_name() ? "?live=yes" : "&live=yes";
    }
    Job job = make_job(program, seed);
    job.skip_failures(seed % 2 == 0 ? ir::FailingRows::List : ir::FailingRows::Count);
    const Outcome reference = job.run_reference();
    if (live && !reference.error.empty()) continue;
    with_failures += reference.failed_rows != 0 ? 1 : 0;
    const std::vector<Trial> all = trials(program, job, seed);
    for (const Trial& trial : {all[1], all[2 + seed % 3]}) {
      EXPECT_EQ(job.difference(reference, job.run(trial)), "")
          << describe(trial) << "\n\n"
          << program.text << keep_failure("cleave-seed", seed, program.text, program.inputs);
    }
    expect_recovery(program, job, reference, seed, seed % 8, recoveries);
  }
  EXPECT_GE(with_failures, seeds.size() / 6) << "of " << seeds.size();
}

/// Enough that a change to the generator, which makes every program anew, moves the shares below by little.
constexpr std::uint64_t sampled_programs = 240;

TEST(Generator, MostProgramsGiveRowsAndSomeFail) {
  std::uint64_t with_rows = 0;
  std::uint64_t failing = 0;
  std::uint64_t with_late_rows = 0;
  std::uint64_t loops_with_rows = 0;
  std::uint64_t not_converged = 0;
  for (std::uint64_t seed = 1; seed <= sampled_programs; ++seed) {
    const RandomProgram program = random_program(seed);
    const Outcome outcome = make_job(program, seed).run_reference();
    with_rows += Coverage::gives_rows(outcome) ? 1 : 0;
    loops_with_rows += program.has_loop && Coverage::gives_rows(outcome) ? 1 : 0;
    not_converged += outcome.error.find("has not converged") != std::string::npos ? 1 : 0;
    failing += outcome.error.empty() ? 0 : 1;
    with_late_rows += outcome.late_rows != 0 && !outcome.rejects.empty() ? 1 : 0;
  }
  EXPECT_GT(with_rows, sampled_programs * 2 / 5);
  EXPECT_GE(loops_with_rows, sampled_programs / 8);
  EXPECT_GE(not_converged, 1);
  EXPECT_GE(failing, sampled_programs / 20);
  EXPECT_GE(with_late_rows, sampled_programs / 40);
}

TEST(Generator, UsesEveryOperatorAndAggregate) {
  std::string text;
  for (std::uint64_t seed = 1; seed <= sampled_programs; ++seed) text += random_program(seed).text;
  for (const char* word :
       {"| where",     "| select",  "| set",      "| number",   "| drop",          "| explode",     "| scan",
        "| group",     "| join",    "| lookup",   "| without",  "| union",         "| distinct",    "| sort",
        "| take",      "= range",   "count(",     "count_if(",  "count_distinct(", "sum(",          "mean(",
        "variance(",   "stddev(",   "min_by(",    "max_by(",    "quantile(",       "first(",        "last(",
        "bins(",       "fn ",       "kernel ",    "| send hub", "| send ring[",    "| broadcast",   " from c",
        "self",        "size(",     "| quorum",   " of ",       " when ",          " watermark ",   "| window t",
        "s size ",     "| sort t",  "\nloop ",    "\nnext ",    "\nrepeat if ",    " in 0..0 with", "..round",
        "where round", " in order", "| rolling ", "| halo ",    " wrap "}) {
    EXPECT_NE(text.find(word), std::string::npos) << word;
  }
}

TEST(Generator, UsesItsRarerParts) {
  std::string text;
  for (std::uint64_t seed = 1; seed <= sampled_programs; ++seed) text += random_program(seed).text;
  for (const char* word :
       {"s since ",      "| stack ",        " until ",      "\nemit ",   "random(",     "bit_xor(",
        "hash(",         "sha256(",         "decimal(",     "median(",   "covariance(", "correlation(",
        "concat(",       "| send ring by ", "| assert ",    "| within ", "| rename ",   "| rank ",
        "| dense_rank ", " full\n",         " else null\n", "= table [", "\npipeline ", " in ("}) {
    EXPECT_NE(text.find(word), std::string::npos) << word;
  }
}

TEST(Comparison, ReportsEveryKindOfDifference) {
  const Job job({"p.clv", "output o = range i in 0..1"}, {});
  const Outcome good{.outputs = {{"o", "i\n0\n1\n"}}};
  EXPECT_EQ(job.difference(good, good), "");
  EXPECT_EQ(job.difference(good, {.outputs = {{"o", "i\n0\n"}}}),
            "output `o` differs in line 3\n  reference: 1\n  run:       (the end)");
  EXPECT_EQ(job.difference(good, {}), "the reference leaves 1 files, but the run 0");
  EXPECT_EQ(job.difference(good, {good.outputs, 2}), "the reference skips 0 rows, but the run 2");
  EXPECT_EQ(job.difference(good, {.outputs = good.outputs, .late_rows = 1}),
            "the reference has 0 late rows, but the run 1");
  EXPECT_EQ(job.difference(good, {.outputs = good.outputs, .rejects = {{"a", "a,1\n"}}}),
            "the rejects differ in line 1\n  reference: (the end)\n  run:       a,1");
  EXPECT_EQ(job.difference({.error = "p.clv:1"}, good), "the reference ends with\np.clv:1\nbut the run with\nsuccess");
  EXPECT_NE(job.difference({.error = "p.clv:1, in the row at a:2"}, {.error = "p.clv:1, in the row at a:3"}), "");
  EXPECT_EQ(job.difference({.error = "p.clv:1, in the row with a = 2"}, {.error = "p.clv:1, in the row with a = 3"}),
            "");
}

}  // namespace
}  // namespace cleave::tests
