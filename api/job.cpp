#include "api/job.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>

#include "api/ports.hpp"
#include "api/program_words.hpp"
#include "api/skipping.hpp"
#include "planner/codegen/codegen.hpp"
#include "planner/frontend/program_file.hpp"
#include "planner/lowering/growth.hpp"
#include "planner/passes/relational/failing_rows.hpp"
#include "planner/plan/layout.hpp"
#include "runtime/checkpoint/log_folder.hpp"
#include "runtime/io/connectors/file/parts.hpp"
#include "runtime/io/partitions/path_pattern.hpp"
#include "runtime/io/partitions/protection.hpp"
#include "runtime/io/rereading.hpp"
#include "runtime/io/row_groups.hpp"
#include "runtime/io/sampling.hpp"
#include "runtime/io/source.hpp"
#include "runtime/launch/faults/fault_schedule.hpp"
#include "runtime/launch/signals.hpp"
#include "runtime/reference/constants.hpp"
#include "runtime/reference/reference.hpp"

namespace cleave::api {
namespace {

using Clock = std::chrono::steady_clock;

double seconds_since(Clock::time_point began) { return std::chrono::duration<double>(Clock::now() - began).count(); }

void protect_from_partitions(const ir::Graph& graph, const io::Bindings& bindings) {
  for (std::size_t output = 0; output < bindings.sinks.size(); ++output) {
    io::protect_inputs_from_partitions(bindings.sources, {bindings.sinks[output], graph.outputs[output].fields});
  }
}

/// What `fit_for_skipping` needs; empty unless the job may have a stored plan, and skips failures.
std::function<plan::Plan()> replanner(const ir::Graph& graph, const io::Bindings& bindings,
                                      const planner::Options& planning,
                                      const std::optional<checkpoint::Options>& recovery) {
  if (!bindings.skip_failures || !recovery || !recovery->resume) return {};
  return [graph, sources = bindings.sources, planning] { return make_plan(graph, sources, planning); };
}

}  // namespace

ir::Graph check(ir::SourceText source, const frontend::Settings& settings, const frontend::Taps& taps) {
  return planner::check(std::move(source), settings, taps);
}

ir::Graph load(const std::string& path, const frontend::Settings& settings, const frontend::Taps& taps) {
  return check({path, frontend::read_program(path)}, settings, taps);
}

planner::Options with_sources(planner::Options options, const ir::Graph& graph,
                              const std::vector<std::string>& sources) {
  options.evaluate = reference::evaluate_constant;
  options.statistics.evaluate = reference::evaluate_rows;
  for (std::size_t input = 0; input < sources.size(); ++input) {
    if (sources[input].empty()) continue;
    if (io::is_live(sources[input])) options.live_inputs.insert(graph.inputs[input].name);
    const ir::Input& declared = graph.inputs[input];
    if (const auto bytes = io::source_bytes(sources[input])) options.statistics.input_bytes[declared.name] = *bytes;
    if (io::is_cheap_to_reread(sources[input])) options.rereadable_inputs.insert(declared.name);
    options.statistics.samples.try_emplace(declared.name, io::sample_source(sources[input], declared.fields));
  }
  return options;
}

plan::Plan make_plan(ir::Graph graph, const std::vector<std::string>& sources, planner::Options options) {
  return JobBuilder(std::move(graph)).plan(sources, std::move(options));
}

plan::Plan JobBuilder::plan(const std::vector<std::string>& sources, planner::Options options) {
  options = with_sources(std::move(options), graph_, sources);
  if (options.recoverable && checked_) {
    graph_ = *std::exchange(checked_, std::nullopt);
    optimised_ = false;
  }
  if (!std::exchange(optimised_, true)) {
    if (!options.recoverable && !options.rereadable_inputs.empty()) checked_ = graph_;
    graph_ = planner::optimise(std::move(graph_), options);
  }
  plan::Plan plan = planner::plan_optimised(graph_, options);
  const std::size_t workers = plan::Layout(plan).workers();
  if (workers > max_shards) {
    throw ProgramError(
        fmt::format("error: this would start {} shards, and the most is {}; use fewer --shards", workers, max_shards));
  }
  return plan;
}

void compile(plan::Plan& plan, const std::optional<plan::Cpu>& hosts) {
  if (hosts) codegen::pack_libraries(plan);
  if (plan.code.empty()) return;
  const launch::HeldSignals held;
  plan.object = codegen::compile(plan.code, hosts, [&] { held.check(); });
}

void JobBuilder::compile(plan::Plan& plan, const std::optional<plan::Cpu>& hosts) {
  if (compiled_ && compiled_->code == plan.code && compiled_->hosts == hosts) {
    if (hosts) codegen::pack_libraries(plan);
    plan.object = compiled_->object;
    return;
  }
  api::compile(plan, hosts);
  compiled_ = {plan.code, hosts, plan.object};
}

Report run(ir::Graph graph, const io::Bindings& bindings, planner::Options planning, const launch::Options& launching,
           const std::optional<checkpoint::Options>& recovery, const BeforeCommit& before_commit) {
  JobBuilder job(std::move(graph));
  return run(job, bindings, std::move(planning), launching, recovery, before_commit);
}

Report run(JobBuilder& job, const io::Bindings& given, planner::Options planning, const launch::Options& options,
           const std::optional<checkpoint::Options>& recovery, const BeforeCommit& before_commit) {
  const Clock::time_point began = Clock::now();
  io::Bindings bindings = given;
  launch::Options launching = options;
  protect_from_partitions(job.graph(), bindings);
  // Rows may arrive as soon as a port is open, and a signal must not lose them.
  std::optional<launch::HeldSignals> held;
  if (recovery && bindings.is_live()) held.emplace();
  const Ports ports(job.graph(), bindings, &launching.status);
  launching.ready = [&ports, then = std::move(launching.ready)] {
    ports.announce();
    if (then) then();
  };
  if (recovery && checkpoint::is_remote(recovery->folder) && bindings.is_live()) {
    throw ProgramError(recovery->folder +
                       ": error: a live job cannot keep its checkpoints on a server, since it would lose the rows that "
                       "came after the last; name a folder on a disk");
  }
  if (launching.faults) launching.faults->fit_splits(bindings);
  planning.recoverable = recovery.has_value();
  for (std::size_t output = 0; output < bindings.sinks.size(); ++output) {
    const ir::Output& written = job.graph().outputs[output];
    if (io::names_folder(bindings.sinks[output])) {
      planning.parted_outputs.insert(written.name);
    } else if (io::has_row_groups(bindings.sinks[output], written.fields)) {
      planning.grouped_outputs.insert(written.name);
    }
    const auto pattern = io::PathPattern::of(io::Address(bindings.sinks[output]), written.fields);
    if (pattern && bindings.is_live()) planning.partitioned_outputs.emplace(written.name, pattern->keys());
  }
  const auto plan_again = replanner(job.graph(), bindings, planning, recovery);
  planning.failing_rows = failing_rows_of(bindings);
  plan::Plan plan = job.plan(bindings.sources, std::move(planning));
  if (launching.faults) launching.faults->check(plan.locations, launching.hosts);
  Report report{.compile_seconds = seconds_since(began)};
  std::optional<checkpoint::CheckpointStore> checkpoint_store;
  if (recovery) plan = checkpoint_store.emplace(with_words(*recovery, plan.source), plan, bindings).plan();
  if (checkpoint_store && checkpoint_store->had_finished()) {
    launch::release_hosts(launching);
    return report;
  }
  if (plan_again) fit_for_skipping(plan, plan_again);
  launching.ready = [warnings = planner::growth_warnings(plan), then = std::move(launching.ready)] {
    then();
    std::ranges::for_each(warnings, warn);
  };
  const auto timed_compile = [&](plan::Plan& chosen, const std::optional<plan::Cpu>& hosts) {
    const Clock::time_point compiling = Clock::now();
    job.compile(chosen, hosts);
    report.compile_seconds += seconds_since(compiling);
  };
  const auto tell = [&](const launch::Figures& figures) {
    if (before_commit) before_commit({seconds_since(began), report.compile_seconds, figures});
  };
  bindings.grant_access(recovery ? recovery->folder : "");
  report.figures = launch::run(std::move(plan), bindings, launching, timed_compile,
                               checkpoint_store ? &*checkpoint_store : nullptr, tell);
  report.wall_seconds = seconds_since(began);
  return report;
}

Report run_reference(const ir::Graph& graph, const io::Bindings& given, const BeforeCommit& before_commit) {
  const Clock::time_point began = Clock::now();
  io::Bindings bindings = given;
  protect_from_partitions(graph, bindings);
  const Ports ports(graph, bindings);
  const auto report_of = [&](io::Dropped dropped) {
    dropped.replies = ports.dropped_replies();
    return Report{.wall_seconds = seconds_since(began), .figures = {.dropped = dropped}};
  };
  const auto tell = [&](io::Dropped dropped) {
    if (before_commit) before_commit(report_of(dropped));
  };
  const ir::Graph skipping = passes::skip_failing_rows(graph, failing_rows_of(bindings));
  return report_of(reference::run(skipping, bindings, tell, [&] { ports.announce(); }));
}

}  // namespace cleave::api
