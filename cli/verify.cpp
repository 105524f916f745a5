#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <deque>
#include <iterator>
#include <utility>
#include <variant>

#include "api/bind.hpp"
#include "cli/commands.hpp"
#include "cli/scratch_folder.hpp"
#include "cli/verify/crashes.hpp"
#include "cli/verify/expectation.hpp"
#include "cli/verify/runs.hpp"
#include "cli/verify/suite.hpp"
#include "cli/verify/table.hpp"
#include "planner/ir/source.hpp"
#include "planner/ir/wording.hpp"
#include "runtime/io/source.hpp"

namespace cleave::cli {
namespace {

using Verdict = TestCase::Verdict;

ir::Graph load_with_expected_lets(Arguments arguments) {
  arguments.outputs = arguments.expected;
  return load_program(arguments);
}

/// What the command line asks for. All its mistakes are found before anything is run or written.
struct Test {
  explicit Test(const Arguments& arguments)
      : graph(load_with_expected_lets(arguments)),
        job(graph),
        layouts(layouts_to_try(graph, arguments)),
        bindings(bind_inputs(graph, arguments)),
        launching(launching_options(arguments)),
        updates(arguments.update),
        crashes(Crashes::of(arguments)) {
    if (launching.launcher == launch::Launcher::Kubernetes && crashes) {
      throw ProgramError("error: the pods of --launcher kubernetes serve one run; use --fault in place of --crashes");
    }
    if (launching.launcher == launch::Launcher::Kubernetes && layouts.size() > 1) {
      throw ProgramError("error: the pods of --launcher kubernetes serve one run; give --shards one count");
    }
    launching.progress = false;
    bindings.shared_files = launching.hosts.empty() || arguments.shared_files;
    for (std::size_t input = 0; input < bindings.sources.size(); ++input) {
      if (!io::is_live(bindings.sources[input])) continue;
      throw ProgramError(fmt::format("error: `verify` cannot read the live input `{}`; give it a file of those rows",
                                     graph.inputs[input].name));
    }
    api::check_options(graph, bindings);
    std::ranges::transform(arguments.faults, std::back_inserter(faults), launch::Fault::parse);
    const std::vector<std::string> files = api::match_outputs(graph, arguments.expected, "--expect");
    for (std::size_t output = 0; output < files.size(); ++output) {
      if (!files[output].empty()) expectations.emplace_back(graph, output, files[output], updates);
    }
    protect_files(arguments, files);
    check_largest_layout();
  }

  void check_largest_layout() {
    const auto shards = [](const ShardLayout& layout) { return layout.options.shards; };
    const plan::Plan plan = job.plan(bindings.sources, std::ranges::max(layouts, {}, shards).options);
    for (const launch::Fault& fault : faults) launch::find_victim(fault, plan.locations, launching.hosts);
  }

  void protect_files(const Arguments& arguments, std::vector<std::string> files) const {
    std::erase(files, "");
    const auto is_standard = [](const std::string& address) { return io::Address(address).target() == "-"; };
    if (std::ranges::count_if(files, is_standard) + std::ranges::count_if(bindings.sources, is_standard) > 1) {
      throw ProgramError("error: standard input can be read only once; give --expect a file");
    }
    std::vector<std::string> written{arguments.junit};
    if (updates) written.insert(written.end(), files.begin(), files.end());
    api::require_distinct_files(written);
    api::require_kept({arguments.program}, "the program", written);
    api::require_kept(ir::imported_files(graph.source), "a file that the program imports", written);
    api::require_kept(bindings.sources, "an input", written);
    api::require_kept({arguments.hosts}, "the hosts file", written);
    api::require_kept(files, "a file of expected values", {arguments.junit});
  }

  ir::Graph graph;  ///< As the reference runs it.
  api::JobBuilder job;
  std::vector<ShardLayout> layouts;
  io::Bindings bindings;
  launch::Options launching;
  bool updates;
  std::optional<Crashes> crashes;
  std::vector<launch::Fault> faults;
  std::vector<Expectation> expectations;
};

void throw_if_any(const std::vector<std::string>& failures) {
  if (!failures.empty()) throw RunError(fmt::format("{}", fmt::join(failures, "\n")));
}

/// Takes a test through its cases, the cheapest first, as far as the first layout that fails.
class Verifier {
 public:
  Verifier(Test& test, Suite& suite, const std::filesystem::path& folder)
      : test_(test),
        suite_(suite),
        copies_(folder),
        runs_(test.graph, test.job, test.bindings, test.launching, folder, copies_),
        reference_case_(suite.add("reference")) {
    for (const Expectation& expectation : test.expectations) {
      expectation_cases_.push_back(
          suite.add(fmt::format("{} {}", test.updates ? "update" : "expect", name_of(expectation))));
    }
    for (const ShardLayout& layout : test.layouts) {
      LayoutCases& cases = layout_cases_.emplace_back(LayoutCases{suite.add(layout.name)});
      for (const launch::Fault& fault : test.faults)
        cases.faults.push_back(suite.add(layout.name + ", " + fault.text()));
    }
    if (test.crashes) crash_case_ = suite.add(counted_crashes(test.crashes->count));
  }

  void run() {
    open_expectations();
    suite_.run(reference_case_, [&] { return run_reference(); });
    if (!test_.updates) check_expectations();
    for (std::size_t at = 0; at < test_.layouts.size(); ++at) try_layout(test_.layouts[at], layout_cases_[at]);
    if (test_.crashes) try_crashes(*test_.crashes);
    if (test_.updates) update_expectations();
  }

 private:
  struct LayoutCases {
    std::size_t agreement;
    std::vector<std::size_t> faults{};
  };

  [[nodiscard]] const ir::Output& output_of(const Expectation& expectation) const {
    return test_.graph.outputs[expectation.output()];
  }
  [[nodiscard]] const std::string& name_of(const Expectation& expectation) const { return output_of(expectation).name; }

  static std::string announced(std::string_view subject, std::string text) {
    print(fmt::format("{}: {}\n", subject, text));
    return text;
  }

  void open_expectations() {
    for (std::size_t at = 0; at < test_.expectations.size(); ++at) {
      suite_.prepare(expectation_cases_[at], [&, &expectation = test_.expectations[at]] {
        if (!test_.updates) return expectation.load(copies_);
        updated_files_.emplace_back(expectation.address(), output_of(expectation).fields);
      });
    }
  }

  std::string run_reference() {
    const std::optional<std::string>& failure = runs_.run_reference();
    if (!failure) return "";
    if (!test_.expectations.empty()) throw RunError(*failure + "\nThe program fails, so it has no values for --expect");
    // A program that asserts is a test, and a failure leaves some of its rows unchecked.
    const auto asserts = [](const ir::Node& node) { return std::holds_alternative<ir::Assert>(node.op); };
    if (std::ranges::any_of(test_.graph.nodes, asserts)) throw RunError(*failure);
    print(fmt::format("The reference fails:\n{}\n", *failure));
    return *failure;
  }

  /// The layouts must give the reference's bytes, so its values stand for theirs.
  void check_expectations() {
    std::vector<std::string> failures;
    for (std::size_t at = 0; at < test_.expectations.size(); ++at) try {
        suite_.run(expectation_cases_[at], [&, &expectation = test_.expectations[at]] {
          const columns::Batch got = runs_.reference_rows(expectation.output());
          expectation.check(got);
          return announced(name_of(expectation),
                           fmt::format("the values of {} ({})", expectation.file(), counted(got.rows, "row")));
        });
      } catch (const RunError& difference) {
        failures.emplace_back(difference.what());
      }
    throw_if_any(failures);
  }

  /// One run has all the faults. One that struck passes only if that run does.
  void try_layout(const ShardLayout& layout, const LayoutCases& cases) {
    std::vector<launch::FaultOutcome> outcomes;
    const auto note = [&](const launch::FaultOutcome& outcome) {
      outcomes.push_back(outcome);
      if (!outcome.struck) return;
      suite_.settle(cases.faults[outcome.index], Verdict::Failed,
                    fmt::format("{}, and the run at {} did not agree with the reference", outcome.text, layout.name));
      announced(layout.name, outcome.fault.text() + ": " + outcome.text);
    };
    suite_.run(cases.agreement, [&] { return announced(layout.name, runs_.run_sharded(layout, test_.faults, note)); });
    std::vector<std::string> failures;
    for (const launch::FaultOutcome& outcome : outcomes) {
      if (outcome.struck) {
        suite_.settle(cases.faults[outcome.index], Verdict::Passed, outcome.text);
        continue;
      }
      failures.push_back(fmt::format("error: at {}, the fault {} {}", layout.name, outcome.fault.text(), outcome.text));
      suite_.settle(cases.faults[outcome.index], Verdict::Failed, failures.back());
    }
    throw_if_any(failures);
  }

  void try_crashes(const Crashes& crashes) {
    suite_.run(crash_case_, [&] {
      const std::vector<ShardLayout> layouts = layouts_to_resume_on(test_.graph, test_.layouts);
      return announced(counted_crashes(crashes.count), survive_crashes(crashes, layouts, test_.job, runs_));
    });
  }

  /// No file takes its name until all are written.
  void update_expectations() {
    std::vector<std::size_t> rows;
    for (std::size_t at = 0; at < test_.expectations.size(); ++at) {
      suite_.prepare(expectation_cases_[at], [&] {
        const columns::Batch table = runs_.reference_rows(test_.expectations[at].output());
        updated_files_[at].write(table);
        rows.push_back(table.rows);
      });
    }
    for (std::size_t at = 0; at < test_.expectations.size(); ++at) {
      suite_.run(expectation_cases_[at], [&, &expectation = test_.expectations[at]] {
        updated_files_[at].commit();
        return announced(name_of(expectation),
                         fmt::format("written to {} ({})", expectation.file(), counted(rows[at], "row")));
      });
    }
  }

  Test& test_;
  Suite& suite_;
  Copies copies_;
  Runs runs_;
  std::deque<TableFile> updated_files_;
  std::size_t reference_case_;
  std::vector<std::size_t> expectation_cases_;
  std::vector<LayoutCases> layout_cases_;
  std::size_t crash_case_ = 0;
};

}  // namespace

void verify(const Arguments& arguments) {
  const ScratchFolder folder;
  Test test(arguments);
  Suite suite(arguments.program, arguments.junit);
  try {
    Verifier(test, suite, folder.path()).run();
  } catch (...) {
    // The test's failure matters more than that of its report.
    try {
      suite.finish();
    } catch (const RunError& unwritten) {
      warn(unwritten.what());
    }
    throw;
  }
  suite.finish();
}

}  // namespace cleave::cli
