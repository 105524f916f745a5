#include "api/library_worker.hpp"

#include <fmt/format.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include <array>
#include <cstdlib>
#include <filesystem>
#include <mutex>
#include <set>
#include <sstream>

#include "runtime/columns/value_text.hpp"
#include "runtime/io/system.hpp"
#include "runtime/launch/local/child.hpp"
#include "runtime/launch/remote/orders.hpp"

namespace cleave::api {
namespace {

constexpr std::chrono::seconds version_patience{20};
constexpr std::string_view worker_hint = "set JobOptions::worker_binary to the `cleave` that came with this library";

bool is_executable(const std::filesystem::path& path) {
  std::error_code ignored;
  return std::filesystem::is_regular_file(path, ignored) && ::access(path.c_str(), X_OK) == 0;
}

std::string locate_worker(const std::string& name) {
  if (name.find('/') != std::string::npos) {
    if (is_executable(name)) return std::filesystem::absolute(name);
    throw RunError(fmt::format("error: there is no program at {} to run the shards; {}", name, worker_hint));
  }
  const char* const variable = std::getenv("PATH");
  std::istringstream folders(variable != nullptr ? variable : "/usr/bin:/bin");
  for (std::string folder; std::getline(folders, folder, ':');) {
    const std::filesystem::path candidate = std::filesystem::path(folder) / name;
    if (is_executable(candidate)) return std::filesystem::absolute(candidate);
  }
  throw RunError(fmt::format("error: there is no `{}` on the PATH to run the shards; {}", name, worker_hint));
}

/// Two connected sockets. Unlike a pipe, they raise no SIGPIPE.
struct SocketPair {
  SocketPair() {
    std::array<int, 2> ends{};
    if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0)
      io::fail_system("cleave", "open a socket");
    ours = io::Descriptor(ends[0]);
    theirs = io::Descriptor(ends[1]);
  }

  io::Descriptor ours;
  io::Descriptor theirs;
};

/// The start of the first line that it prints.
std::string ask_version(const std::string& path) {
  SocketPair sockets;
  ::shutdown(sockets.ours.get(), SHUT_WR);
  const launch::Child child(path, {"cleave", "--version"}, {}, {{sockets.theirs.get(), sockets.theirs.get()}});
  sockets.theirs = io::Descriptor();
  const io::Event never;
  const auto deadline = std::chrono::steady_clock::now() + version_patience;
  std::string said;
  std::array<char, 256> buffer{};
  while (said.size() < buffer.size() && said.find('\n') == std::string::npos &&
         io::wait_for(sockets.ours, POLLIN, never, deadline)) {
    const ssize_t got = ::read(sockets.ours.get(), buffer.data(), buffer.size());
    if (got <= 0) break;
    said.append(buffer.data(), got);
  }
  return said.substr(0, said.find('\n'));
}

struct VouchedPrograms {
  std::mutex mutex;
  std::set<std::string> stamps;
};

std::string stamp_of(const std::string& path) {
  struct stat status{};
  if (::stat(path.c_str(), &status) != 0) io::fail_system(path, "read");
  return fmt::format("{} {} {} {}.{} {}", status.st_dev, status.st_ino, status.st_size, status.st_ctim.tv_sec,
                     status.st_ctim.tv_nsec, path);
}

}  // namespace

std::string find_worker_binary(const std::string& name) {
  std::string path = locate_worker(name);
  // A program that has not changed is asked once, since that takes as long as a worker's start.
  static auto* const vouched = new VouchedPrograms;
  const std::string stamp = stamp_of(path);
  if (const std::lock_guard lock(vouched->mutex); vouched->stamps.contains(stamp)) return path;
  if (const std::string version = ask_version(path); version != launch::version_line()) {
    throw RunError(fmt::format("error: this library is {}, but `{} --version` says {}; {}", launch::version_line(),
                               path, columns::describe_text(version), worker_hint));
  }
  const std::lock_guard lock(vouched->mutex);
  vouched->stamps.insert(stamp);
  return path;
}

}  // namespace cleave::api
