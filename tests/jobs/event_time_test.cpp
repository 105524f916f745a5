// Random programs that keep a watermark, against the reference: from files, live in random pieces, and through crashes.

#include <gtest/gtest.h>

#include <algorithm>
#include <map>
#include <string>
#include <vector>

#include "tests/jobs/job.hpp"
#include "tests/jobs/lines.hpp"
#include "tests/jobs/random_event_time.hpp"
#include "tests/jobs/seeds.hpp"

namespace cleave::tests {
namespace {

/// The lines of an output that are due before its inputs end, sorted.
std::vector<std::string> settled_lines(const std::string& text) {
  std::vector<std::string> lines = split_lines(text);
  std::erase_if(lines, [](const std::string& line) { return !line.starts_with("2024-") && !line.starts_with('1'); });
  std::ranges::sort(lines);
  return lines;
}

class EventTime : public testing::TestWithParam<std::uint64_t> {
 protected:
  void TearDown() override {
    if (HasFailure()) ADD_FAILURE() << program.text << keep_failure("cleave-time", seed, program.text, program.inputs);
  }

  [[nodiscard]] Job job(const std::string& options) const {
    std::vector<InputFile> inputs = program.inputs;
    for (InputFile& input : inputs) input.address += options;
    return {{"random.clv", program.text}, inputs};
  }

  [[nodiscard]] Trial trial(const Job& job, std::size_t shards) const {
    Trial chosen = random_trial(shards, seed * 8 + shards, job.locations());
    chosen.sizes_known = seed % 2 == 0;
    chosen.until_end = false;
    chosen.batch_rows = std::max(chosen.batch_rows.value_or(1), program.largest_input / 30);
    return chosen;
  }

  const std::uint64_t seed = GetParam();
  const RandomProgram program = random_event_time_program(seed);
};

TEST_P(EventTime, FromFiles) {
  const Job files = job("");
  const Outcome reference = files.run_reference();
  ASSERT_EQ(reference.error, "");
  const Trial plain = trial(files, 1 + seed % 4);
  EXPECT_EQ(files.difference(reference, files.run(plain)), "") << describe(plain);
  Recoveries recoveries;
  const Trial crashing = trial(files, 5 - seed % 3);
  EXPECT_EQ(files.difference(reference, files.run_with_crashes(crashing, recoveries)), "") << describe(crashing);
}

TEST_P(EventTime, LiveInPieces) {
  const Job live = job("&live=yes");
  const Outcome reference = live.run_reference();
  for (const std::size_t shards : {std::size_t{1}, 2 + seed % 4}) {
    const Trial chosen = trial(live, shards);
    SCOPED_TRACE(describe(chosen));
    std::map<std::string, std::string> unclosed;
    EXPECT_EQ(live.difference(reference, live.run_in_pieces(chosen, unclosed)), "");
    for (const auto& [name, text] : reference.outputs)
      EXPECT_EQ(settled_lines(unclosed[name]), settled_lines(text)) << "`" << name << "` waits for the end";
  }
}

TEST_P(EventTime, LiveThroughCrashesAndDrains) {
  const Job live = job("&live=yes");
  Recoveries recoveries;
  Trial chosen = trial(live, 1 + seed % 3);
  // A stream cannot take back the rows of a drain.
  chosen.streams = seed % 3 == 0;
  EXPECT_EQ(live.difference(live.run_reference(), live.run_with_crashes(chosen, recoveries, seed % 3)), "")
      << describe(chosen);
}

INSTANTIATE_TEST_SUITE_P(Seed, EventTime, testing::ValuesIn(test_seeds(2)), testing::PrintToStringParamName());

TEST(EventTimeGenerator, MostProgramsSettleRows) {
  constexpr std::uint64_t programs = 60;
  std::uint64_t with_rows = 0;
  for (std::uint64_t seed = 1; seed <= programs; ++seed) {
    const RandomProgram program = random_event_time_program(seed);
    const Outcome outcome = Job({"random.clv", program.text}, program.inputs).run_reference();
    with_rows += settled_lines(outcome.outputs.at("last")).size() > 2 ? 1 : 0;
  }
  EXPECT_GT(with_rows, programs / 2);
}

}  // namespace
}  // namespace cleave::tests
