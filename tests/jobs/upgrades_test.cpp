// Random live programs that are upgraded, at random checkpoints, to ones that differ in harmless ways.

#include <fmt/format.h>
#include <gmock/gmock.h>

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "planner/ir/warning_redirect.hpp"
#include "tests/jobs/job.hpp"
#include "tests/jobs/lines.hpp"
#include "tests/jobs/random.hpp"
#include "tests/jobs/random_event_time.hpp"
#include "tests/jobs/seeds.hpp"
#include "tests/jobs/simulation.hpp"

namespace cleave::tests {
namespace {

/// With one more output, before the others, of some of its `let`s. That changes which steps are fused, where rows are
/// exchanged, which have positions, and the numbers of all later stages and outputs.
std::string with_more_outputs(const std::string& text, Random& random, const std::string& steps) {
  const std::size_t outputs = text.find("output last");
  std::string changed = text.substr(0, outputs);
  for (const std::string& line : split_lines(changed)) {
    if (!line.starts_with("let ") || random.one_in(3)) continue;
    const std::string name = line.substr(4, line.find(' ', 4) - 4);
    changed += fmt::format("output more_{0} = {0} {1}\n", name, steps);
  }
  return changed + text.substr(outputs);
}

/// The plain program's outputs keep their sinks, and the others get files in that folder.
io::Bindings bound_to(const plan::Plan& plan, const plan::Plan& plain, io::Bindings bindings,
                      const std::filesystem::path& folder) {
  const std::vector<std::string> sinks = std::exchange(bindings.sinks, {});
  for (const ir::Output& output : plan.outputs) {
    const auto found = std::ranges::find(plain.outputs, output.name, &ir::Output::name);
    bindings.sinks.push_back(found != plain.outputs.end() ? sinks[found - plain.outputs.begin()]
                                                          : (folder / (output.name + ".csv")).string());
  }
  return bindings;
}

class Upgrades : public testing::TestWithParam<std::uint64_t> {};

TEST_P(Upgrades, KeepTheBytesOfAnUninterruptedRun) {
  const std::uint64_t seed = GetParam();
  Random random(seed);
  RandomProgram program = random_event_time_program(seed);
  for (InputFile& input : program.inputs) input.address += "&live=yes";
  const Job job({"random.clv", program.text}, program.inputs);
  Trial trial = random_trial(2, seed, job.locations());
  trial.until_end = false;
  trial.options.recoverable = true;
  trial.batch_rows = program.largest_input / 25 + 1;
  // The first reads all the columns, so no program that has run may go back to it.
  const std::vector<std::string> texts{with_more_outputs(program.text, random, ""), program.text,
                                       with_more_outputs(program.text, random, "| select { one = 1 }")};
  std::vector<plan::Plan> plans;
  plans.reserve(texts.size());
  for (const std::string& text : texts) plans.push_back(Job({"random.clv", text}, program.inputs).compile(trial));

  const WarningRedirect redirect(
      [](const auto& warning) { EXPECT_THAT(std::string(warning), testing::Not(testing::HasSubstr("starts empty"))); });
  const Outcome outcome = job.run_recoverably(trial, [&](const plan::Plan& plain, const auto& bindings, auto options) {
    options.upgrade = checkpoint::Upgrade::Yes;
    std::optional<checkpoint::CheckpointStore> store;
    io::Bindings bound;
    const auto take_up = [&](std::size_t index) {
      for (plan::Location& location : plans[index].locations) {
        if (location.shards != 0) location.shards = 1 + random.below(4);
      }
      bound = bound_to(plans[index], plain, bindings, fmt::format("{}-{}", options.folder, index));
      bound.batch_rows = trial.batch_rows;
      store.emplace(options, plans[index], bound);
    };
    for (std::size_t attempt = 0, current = 0;; ++attempt) {
      const std::size_t wanted = attempt == 0 ? 0 : current == 1 ? 2 : 1;
      const std::string folder = fmt::format("{}-{}", options.folder, wanted);
      std::filesystem::remove_all(folder);
      std::filesystem::create_directory(folder);
      try {
        take_up(wanted);
        current = wanted;
      } catch (const ProgramError& refusal) {
        // The rows that wait in a match have positions only if something reads their order.
        EXPECT_THAT(refusal.what(), testing::AnyOf(testing::Not(testing::HasSubstr("the state of")),
                                                   testing::ContainsRegex("`(join|lookup|with...?)`.*another order")));
        EXPECT_THAT(refusal.what(), testing::ContainsRegex("on their way|another order"));
        take_up(current);
      }
      Fate fate{.checkpoint_store = &*store, .checkpoint_every = 1 + random.below(60), .even_pace = !random.one_in(3)};
      if (attempt < 10) fate.crash_after_checkpoints = 1 + random.below(2);
      const Simulated result = simulate(plans[current], bound, trial.credit, random.bits(), fate);
      store.reset();
      if (result.dropped) return *result.dropped;
    }
  });
  EXPECT_EQ(job.difference(job.run_reference(), outcome), "");
  if (HasFailure())
    ADD_FAILURE() << texts[0] << texts[2] << keep_failure("cleave-upgrade", seed, texts[1], program.inputs);
}

INSTANTIATE_TEST_SUITE_P(Seed, Upgrades, testing::ValuesIn(test_seeds(6)), testing::PrintToStringParamName());

}  // namespace
}  // namespace cleave::tests
