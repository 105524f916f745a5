#include "runtime/io/system.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <span>
#include <system_error>

#include "planner/ir/error.hpp"
#include "runtime/columns/value_text.hpp"

namespace cleave::io {
namespace {

/// The first descriptor is that of the event which throws Stopped. False at the deadline.
bool poll_until(std::span<pollfd> watched, Deadline deadline) {
  while (true) {
    int timeout = -1;
    if (deadline) {
      const auto left = std::chrono::ceil<std::chrono::milliseconds>(*deadline - std::chrono::steady_clock::now());
      timeout = std::max(0, static_cast<int>(left.count()));
    }
    const int ready = ::poll(watched.data(), watched.size(), timeout);
    if (watched.front().revents != 0) throw Stopped();
    if (ready >= 0) return ready > 0;
    if (errno != EINTR) fail_system("cleave", "wait for a descriptor");
  }
}

}  // namespace

void fail_system(std::string_view name, std::string_view action) {
  const std::string cause = std::generic_category().message(errno);
  throw RunError(fmt::format("{}: error: cannot {}: {}", name, action, cause));
}

void fail_at(std::string_view name, std::int64_t line, std::string_view cause) {
  throw RunError(fmt::format("{}:{}: error: {}", name, line, cause));
}

void fail_shortened(const std::string& name) {
  throw RunError(name + ": error: the file became shorter while it was being read");
}

std::optional<int> inherited_descriptor(std::string_view path, int dash) {
  if (path == "-") return dash;
  if (path == "/dev/stdin") return STDIN_FILENO;
  if (path == "/dev/stdout") return STDOUT_FILENO;
  if (path == "/dev/stderr") return STDERR_FILENO;
  for (const std::string_view folder : {"/dev/fd/", "/proc/self/fd/"}) {
    if (path.starts_with(folder)) return columns::parse_i32(path.substr(folder.size()));
  }
  return {};
}

std::size_t read_at(const Descriptor& file, std::string_view name, char* to, std::size_t size, std::uint64_t offset) {
  std::size_t done = 0;
  while (done < size) {
    const ssize_t got = ::pread(file.get(), to + done, size - done, static_cast<off_t>(offset + done));
    if (got == 0) break;
    if (got < 0 && errno != EINTR) fail_system(name, "read");
    done += std::max<ssize_t>(got, 0);
  }
  return done;
}

void write_at(const Descriptor& file, std::string_view name, std::string_view bytes, std::uint64_t offset) {
  for (std::size_t done = 0; done < bytes.size();) {
    const ssize_t put = ::pwrite(file.get(), &bytes[done], bytes.size() - done, static_cast<off_t>(offset + done));
    if (put < 0 && errno != EINTR) fail_system(name, "write");
    done += std::max<ssize_t>(put, 0);
  }
}

void read_pieces(const Descriptor& file, std::string_view name, std::uint64_t begin, std::uint64_t end,
                 const std::function<void(std::string_view)>& take) {
  std::string piece(std::min(end - begin, std::uint64_t{256} << 10), '\0');
  while (const std::size_t size = read_at(file, name, piece.data(), std::min(piece.size(), end - begin), begin)) {
    take({piece.data(), size});
    begin += size;
  }
}

void resize_file(const Descriptor& file, std::string_view name, std::uint64_t size) {
  if (::ftruncate(file.get(), static_cast<off_t>(size)) != 0) fail_system(name, "write");
}

std::string temporary_folder() {
  const char* const folder = std::getenv("TMPDIR");
  return folder != nullptr && *folder != '\0' ? folder : "/tmp";
}

Temporary open_temporary() {
  std::string name = std::filesystem::path(temporary_folder()) / "cleave-XXXXXX";
  Descriptor file(::mkostemp(name.data(), O_CLOEXEC));
  if (!file) fail_system(name, "write");
  ::unlink(name.c_str());
  return {std::move(name), std::move(file)};
}

void sync_to_disk(const Descriptor& file, std::string_view name) {
  // Some file systems cannot sync a folder.
  if (::fsync(file.get()) != 0 && errno != EINVAL) fail_system(name, "write");
}

void sync_to_disk(const std::string& path) {
  const Descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  // A folder may let us write without letting us list it.
  if (!file && errno == EACCES) return;
  if (!file) fail_system(path, "write");
  sync_to_disk(file, path);
}

Event::Event() : descriptor_(::eventfd(0, EFD_CLOEXEC)) {
  if (!descriptor_) fail_system("cleave", "open a descriptor");
}

void Event::raise() const { ::eventfd_write(descriptor_.get(), 1); }

bool wait_for(const Descriptor& descriptor, short events, const Event& stop, Deadline deadline) {
  pollfd watched[] = {{stop.descriptor().get(), POLLIN, 0}, {descriptor.get(), events, 0}};
  return poll_until(watched, deadline);
}

bool wait_for_input(const Descriptor& descriptor, const Event& end, const Event& stop, Deadline deadline) {
  pollfd watched[] = {
      {stop.descriptor().get(), POLLIN, 0}, {end.descriptor().get(), POLLIN, 0}, {descriptor.get(), POLLIN, 0}};
  poll_until(watched, deadline);
  return watched[1].revents != 0;
}

short poll_now(const Descriptor& descriptor, short events) {
  pollfd watched{descriptor.get(), events, 0};
  ::poll(&watched, 1, 0);
  return watched.revents;
}

}  // namespace cleave::io
