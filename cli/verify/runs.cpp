#include "cli/verify/runs.hpp"

#include <fmt/format.h>

#include <memory>
#include <utility>

#include "cli/verify/agreement.hpp"
#include "cli/verify/table.hpp"
#include "planner/ir/wording.hpp"
#include "runtime/io/source.hpp"
#include "runtime/launch/worker_directory.hpp"

namespace cleave::cli {

Runs::Runs(const ir::Graph& graph, api::JobBuilder& job, io::Bindings bindings, launch::Options launching,
           std::filesystem::path folder, Copies& copies)
    : graph_(graph),
      job_(job),
      bindings_(std::move(bindings)),
      launching_(std::move(launching)),
      folder_(std::move(folder)),
      copies_(copies) {}

const std::optional<std::string>& Runs::run_reference() {
  for (std::size_t input = 0; input < bindings_.sources.size(); ++input) {
    std::string& source = bindings_.sources[input];
    if (std::string stand_in = copies_.repeatable(source); stand_in != source) {
      source = std::move(stand_in);
      // `--shared-files` speaks for the user's files, and the copy is in this machine's TMPDIR.
      bindings_.shared_files = launching_.hosts.empty();
    }
    // A missing file would fail every run alike, and pass for agreement.
    io::open_source(source, graph_.inputs[input].fields, bindings_.batch_rows, [] {});
  }
  reference_failure_ =
      attempt("reference", bindings_, [&](const io::Bindings& bound) { return api::run_reference(graph_, bound); });
  reference_failed_rows_ = failed_rows_;
  return reference_failure_;
}

columns::Batch Runs::reference_rows(std::size_t output) const {
  return read_table(file("reference", output), graph_.outputs[output].fields);
}

std::string Runs::run_sharded(const ShardLayout& layout, const std::vector<launch::Fault>& faults,
                              const launch::FaultSchedule::Listener& listener) {
  launch::Options launching = launching_;
  std::optional<checkpoint::Options> recovery;
  if (!faults.empty()) {
    launching.faults = std::make_shared<launch::FaultSchedule>(faults, listener);
    recovery = checkpoints(false);
  }
  const auto start = [&](const io::Bindings& bound) {
    return api::run(job_, bound, layout.options, launching, recovery);
  };
  return compare(layout.name, attempt("sharded", bindings_, start));
}

Runs::LegEnd Runs::run_leg(const Leg& leg) {
  launch::Options launching = launching_;
  launching.faults = std::make_shared<launch::FaultSchedule>(std::vector{leg.fault});
  launching.faults->forbid_restarts();
  const auto outcome = [&] {
    const std::vector<launch::FaultOutcome> all = launching.faults->outcomes();
    return all.empty() ? launch::FaultOutcome{.fault = leg.fault} : all.front();
  };
  const auto start = [&](const io::Bindings& bound) {
    return api::run(job_, bound, leg.layout.options, launching, checkpoints(leg.resumes));
  };
  try {
    const std::optional<std::string> failure = attempt("sharded", leg.bindings, start);
    return {outcome(), compare(leg.name, failure)};
  } catch (const launch::WorkerLost&) {
    if (!outcome().struck) throw;
    return {outcome()};
  }
}

/// The folder is emptied, unless it is to be resumed.
checkpoint::Options Runs::checkpoints(bool resume) const {
  checkpoint::Options options{.folder = folder_ / "checkpoints", .resume = resume};
  if (!resume) std::filesystem::remove_all(options.folder);
  return options;
}

std::string Runs::compare(const std::string& name, const std::optional<std::string>& failure) const {
  if (failure && reference_failure_ && fail_alike(*reference_failure_, *failure)) {
    return "fails as the reference does, so no rows were compared";
  }
  if (failure) {
    throw RunError(fmt::format("error: the run at {} fails, and the reference {}:\n{}", name,
                               reference_failure_ ? "fails in another way" : "does not", *failure));
  }
  if (reference_failure_) {
    throw RunError(fmt::format("error: the reference fails, and the run at {} does not", name));
  }
  std::uint64_t rows = 0;
  for (std::size_t output = 0; output < graph_.outputs.size(); ++output) {
    rows += compare_with_reference(graph_.outputs[output], name, file("reference", output), file("sharded", output));
  }
  if (failed_rows_ != reference_failed_rows_) {
    throw RunError(fmt::format("error: the run at {} skips {}, and the reference {}", name,
                               counted(failed_rows_, "failing row"), reference_failed_rows_));
  }
  const std::string skipped =
      failed_rows_ == 0 ? "" : fmt::format(", with {} skipped", counted(failed_rows_, "failing row"));
  return fmt::format("the same as the reference ({}{})", counted(rows, "row"), skipped);
}

/// JSON Lines, since it has a row to a line and tells a null from an empty text.
std::filesystem::path Runs::file(std::string_view run, std::size_t output) const {
  return folder_ / fmt::format("{}-{}.jsonl", run, output);
}

std::optional<std::string> Runs::attempt(std::string_view run, io::Bindings bindings,
                                         const std::function<api::Report(const io::Bindings&)>& start) {
  bindings.sinks.clear();
  for (std::size_t output = 0; output < graph_.outputs.size(); ++output) bindings.sinks.push_back(file(run, output));
  try {
    failed_rows_ = start(bindings).figures.dropped.failed;
    return std::nullopt;
  } catch (const launch::Aborted&) {
    throw;
  } catch (const RunError& error) {
    return copies_.with_original_names(error.what());
  }
}

}  // namespace cleave::cli
