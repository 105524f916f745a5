#include "api/tables/table_job.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <variant>

#include "api/default_shards.hpp"
#include "api/library_errors.hpp"
#include "api/library_internals.hpp"
#include "api/library_options.hpp"
#include "api/tables/frame.hpp"

namespace cleave::api {
namespace {

ir::Graph graph_for(const Program& program, const RunOptions& options) {
  const auto& checked = Internals::of(program);
  JobOptions tapping{.taps = options.job.taps};
  for (const auto& [name, address] : options.outputs) {
    if (std::ranges::count(checked.graph.outputs, name, &ir::Output::name) == 0) tapping.taps.push_back(name);
  }
  return tapping.taps.empty() ? checked.graph : with_taps(checked.graph, checked.params, tapping);
}

std::string checked_address(const std::string& name, const std::string& address) {
  if (!io::Address(address).target().empty()) return address;
  throw BadCall(fmt::format("error: the address of `{}` is empty; give a path", name));
}

}  // namespace

TableJob::TableJob(const Program& program, const Inputs& inputs, const RunOptions& options)
    : graph(graph_for(program, options)), hosts(listed_hosts(options.job)) {
  JobOptions job = options.job;
  if (job.live || !job.stamps.empty() || !job.clocks.empty()) {
    throw BadCall(
        "error: JobOptions::live, JobOptions::stamps and JobOptions::clocks are for rows that are pushed; give an "
        "address the option `live=yes`, `stamp=` or `clock=`");
  }
  job.shards = std::max<std::size_t>(job.shards, 1);
  planning = planning_options(graph, job);
  if (options.job.shards == 0) choose_default_shards(planning, graph, hosts);

  bindings = {.rejects = options.rejects, .threads = 0, .shared_files = hosts.empty(), .spill = job.spill};
  bindings.skip_failures = job.skip_failures;
  if (job.memory != 0) bindings.memory = job.memory;
  for (const auto& [name, given] : inputs) require_input(graph, name);
  for (const ir::Input& input : graph.inputs) bind_input(input, inputs, options);
  for (const ir::Output& output : graph.outputs) {
    const auto found = options.outputs.find(output.name);
    bindings.sinks.push_back(found != options.outputs.end() ? checked_address(output.name, found->second)
                                                            : tables[output.name].target());
  }
}

void TableJob::bind_input(const ir::Input& input, const Inputs& inputs, const RunOptions& options) {
  const auto found = inputs.find(input.name);
  if (found == inputs.end()) return bindings.sources.push_back(input.from);
  if (const auto* const address = std::get_if<std::string>(&found->second)) {
    return bindings.sources.push_back(checked_address(input.name, *address));
  }
  try {
    frames.emplace_back(input.name, Internals::of(std::get<Frame>(found->second)).columns_for(input), input.fields);
  } catch (const ProgramError& error) {
    throw BadRow(error.what());
  }
  const io::FrameChannel& frame = frames.back();
  bindings.sources.push_back(fmt::format("{}?bad={}&late={}", frame.target(), options.skip_bad_rows ? "skip" : "stop",
                                         options.job.skip_late_rows ? "skip" : "stop"));
  planning.statistics.input_bytes[input.name] = frame.bytes();
  planning.statistics.samples[input.name] = frame.sample();
  planning.rereadable_inputs.insert(input.name);
}

}  // namespace cleave::api
