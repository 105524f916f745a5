#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>

#include "api/bind.hpp"
#include "api/report.hpp"
#include "cli/commands.hpp"
#include "runtime/io/source.hpp"

namespace cleave::cli {
namespace {

void mention_dropped(std::uint64_t rows, std::string_view kind, const std::string& rejects) {
  if (rows == 0) return;
  fmt::print(stderr, "warning: skipped {} {} row{}; {}\n", rows, kind, rows == 1 ? "" : "s",
             rejects.empty() ? "list them with --rejects FILE" : "see " + rejects);
}

}  // namespace

void run(const Arguments& arguments) {
  graph::Graph graph = load_program(arguments);
  const planner::Options planning = planning_options(graph, arguments);
  io::Bindings bindings = bind_inputs(graph, arguments);
  bindings.sinks = api::bind_sinks(graph, arguments.outputs);
  api::require_own_sinks_if_live(bindings.sources, bindings.sinks);
  std::vector<std::string> written = bindings.sinks;
  written.insert(written.end(), {arguments.rejects, arguments.report});
  api::require_distinct_files(written);

  // Workers inherit this, and get huge pages for their heaps. The first touch of one would stall a live job's rows.
  if (std::ranges::none_of(bindings.sources, io::is_live)) ::setenv("GLIBC_TUNABLES", "glibc.malloc.hugetlb=1", 0);

  std::optional<api::ReportFile> report_file;
  if (!arguments.report.empty()) report_file.emplace(arguments.report);
  launch::Options launching = arguments.launching;
  launching.progress = true;
  const api::Report report = arguments.reference ? api::run_reference(graph, bindings)
                                                 : api::run(std::move(graph), bindings, planning, launching);
  if (report_file) report_file->write(report);
  mention_dropped(report.figures.dropped.skipped, "bad", arguments.rejects);
  mention_dropped(report.figures.dropped.late, "late", arguments.rejects);
}

}  // namespace cleave::cli
