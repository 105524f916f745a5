#include "cli/deploy/addresses.hpp"

#include <fcntl.h>
#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <string_view>
#include <vector>

#include "runtime/io/sockets.hpp"
#include "runtime/launch/status/status_server.hpp"

namespace cleave::cli {
namespace {

constexpr int usual_status_port = 9100;
/// A Secret holds 1 MiB in all.
constexpr std::uint64_t max_configuration_bytes = std::uint64_t{1} << 18;

std::vector<std::string> all_addresses(const io::Bindings& bindings) {
  std::vector<std::string> addresses = bindings.sources;
  addresses.insert(addresses.end(), bindings.sinks.begin(), bindings.sinks.end());
  return addresses;
}

/// Replaces the address wherever `--in` or `--out` has it.
void rebind(deploy::Job& job, const std::string& address, const std::string& replacement) {
  bool found = false;
  for (std::size_t option = 1; option < job.options.size(); ++option) {
    std::string& word = job.options[option];
    if ((job.options[option - 1] != "--in" && job.options[option - 1] != "--out") || !word.ends_with(address)) continue;
    word.replace(word.size() - address.size(), address.size(), replacement);
    found = true;
  }
  if (found) return;
  io::Address(address).refuse("in a pod this address must change; give it with --in, and not with `from`");
}

bool is_every_interface(std::string_view host) { return host == "*" || host == "0.0.0.0" || host == "[::]"; }

void warn_of_widening(const std::string& given, int port) {
  warn(fmt::format("{}: a Service could not reach that in a pod, so the job listens at *:{}, for the whole cluster",
                   given, port));
}

int listen_everywhere(deploy::Job& job, const std::string& text) {
  const io::Address address(text);
  const auto [host, port] = io::host_and_port(address);
  if (port == 0) address.refuse("a Service needs to know the port; choose one, such as 9000, in place of 0");
  if (is_every_interface(host)) return port;
  warn_of_widening(address.target(), port);
  rebind(job, text, std::string(text).replace(text.find("//") + 2, host.size(), "*"));
  return port;
}

/// Of several `--status`, the last counts.
int serve_status(deploy::Job& job, const std::string& status, const deploy::Ports& taken) {
  const io::HostAndPort given = status.empty() ? io::HostAndPort() : io::host_and_port(launch::status_address(status));
  if (taken.has(given.port)) {
    throw ProgramError(fmt::format("error: --status and a socket both have port {}; change one", given.port));
  }
  if (given.port != 0 && is_every_interface(given.host)) return given.port;
  const int port = given.port != 0 ? given.port : taken.first_free_from(usual_status_port);
  if (!status.empty()) warn_of_widening("--status " + status, port);
  job.options.insert(job.options.end(), {"--status", fmt::format("*:{}", port)});
  return port;
}

std::string read_configuration(const std::string& path) {
  const io::Descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file) io::fail_system(path, "read this file, which `config=` names");
  std::string contents;
  io::read_pieces(file, path, 0, max_configuration_bytes + 1, [&](std::string_view piece) { contents += piece; });
  if (contents.size() > max_configuration_bytes) {
    throw ProgramError(path + ": error: this is too large for `config=`, which takes a file of settings up to 256 KiB");
  }
  return contents;
}

}  // namespace

deploy::Ports listen_in_pod(deploy::Job& job, const io::Bindings& bindings, const std::string& status) {
  deploy::Ports ports;
  for (const std::string& source : bindings.sources) {
    if (io::Address(source).is_socket()) ports.sources.insert(listen_everywhere(job, source));
  }
  for (const std::string& sink : bindings.sinks) {
    if (!io::Address(sink).is_socket()) continue;
    if (const int port = listen_everywhere(job, sink); !ports.has(port)) ports.sinks.insert(port);
  }
  if (job.live) ports.status = serve_status(job, status, ports);
  return ports;
}

std::map<std::string, std::string> mount_configurations(deploy::Job& job, const io::Bindings& bindings) {
  std::map<std::string, std::string> files;
  std::map<std::string, std::string> names;
  const std::vector<std::string> addresses = all_addresses(bindings);
  for (const std::string& text : std::set(addresses.begin(), addresses.end())) {
    const std::optional<std::string> path = io::Address(text).option("config");
    if (!path) continue;
    const std::string& name = names.try_emplace(*path, fmt::format("CLEAVE_CONFIG_{}", names.size() + 1)).first->second;
    if (!files.contains(name)) files[name] = read_configuration(*path);
    const std::size_t option = std::min(text.find("?config="), text.find("&config="));
    const std::size_t value = text.find('=', option) + 1;
    rebind(job, text,
           std::string(text).replace(value, text.find('&', value) - value,
                                     std::string(deploy::access_folder) + "/" + name));
  }
  return files;
}

void warn_of_loopback(const io::Bindings& bindings) {
  for (const std::string& text : all_addresses(bindings)) {
    const io::Address address(text);
    if (!address.is_socket()) continue;
    const auto [host, port] = io::host_and_port(address);
    if (host != "localhost" && host != "[::1]" && !host.starts_with("127.")) continue;
    warn(fmt::format("{}: only clients on the job's first node can reach that; for the others, listen at *:{}",
                     address.target(), port));
  }
}

}  // namespace cleave::cli
