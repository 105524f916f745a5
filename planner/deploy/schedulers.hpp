#pragma once

// What a scheduler needs to start `cleave run`. Whatever the user typed reaches that command unchanged.

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "planner/ir/error.hpp"

namespace cleave::deploy {

struct Job {
  ir::SourceText program;
  std::vector<std::string> options;  ///< Of `cleave run`, a word each; the launcher's own are added to them.
  bool restarts = false;             ///< The options resume from a checkpoint, so the job may be started again.
  bool live = false;
  /// The indices among `options` of those that may hold keys. The launcher takes them from its environment.
  std::vector<std::size_t> private_options{};

  /// It is to run for ever: a signal suspends it, and the scheduler then starts it again.
  [[nodiscard]] bool is_service() const { return live && restarts; }
};

/// How long a live job is given to stop, after a signal.
inline constexpr int stopping_seconds = 60;

/// The variable that holds one of the job's options, if that is private.
std::optional<std::string> variable_of(const Job& job, std::size_t option);

/// `cleave-` and what a DNS label can hold of the program's file name.
std::string job_name(const Job& job);

/// The text as one word of a POSIX shell, in quotes if it needs them.
std::string shell_word(std::string_view text);

struct SlurmRequest {
  std::string binary;
  std::string folder;                  ///< Relative paths start here.
  std::optional<std::size_t> nodes{};  ///< Without it, Slurm chooses.
  std::optional<std::size_t> tasks{};  ///< Without it, whole nodes with a task for each CPU.
  std::optional<std::size_t> threads{};
};

std::string slurm_script(const Job& job, const SlurmRequest& request);

/// Who mounts the job's volume. Each allows more than the one before.
enum class VolumeUse : std::uint8_t { None, Launcher, WorkersRead, WorkersWrite };

/// Where the launcher listens, on all its interfaces.
struct Ports {
  std::set<int> sources{};
  std::set<int> sinks{};  ///< Without those that are also a source's.
  std::optional<int> status{};

  [[nodiscard]] bool has(int port) const { return sources.contains(port) || sinks.contains(port) || status == port; }
  [[nodiscard]] int first_free_from(int port) const {
    while (has(port)) ++port;
    return port;
  }
};

/// Where the launcher's pod has `KubernetesRequest::files`.
inline constexpr std::string_view access_folder = "/etc/cleave/access";

struct KubernetesRequest {
  std::string image;
  std::vector<std::size_t> slots{1};  ///< Of each pod of workers.
  std::size_t cpus = 1;               ///< Of each pod.
  VolumeUse volume = VolumeUse::WorkersWrite;
  std::map<std::string, std::string> variables{};  ///< For the launcher's environment. They may hold keys.
  std::map<std::string, std::string> files{};      ///< Likewise: what the file holds that each is to name.
  std::string launcher_keys{};                     ///< The contents of the file that CLEAVE_KEYS_FILE names.
  std::string worker_keys{};
  Ports ports{};
};

/// YAML documents. Throws a ProgramError for text that Kubernetes cannot hold.
std::string kubernetes_manifests(const Job& job, const KubernetesRequest& request);

}  // namespace cleave::deploy
