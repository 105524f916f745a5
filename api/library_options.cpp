#include "api/library_options.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <chrono>
#include <filesystem>
#include <iterator>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "api/job.hpp"
#include "api/library_errors.hpp"
#include "api/library_worker.hpp"
#include "runtime/checkpoint/log_folder.hpp"
#include "runtime/checkpoint/store_folder.hpp"
#include "runtime/io/live/time_options.hpp"
#include "runtime/launch/faults/fault_schedule.hpp"

namespace cleave::api {
namespace {

std::size_t checked_shards(std::size_t shards) {
  if (shards != 0 && shards <= max_shards) return shards;
  throw BadCall(fmt::format("error: a job takes 1 to {} shards, not {}", max_shards, shards));
}

template <class Named>
std::vector<std::string> list_names(const std::vector<Named>& all) {
  std::vector<std::string> names;
  std::ranges::transform(all, std::back_inserter(names), &Named::name);
  return names;
}

void require_among(const std::vector<std::string>& names, const std::string& name, std::string_view kind) {
  if (std::ranges::find(names, name) != names.end()) return;
  throw BadCall(
      fmt::format("error: the program has no {} named `{}`, only `{}`", kind, name, fmt::join(names, "`, `")));
}

}  // namespace

ir::Graph with_taps(const ir::Graph& graph, const Program::Params& params, const JobOptions& options) {
  const frontend::Taps taps(options.taps.begin(), options.taps.end());
  ir::Graph tapped = with_bad_calls([&] { return check(graph.source, {params.begin(), params.end()}, taps); });
  std::vector<std::string> streams = list_names(tapped.outputs);
  streams.insert(streams.end(), tapped.lets.begin(), tapped.lets.end());
  for (const std::string& tap : taps) require_among(streams, tap, "output or `let`");
  return tapped;
}

void require_input(const ir::Graph& graph, std::string_view name) {
  std::vector<std::string> names = graph.unused_inputs;
  std::ranges::transform(graph.inputs, std::back_inserter(names), &ir::Input::name);
  if (std::ranges::find(names, name) != names.end()) return;
  throw BadCall(fmt::format("error: the program has no input named `{}`{}", name,
                            names.empty() ? "" : fmt::format(", only `{}`", fmt::join(names, "`, `"))));
}

std::vector<ir::Input> pushed_inputs(const ir::Graph& graph, const JobOptions& options) {
  std::vector<ir::Input> inputs = graph.inputs;
  const auto timed = [&](const std::string& name, std::string_view option) -> ir::Input& {
    require_among(list_names(graph.inputs), name, "input");
    const auto input = std::ranges::find(graph.inputs, name, &ir::Input::name);
    if (!input->watermark || input->fields[input->watermark->field].type.scalar != ir::Scalar::Time) {
      throw BadCall(
          fmt::format("error: JobOptions::{} needs a `watermark` on a `time` field of the input `{}`", option, name));
    }
    return inputs[input - graph.inputs.begin()];
  };
  for (const auto& [name, lead] : options.clocks) {
    timed(name, "clocks");
    if (lead <= Duration::zero() || lead > io::longest_time_option) {
      throw BadCall("error: JobOptions::clocks takes durations above 0 and up to 36,500 days");
    }
  }
  for (const std::string& name : options.stamps) {
    ir::Input& input = timed(name, "stamps");
    if (const auto watermark = std::exchange(input.watermark, {})) {
      input.fields.erase(input.fields.begin() + static_cast<std::ptrdiff_t>(watermark->field));
    }
  }
  return inputs;
}

std::string source_options(const ir::Input& input, const JobOptions& options) {
  // Whatever the plan, the sources are live: then a failure ends them all, and need not wait for `finish`.
  std::string text = fmt::format("live=yes&late={}", options.skip_late_rows ? "skip" : "stop");
  if (std::ranges::count(options.stamps, input.name) != 0) {
    text += "&stamp=" + input.fields[input.watermark.value().field].name;
  }
  if (const auto clock = options.clocks.find(input.name); clock != options.clocks.end()) {
    text += fmt::format("&clock={}us", clock->second.count());
  }
  return text;
}

planner::Options planning_options(const ir::Graph& graph, const JobOptions& options) {
  planner::Options planning{.shards = checked_shards(options.shards), .until_end = true};
  const std::vector<std::string> locations = list_names(graph.locations);
  for (const auto& [location, shards] : options.shards_at) {
    require_among(locations, location, "location");
    planning.shards_at[location] = checked_shards(shards);
  }
  if (options.live) {
    for (const ir::Input& input : graph.inputs) planning.live_inputs.insert(input.name);
  }
  planning.recoverable = !options.checkpoint.empty();
  return planning;
}

std::vector<deploy::Host> listed_hosts(const JobOptions& options) {
  if (options.nodes != 0 && !options.hosts.empty()) {
    throw BadCall("error: JobOptions::nodes makes its own hosts; leave out either it or JobOptions::hosts");
  }
  if (options.nodes > deploy::max_local_nodes) {
    throw BadCall(fmt::format("error: a job takes up to {} nodes, not {}", deploy::max_local_nodes, options.nodes));
  }
  if (options.nodes != 0) return deploy::local_nodes(options.nodes);
  if (options.hosts.empty()) return {};
  return with_bad_calls([&] { return deploy::read_hosts(options.hosts); });
}

launch::Options launching_options(const JobOptions& options) {
  std::vector<deploy::Host> hosts = listed_hosts(options);
  if (options.checkpoint_every < std::chrono::milliseconds(1) || options.checkpoint_every > std::chrono::days(365)) {
    throw BadCall("error: JobOptions::checkpoint_every takes a duration from 1 ms to 365 days");
  }
  launch::Options launching{.worker_binary = find_worker_binary(options.worker_binary),
                            .ssh = options.ssh,
                            .listen = options.listen,
                            .checkpoint_period = options.checkpoint_every};
  if (options.nodes != 0) launching.launcher = launch::Launcher::Nodes;
  if (!options.hosts.empty()) launching.launcher = launch::Launcher::Ssh;
  launching.hosts = std::move(hosts);
  return launching;
}

std::optional<checkpoint::Options> recovery_options(const Program::Params& params, const JobOptions& options) {
  if (options.upgrade != JobOptions::Upgrade::No && !options.resume) {
    throw BadCall("error: JobOptions::upgrade needs JobOptions::resume");
  }
  if (options.checkpoint.empty()) {
    if (options.resume) throw BadCall("error: JobOptions::resume needs a folder in JobOptions::checkpoint");
    return std::nullopt;
  }
  if (checkpoint::is_remote(options.checkpoint)) {
    throw BadCall(options.checkpoint +
                  ": error: pushed rows cannot be journalled on a server; name a folder on a disk");
  }
  // The command keeps the files of a live job that has finished. There are none here, so such a job starts over.
  std::error_code ignored;
  const bool finished =
      std::filesystem::exists(std::filesystem::path(options.checkpoint) / checkpoint::Folder::finished_name, ignored);
  checkpoint::Options recovery{.folder = options.checkpoint, .resume = options.resume && !finished};
  if (options.upgrade == JobOptions::Upgrade::Yes) recovery.upgrade = checkpoint::Upgrade::Yes;
  if (options.upgrade == JobOptions::Upgrade::Drop) recovery.upgrade = checkpoint::Upgrade::Drop;
  for (const auto& [name, value] : params) recovery.settings.push_back(fmt::format("{}={}", name, value));
  if (options.live) recovery.settings.emplace_back("JobOptions::live");
  return recovery;
}

std::vector<FaultOutcome> outcomes_of(const launch::FaultSchedule& faults) {
  std::vector<FaultOutcome> outcomes;
  std::ranges::transform(faults.outcomes(), std::back_inserter(outcomes), [](const launch::FaultOutcome& it) {
    return FaultOutcome{it.fault.text(), it.struck, it.rows_read, it.text};
  });
  return outcomes;
}

}  // namespace cleave::api
