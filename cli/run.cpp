#include <fmt/format.h>

#include <algorithm>
#include <cstdio>
#include <iterator>
#include <memory>

#include "api/report.hpp"
#include "cli/commands.hpp"
#include "runtime/checkpoint/protection.hpp"
#include "runtime/io/connectors/file/parts.hpp"
#include "runtime/io/source.hpp"
#include "runtime/launch/faults/fault_schedule.hpp"

namespace cleave::cli {
namespace {

launch::Launcher chosen_launcher(const Arguments& arguments) {
  if (arguments.nodes) return launch::Launcher::Nodes;
  if (arguments.launcher.empty()) return arguments.hosts.empty() ? launch::Launcher::Local : launch::Launcher::Ssh;
  if (arguments.launcher == "ssh") return launch::Launcher::Ssh;
  if (arguments.launcher == "slurm") return launch::Launcher::Slurm;
  return arguments.launcher == "kubernetes" ? launch::Launcher::Kubernetes : launch::Launcher::Local;
}

bool has_several_destinations(const io::Bindings& bindings) {
  const auto is_elsewhere = [&](const std::string& sink) {
    return io::target_of({sink}) != io::target_of({bindings.sinks.front()});
  };
  return !bindings.rejects.empty() || std::ranges::any_of(bindings.sinks, is_elsewhere);
}

/// Null without `--fault`.
std::shared_ptr<launch::FaultSchedule> scheduled_faults(const Arguments& arguments) {
  std::vector<launch::Fault> faults;
  std::ranges::transform(arguments.faults, std::back_inserter(faults), launch::Fault::parse);
  if (faults.empty() || arguments.reference) return nullptr;
  return std::make_shared<launch::FaultSchedule>(faults, [](const launch::FaultOutcome& outcome) {
    std::fprintf(stderr, "%s: %s\n", outcome.fault.text().c_str(), outcome.text.c_str());
  });
}

void require_all_struck(const launch::FaultSchedule& schedule) {
  for (const launch::FaultOutcome& outcome : schedule.outcomes()) {
    if (!outcome.struck) throw RunError(fmt::format("error: the fault {} did not strike", outcome.fault.text()));
  }
}

}  // namespace

std::vector<deploy::Host> listed_hosts(const Arguments& arguments) {
  if (!arguments.nodes)
    return arguments.hosts.empty() ? std::vector<deploy::Host>() : deploy::read_hosts(arguments.hosts);
  const auto refuse_if = [](bool given, std::string_view option) {
    if (!given) return;
    throw ProgramError(
        fmt::format("error: --nodes starts its own hosts on this machine; leave out either it or {}", option));
  };
  refuse_if(!arguments.hosts.empty(), "--hosts");
  refuse_if(!arguments.launcher.empty() && arguments.launcher != "local", "--launcher");
  refuse_if(!arguments.launching.listen.empty(), "--listen");
  return deploy::local_nodes(parse_count("--nodes", *arguments.nodes, deploy::max_local_nodes));
}

launch::Options launching_options(const Arguments& arguments) {
  launch::Options options = arguments.launching;
  options.progress = true;
  if (arguments.on_stop == "drain") options.on_stop = launch::OnStop::Drain;
  options.checkpoint_period = checkpoint_period(arguments);
  options.launcher = arguments.reference ? launch::Launcher::Local : chosen_launcher(arguments);
  switch (options.launcher) {
    case launch::Launcher::Nodes: options.hosts = listed_hosts(arguments); break;
    case launch::Launcher::Local:
      if (arguments.hosts.empty() || arguments.reference) break;
      throw ProgramError("error: --launcher local runs every shard here; leave out either it or --hosts");
    case launch::Launcher::Slurm:
      if (!arguments.hosts.empty()) {
        throw ProgramError("error: --launcher slurm takes its hosts from the allocation; leave out --hosts");
      }
      options.hosts = deploy::slurm_hosts();
      break;
    case launch::Launcher::Ssh:
    case launch::Launcher::Kubernetes:
      if (arguments.hosts.empty()) {
        throw ProgramError(fmt::format("error: --launcher {} needs --hosts FILE", arguments.launcher));
      }
      options.hosts = listed_hosts(arguments);
  }
  return options;
}

void run(const Arguments& arguments) {
  ir::Graph graph = load_program(arguments);
  launch::Options launching = launching_options(arguments);
  launching.faults = scheduled_faults(arguments);
  const std::optional<checkpoint::Options> recovery = recovery_options(arguments);
  const planner::Options planning = planning_options(graph, arguments, launching.hosts);
  io::Bindings bindings = bind_streams(graph, arguments);
  bindings.shared_files = launching.hosts.empty() || arguments.shared_files;
  checkpoint::protect_checkpoints(arguments.checkpoint, bindings.sinks);
  checkpoint::protect_checkpoints(arguments.checkpoint, {arguments.rejects, arguments.report});
  if (recovery) io::refuse_folders(bindings.sinks, "--checkpoint cannot go with a folder of parts; name a file");

  if (!bindings.is_live()) launch::prefer_huge_pages();

  std::optional<api::ReportFile> report_file;
  if (!arguments.report.empty()) report_file.emplace(arguments.report);
  const auto before_commit = [&](const api::Report& report) {
    if (launching.faults) require_all_struck(*launching.faults);
    if (report_file) report_file->write(report);
  };
  api::Report report;
  try {
    report = arguments.reference ? api::run_reference(graph, bindings, before_commit)
                                 : api::run(std::move(graph), bindings, planning, launching, recovery, before_commit);
  } catch (const io::ReaderLeft& left) {
    if (recovery && has_several_destinations(bindings)) {
      throw RunError(fmt::format("{}, and the other outputs are not whole; `--resume` goes on", left.what()));
    }
    if (report_file) warn(arguments.report + " is not written, since the reader of the output ended the job early");
    return;
  }
  if (report_file) report_file->commit();
  api::warn_of_dropped(report.figures.dropped, arguments.rejects);
  // Kubernetes takes status 0 for a Job that is complete, even from a pod that it has evicted.
  if (report.figures.drained && launching.launcher == launch::Launcher::Kubernetes) {
    throw RunError("error: a signal drained the job before its inputs had ended, so it is not complete");
  }
}

}  // namespace cleave::cli
