#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <filesystem>
#include <tuple>

#include "api/replies.hpp"
#include "cli/commands.hpp"
#include "cli/deploy/addresses.hpp"
#include "planner/deploy/schedulers.hpp"
#include "planner/frontend/bundle.hpp"
#include "planner/ir/wording.hpp"
#include "planner/plan/layout.hpp"
#include "runtime/io/access.hpp"
#include "runtime/io/connector.hpp"
#include "runtime/launch/local/binary.hpp"
#include "runtime/launch/local/memory_share.hpp"
#include "runtime/launch/remote/orders.hpp"

namespace cleave::cli {
namespace {

/// What a scheduler must find room for.
struct Demand {
  std::optional<std::size_t> nodes{};
  std::size_t workers = 0;
  std::size_t threads = 0;  ///< Of each worker; 0 if the user left it open.
  bool fixed = false;       ///< The number of workers does not depend on that of the slots.
  deploy::VolumeUse volume = deploy::VolumeUse::None;
  std::vector<std::string> addresses{};  ///< Of its sources, sinks and checkpoints.
};

bool is_local_file(const std::string& address) {
  const io::Storage* const storage = address.empty() ? nullptr : io::storage_of(address);
  return storage != nullptr && !storage->info().remote && !io::inherited_descriptor(io::Address(address).target(), 0);
}

deploy::VolumeUse volume_use(const ir::Graph& graph, const io::Bindings& bindings, const Arguments& arguments) {
  using enum deploy::VolumeUse;
  const bool written = std::ranges::any_of(bindings.sinks, is_local_file) || is_local_file(arguments.checkpoint);
  if (written || std::ranges::any_of(bindings.sources, is_local_file)) {
    if (arguments.private_volume) return Launcher;
    return written ? WorkersWrite : WorkersRead;
  }
  return arguments.rejects.empty() && arguments.report.empty() && graph.externs.empty() ? None : Launcher;
}

/// Marks each `--in` whose address has a query or a password.
void find_private_options(deploy::Job& job, const io::Bindings& bindings) {
  for (std::size_t option = 1; option < job.options.size(); ++option) {
    const auto is_named = [&](const std::string& source) {
      return job.options[option].ends_with(source) && io::Address(source).is_private();
    };
    if (job.options[option - 1] == "--in" && std::ranges::any_of(bindings.sources, is_named)) {
      job.private_options.push_back(option);
    }
  }
}

void refuse_if(bool given, std::string_view option, const Arguments& arguments) {
  if (!given) return;
  throw ProgramError(fmt::format("error: {} has no meaning with --to {}; leave it out", option, arguments.scheduler));
}

void require_work_for_each_node(const Demand& demand) {
  if (demand.nodes.value_or(1) <= demand.workers) return;
  throw ProgramError(
      fmt::format("error: --nodes {} would leave nodes idle, since the job has {}; lower it, or raise --shards",
                  demand.nodes.value_or(1), counted(demand.workers, "shard")));
}

std::string for_slurm(const deploy::Job& job, const Demand& demand, const io::Bindings& bindings,
                      const Arguments& arguments) {
  refuse_if(!arguments.image.empty(), "--image", arguments);
  refuse_if(arguments.private_volume, "--private-volume", arguments);
  deploy::SlurmRequest request{
      .binary = launch::binary_path(), .folder = std::filesystem::current_path(), .nodes = demand.nodes};
  if (demand.fixed) {
    require_work_for_each_node(demand);
    request.tasks = demand.workers;
  }
  if (demand.threads != 0) request.threads = demand.threads;
  for (std::size_t index = 0; index < job.private_options.size(); ++index) {
    warn(fmt::format(
        "an address may hold a key, so the script leaves it out; before `sbatch`, export {} as {} `--in` "
        "that has a query or a password",
        deploy::variable_of(job, job.private_options[index]).value(), index == 0 ? "the first" : "the next"));
  }
  warn_of_loopback(bindings);
  return deploy::slurm_script(job, request);
}

void make_output_private() {
  struct stat status{};
  if (::fstat(STDOUT_FILENO, &status) != 0 || !S_ISREG(status.st_mode)) return;
  // Some file systems accept a mode and ignore it.
  if (::fchmod(STDOUT_FILENO, S_IRUSR | S_IWUSR) == 0 && ::fstat(STDOUT_FILENO, &status) == 0 &&
      (status.st_mode & (S_IRWXG | S_IRWXO)) == 0) {
    return;
  }
  throw RunError(
      "error: the manifests hold keys, and the file on standard output cannot be made private; write to a file of "
      "your own, or pipe them to kubectl");
}

std::string for_kubernetes(deploy::Job job, const Demand& demand, const io::Bindings& bindings,
                           const Arguments& arguments) {
  refuse_if(!arguments.launching.listen.empty(), "--listen", arguments);
  refuse_if(!arguments.launching.worker_binary.empty(), "--worker-binary", arguments);
  refuse_if(arguments.shared_files, "--shared-files", arguments);
  if (arguments.image.empty()) {
    throw ProgramError("error: --to kubernetes needs --image; build one from Cleave's Containerfile");
  }
  require_work_for_each_node(demand);
  const transport::KeyPair launcher = transport::make_key_pair();
  const transport::KeyPair workers = transport::make_key_pair();
  const auto keys_of = [&](const transport::KeyPair& own) {
    return launch::format_keys({own, launcher.public_key, workers.public_key});
  };
  const std::size_t pods = demand.nodes.value_or(1);
  deploy::KubernetesRequest request{
      .image = arguments.image,
      .slots = std::vector<std::size_t>(pods, demand.fixed ? demand.workers / pods : 1),
      .cpus = (demand.workers + pods - 1) / pods * std::max<std::size_t>(demand.threads, 1),
      .volume = demand.volume,
      .launcher_keys = keys_of(launcher),
      .worker_keys = keys_of(workers)};
  for (std::size_t pod = 0; demand.fixed && pod < demand.workers % pods; ++pod) ++request.slots[pod];
  request.ports = listen_in_pod(job, bindings, arguments.launching.status);
  request.files = mount_configurations(job, bindings);
  if (job.is_service() && arguments.checkpoint.starts_with('/') && !arguments.checkpoint.starts_with("/data/")) {
    warn(arguments.checkpoint + ": this is not on the job's volume, so a new pod would lose it; give a relative path");
  }
  const io::Access access = io::access_for(demand.addresses);
  for (const auto& [name, value] : access.variables) request.variables[name] = value;
  for (const auto& [name, contents] : access.files) request.files[name] = contents;
  std::string manifests = deploy::kubernetes_manifests(job, request);
  make_output_private();
  return manifests;
}

}  // namespace

void deploy(const Arguments& arguments) {
  ir::Graph graph = load_program(arguments);
  checkpoint_period(arguments);
  Arguments as_run = arguments;
  as_run.resume |= !arguments.checkpoint.empty();
  deploy::Job job{
      .program = graph.source, .options = arguments.passed_on, .restarts = recovery_options(as_run).has_value()};
  if (arguments.scheduler != "slurm") job.program.text = frontend::bundle(graph.source);
  if (job.restarts && !arguments.resume) job.options.emplace_back("--resume");

  const io::Bindings bindings = bind_streams(graph, arguments);
  job.live = bindings.is_live();
  for (std::size_t input = 0; input < bindings.sources.size(); ++input) {
    if (io::Address(bindings.sources[input]).target() != "-") continue;
    throw ProgramError(
        fmt::format("error: a deployed job has no standard input; give `{}` a file or a socket with --in",
                    graph.inputs[input].name));
  }

  std::ignore = api::find_reply_routes(graph, bindings);
  find_private_options(job, bindings);

  const auto is_general = [](const std::string& shards) { return shards.find('=') == std::string::npos; };
  Demand demand{.threads = bindings.threads,
                .fixed = std::ranges::any_of(arguments.shards, is_general),
                .volume = volume_use(graph, bindings, arguments),
                .addresses = bindings.sources};
  demand.addresses.insert(demand.addresses.end(), bindings.sinks.begin(), bindings.sinks.end());
  if (job.restarts) demand.addresses.push_back(arguments.checkpoint);
  if (arguments.nodes) demand.nodes = parse_count("--nodes", *arguments.nodes, api::max_shards);
  const planner::Options planning =
      planning_options(graph, arguments, std::vector<deploy::Host>(demand.nodes.value_or(1)));
  demand.workers = plan::Layout(api::make_plan(std::move(graph), bindings.sources, planning)).workers();
  // Without --nodes, Slurm chooses how many there are.
  const std::size_t nodes = demand.nodes.value_or(arguments.scheduler == "slurm" ? demand.workers : 1);
  launch::require_memory(bindings.memory, (demand.workers + nodes - 1) / nodes);
  print(arguments.scheduler == "slurm" ? for_slurm(job, demand, bindings, arguments)
                                       : for_kubernetes(job, demand, bindings, arguments));
  if (job.live && !job.restarts) warn("without --checkpoint, this live job is not started again once it has stopped");
}

}  // namespace cleave::cli
