#include "runtime/launch/remote_shell.hpp"

#include <fcntl.h>
#include <fmt/format.h>

#include <array>
#include <filesystem>

#include "planner/deploy/schedulers.hpp"

namespace cleave::launch {
namespace {

struct Pipe {
  Pipe() {
    std::array<int, 2> ends{};
    transport::checked(::pipe2(ends.data(), O_CLOEXEC), "cannot make a pipe to a host");
    reading = transport::Descriptor(ends[0]);
    writing = transport::Descriptor(ends[1]);
  }

  transport::Descriptor reading;
  transport::Descriptor writing;
};

/// The arguments of a local shell that becomes `program`, which it looks up and may split into words.
std::vector<std::string> through_shell(const std::string& program, std::vector<std::string> arguments) {
  const bool is_path = program.find('/') != std::string::npos && ::access(program.c_str(), F_OK) == 0;
  arguments.insert(arguments.begin(),
                   {"sh", "-c", fmt::format("exec {} \"$@\"", is_path ? deploy::shell_word(program) : program), "sh"});
  return arguments;
}

std::vector<std::string> remote_command(const Options& options, std::size_t index, const HostAndPort& launcher) {
  const deploy::Host& host = options.hosts[index];
  const std::string binary =
      options.worker_binary.empty() ? std::filesystem::read_symlink("/proc/self/exe").string() : options.worker_binary;
  if (options.launcher == Launcher::Slurm) {
    // The one task may use all that the job has on its node, even beside the step of a lost attempt.
    return through_shell("srun", {"--nodes=1", "--ntasks=1", "--ntasks-per-node=1", "--nodelist=" + host.name,
                                  "--whole", "--overlap", "--cpu-bind=none", "--job-name=cleave", binary, "worker",
                                  "--join", launcher.text(), "--host", std::to_string(index)});
  }
  return through_shell(options.ssh, {host.user.empty() ? host.name : host.user + "@" + host.name,
                                     fmt::format("exec {} worker --join {} --host {}", deploy::shell_word(binary),
                                                 deploy::shell_word(launcher.text()), index)});
}

}  // namespace

RemoteShell::RemoteShell(const Options& options, std::size_t host, const HostAndPort& launcher,
                         const transport::Keys& keys)
    : program_(options.launcher == Launcher::Slurm ? "srun" : "ssh") {
  const Pipe input;
  const std::string lines = spell_keys(keys);
  transport::checked(static_cast<int>(::write(input.writing.get(), lines.data(), lines.size())),
                     "cannot pass the keys to a host");
  Pipe output;
  output_ = std::move(output.reading);
  ::fcntl(output_.get(), F_SETFL, O_NONBLOCK);
  child_.emplace("/bin/sh", remote_command(options, host, launcher), std::vector<int>(),
                 Child::Streams{input.reading.get(), output.writing.get()});
}

std::optional<std::string> RemoteShell::ending() {
  const std::optional<std::string> how = child_->ending();
  if (!how) return std::nullopt;
  return fmt::format("{} {}", program_, *how);
}

std::string RemoteShell::take_output() {
  std::array<char, std::size_t{1} << 16> chunk;
  const ssize_t count = ::read(output_.get(), chunk.data(), chunk.size());
  return {chunk.data(), static_cast<std::size_t>(std::max<ssize_t>(count, 0))};
}

}  // namespace cleave::launch
