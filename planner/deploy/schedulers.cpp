#include "planner/deploy/schedulers.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

namespace cleave::deploy {
namespace {

/// What follows a launcher that was started in the background. Slurm does not requeue a job at its time limit.
constexpr std::string_view requeuing = R"(launcher=$!

# Only the launcher is signalled, so that the workers stay up for its last checkpoint.
suspend_job() { interrupted=yes; kill -TERM "$launcher" 2>/dev/null; }
out_of_time=
trap suspend_job INT TERM
trap 'out_of_time=yes; suspend_job' USR1
while interrupted=; wait "$launcher"; status=$?; [ "$interrupted" ]; do :; done
trap - INT TERM
if [ "$out_of_time" ]; then scontrol requeue "$SLURM_JOB_ID" || exit; fi
exit "$status"
)";

}  // namespace

// sbatch reads the script too: it refuses CR LF, and may take a line that starts with `#` for a directive. Empty
// quotes around a line break prevent both.
std::string shell_word(std::string_view text) {
  const auto plain = [](unsigned char c) {
    return std::isalnum(c) != 0 || std::string_view("_-./=:,+@").find(static_cast<char>(c)) != std::string_view::npos;
  };
  if (!text.empty() && std::ranges::all_of(text, plain)) return std::string(text);
  std::string word = "'";
  for (const char c : text) word += c == '\'' ? "'\\''" : c == '\n' ? "''\n''" : std::string(1, c);
  return word + "'";
}

std::optional<std::string> variable_of(const Job& job, std::size_t option) {
  const auto found = std::ranges::find(job.private_options, option);
  if (found == job.private_options.end()) return std::nullopt;
  return fmt::format("CLEAVE_SOURCE_{}", found - job.private_options.begin() + 1);
}

std::string job_name(const Job& job) {
  // Leaves room in a label of 63 for `-workers-1023`, or for `-launcher` and the hash of a StatefulSet's revision.
  const std::size_t longest = job.is_service() ? 43 : 48;
  std::string name = "cleave-";
  for (const unsigned char c : std::filesystem::path(job.program.path).stem().string()) {
    if (std::isalnum(c) != 0) {
      name += static_cast<char>(std::tolower(c));
    } else if (name.back() != '-') {
      name += '-';
    }
  }
  return name.substr(0, name.find_last_not_of('-', longest - 1) + 1);
}

// Directives have no quoting that holds for all text, so only numbers and the job's name go in them.
std::string slurm_script(const Job& job, const SlurmRequest& request) {
  std::string script = fmt::format("#!/bin/sh\n#SBATCH --job-name={}\n", job_name(job));
  if (request.nodes) script += fmt::format("#SBATCH --nodes={}\n", *request.nodes);
  script += request.tasks ? fmt::format("#SBATCH --ntasks={}\n", *request.tasks) : "#SBATCH --exclusive\n";
  if (request.threads) script += fmt::format("#SBATCH --cpus-per-task={}\n", *request.threads);
  script += job.restarts ? "#SBATCH --requeue\n#SBATCH --open-mode=append\n" : "#SBATCH --no-requeue\n";
  // The launcher alone is told before the time limit, at which srun may get SIGTERM too and kill the workers.
  if (job.is_service()) {
    script += fmt::format("#SBATCH --signal=B:USR1@{}\n", stopping_seconds);
  } else if (job.live) {
    script += "#SBATCH --signal=B:TERM@30\n";
  }

  const std::string& path = job.program.path;
  script += fmt::format("\ncd {} || exit\n{}{} run {} --launcher slurm", shell_word(request.folder),
                        job.is_service() ? "" : "exec ", shell_word(request.binary),
                        shell_word(path.starts_with('-') ? "./" + path : path));
  for (std::size_t option = 0; option < job.options.size(); ++option) {
    const std::string& word = job.options[option];
    const std::optional<std::string> variable = variable_of(job, option);
    script += word.starts_with("--") ? " \\\n  " : " ";
    script += variable ? fmt::format("\"${{{}:?}}\"", *variable) : shell_word(word);
  }
  return job.is_service() ? fmt::format("{} &\n{}", script, requeuing) : script + "\n";
}

}  // namespace cleave::deploy
