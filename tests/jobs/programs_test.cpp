// Runs the files under tests/programs, whose comments docs/internals/testing.md explains, and the examples.

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <set>
#include <sstream>

#include "planner/explain/explain.hpp"
#include "tests/jobs/job.hpp"
#include "tests/jobs/lines.hpp"

namespace cleave::tests {
namespace {

namespace fs = std::filesystem;
using Lines = std::multiset<std::string>;

fs::path project() { return CLEAVE_SOURCE_DIR; }

struct Expectation {
  std::vector<InputFile> inputs;
  std::map<std::string, std::string> outputs;
  std::string error;
  std::optional<std::string> plan;
  bool sizes_known = true;
};

Expectation read_sections(const std::string& program) {
  Expectation expected;
  std::string* text = nullptr;
  for (const std::string& line : split_lines(program)) {
    if (line.starts_with("#|") && text != nullptr) {
      *text += line.substr(std::min<std::size_t>(3, line.size())) + "\n";
    } else if (line.starts_with("#: input ")) {
      text = &expected.inputs.emplace_back(InputFile{line.substr(line.rfind(' ') + 1)}).text;
    } else if (line.starts_with("#: output ")) {
      text = &expected.outputs[line.substr(line.rfind(' ') + 1)];
    } else if (line == "#: error") {
      text = &expected.error;
    } else if (line == "#: plan") {
      text = &expected.plan.emplace();
    } else if (line == "#: sizes unknown") {
      expected.sizes_known = false;
    } else if (line.starts_with("#:") || line.starts_with("#|")) {
      throw std::runtime_error("a line belongs to no known section: " + line);
    }
  }
  return expected;
}

/// Empty unless the rows may change members.
std::string destination(const plan::Plan& plan, const plan::Stage& stage, const plan::Exchange& exchange) {
  const bool stays = plan.stages[stage.inputs.front().stage].location == stage.location;
  if (stays && exchange.audience == plan::Audience::Own) return {};
  return fmt::format("to {}: ", plan.locations[stage.location].name);
}

/// Lines such as `hash user device, combined`, `each round: to banks: any`, `top 3 by user` and
/// `loop pins edges`.
Lines shape_of(const plan::Plan& plan) {
  Lines shape;
  for (const plan::Stage& stage : plan.stages) {
    if (plan.is_by_changes(stage)) continue;
    const auto names = [&](const std::vector<std::size_t>& columns) {
      std::string text;
      for (const std::size_t column : columns) text += " " + stage.fields.at(column).name;
      return text;
    };
    if (const auto* exchange = std::get_if<plan::Exchange>(&stage.action); exchange != nullptr && !exchange->orders) {
      shape.insert((stage.loop ? "each round: " : "") + destination(plan, stage, *exchange) +
                   ir::route_name(exchange->route) + names(exchange->key) + (exchange->combined ? ", combined" : ""));
    } else if (const auto* sort = std::get_if<plan::Sort>(&stage.action); sort != nullptr && sort->limit) {
      shape.insert(
          fmt::format("top {}{}{}", *sort->limit, sort->limit_keys.empty() ? "" : " by", names(sort->limit_keys)));
    }
  }
  for (const plan::LoopSummary& loop : plan.loops) {
    if (loop.changes) continue;
    const Lines pinned(loop.pinned.begin(), loop.pinned.end());
    shape.insert(pinned.empty() ? "loop pins nothing" : fmt::format("loop pins {}", fmt::join(pinned, " ")));
  }
  return shape;
}

std::vector<std::string> program_files() {
  std::vector<std::string> names;
  const fs::path folder = project() / "tests/programs";
  for (const fs::path& path : fs::recursive_directory_iterator(folder)) {
    if (path.extension() == ".clv") names.push_back(path.lexically_relative(folder).replace_extension());
  }
  std::ranges::sort(names);
  return names;
}

std::string test_name(const testing::TestParamInfo<std::string>& info) {
  std::string name = info.param;
  std::ranges::replace(name, '/', '_');
  return name;
}

class ProgramFile : public testing::TestWithParam<std::string> {};

TEST_P(ProgramFile, HasItsAnswerAndPlan) {
  const fs::path path = project() / "tests/programs" / (GetParam() + ".clv");
  const std::string text = read_file(path);
  const Expectation expected = read_sections(text);
  ASSERT_TRUE(expected.plan) << "the file has no `#: plan`";
  ASSERT_NE(expected.outputs.empty(), expected.error.empty()) << "the file needs either `#: output` or `#: error`";

  const Job job({path.filename(), text}, expected.inputs);
  const Outcome reference = job.run_reference();
  EXPECT_EQ(reference.outputs, expected.outputs);
  EXPECT_EQ(reference.error.substr(0, reference.error.find('\n')), expected.error.substr(0, expected.error.find('\n')));

  const std::vector<std::string> shape = split_lines(*expected.plan);
  std::uint64_t seed = 0;
  for (const std::size_t shards : {1, 2, 2, 3, 3, 3, 8, 8}) {
    Trial trial = random_trial(shards, ++seed, job.locations());
    trial.sizes_known = expected.sizes_known;
    SCOPED_TRACE(describe(trial));
    ASSERT_EQ(job.difference(reference, job.run(trial)), "");
    ASSERT_EQ(shape_of(job.plan(trial)), Lines(shape.begin(), shape.end()));
    if (Recoveries recoveries; seed % 4 == 2) {
      ASSERT_EQ(job.difference(reference, job.run_with_crashes(trial, recoveries)), "") << "with crashes";
    }
    if (shards == 2 && !job.plan(trial).loops.empty()) {
      trial.options.disabled = {"pin"};
      ASSERT_EQ(job.difference(reference, job.run(trial)), "") << "with `pin` disabled";
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Programs, ProgramFile, testing::ValuesIn(program_files()), test_name);

TEST(ManyShards, AShardNumberNeedsMoreThanEightBits) {
  const Job job({"wide.clv",
                 "output o = range i in 0..3000 | group by k = i % 1500 { n = count() }\n"
                 "  | group { keys = count(), least = min(n), most = max(n) }"},
                {});
  const Outcome outcome = job.run({.options = {.shards = 260}});
  EXPECT_EQ(outcome.error, "");
  EXPECT_EQ(outcome.outputs.at("o"), "keys,least,most\n1500,2,2\n");
}

Job example(const std::string& name) {
  const fs::path path = project() / "examples" / (name + ".clv");
  return {{path, read_file(path)}, {}};
}

class Example : public testing::TestWithParam<std::string> {};

TEST_P(Example, RunsOnItsOwnSample) {
  const Job job = example(GetParam());
  const Outcome reference = job.run_reference();
  ASSERT_EQ(reference.error, "");
  EXPECT_GT(split_lines(reference.outputs.begin()->second).size(), 1);
  EXPECT_EQ(job.difference(reference, job.run({.options = {.shards = 4}, .batch_rows = 50})), "");
  Recoveries recoveries;
  EXPECT_EQ(job.difference(reference, job.run_with_crashes({.options = {.shards = 2}, .batch_rows = 50}, recoveries)),
            "");
}

INSTANTIATE_TEST_SUITE_P(Examples, Example,
                         testing::Values("sensors", "stations", "words", "hubs", "triangles", "commit", "ledger",
                                         "monitor", "pagerank", "components", "kmeans", "heat", "conjugate_gradient",
                                         "partitioned_store", "replicated_store", "monte_carlo", "sessions", "silence",
                                         "trades", "trending", "paxos", "parameter_server", "growing_graph", "store"),
                         test_name);

TEST(Examples, TheSamplesAreWhatTheirProgramMakes) {
  const Outcome outcome = example("samples").run({.options = {.shards = 2}});
  ASSERT_EQ(outcome.error, "");
  ASSERT_EQ(outcome.outputs.size(), 20);
  for (const auto& [name, text] : outcome.outputs) {
    EXPECT_TRUE(text == read_file(project() / "examples/data" / (name + ".csv"))) << name;
  }
}

/// The rows of a CSV text that holds only numbers.
std::vector<std::vector<double>> numbers_in(const std::string& text) {
  std::vector<std::vector<double>> rows;
  for (const std::string& line : split_lines(text.substr(text.find('\n') + 1))) {
    std::istringstream cells(line);
    std::vector<double>& row = rows.emplace_back();
    for (std::string cell; std::getline(cells, cell, ',');) row.push_back(std::stod(cell));
  }
  return rows;
}

TEST(Examples, ConjugateGradientLeavesASmallResidual) {
  const Outcome outcome = example("conjugate_gradient").run({.options = {.shards = 3}});
  ASSERT_EQ(outcome.error, "");
  std::map<double, double> solution;
  std::map<double, double> residual;
  for (const auto& row : numbers_in(outcome.outputs.at("solution"))) solution[row[0]] = row[1];
  for (const auto& row : numbers_in(read_file(project() / "examples/data/loads.csv"))) residual[row[0]] = row[1];
  for (const auto& entry : numbers_in(read_file(project() / "examples/data/matrix.csv"))) {
    residual.at(entry[0]) -= entry[2] * solution.at(entry[1]);
  }
  ASSERT_EQ(residual.size(), 36);
  for (const auto& [row, left] : residual) EXPECT_LT(std::abs(left), 1e-9) << "row " << row;
}

TEST(Examples, TheReadmeShowsWhatItsFirstCommandPrints) {
  const std::string alerts = example("sensors").run_reference().outputs.at("alerts");
  EXPECT_NE(read_file(project() / "README.md").find("```\n" + alerts + "```"), std::string::npos) << alerts;
}

}  // namespace
}  // namespace cleave::tests
