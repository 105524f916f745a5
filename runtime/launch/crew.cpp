#include "runtime/launch/crew.hpp"

#include <fmt/format.h>

#include <array>
#include <climits>
#include <cstring>
#include <fstream>
#include <random>
#include <thread>

#include "runtime/launch/signals.hpp"
#include "transport/listener.hpp"
#include "transport/wire.hpp"

namespace cleave::launch {
namespace {

using namespace std::chrono_literals;

constexpr auto silence_allowed = 3s;
/// For a worker that is only waiting for its turn on a crowded machine.
constexpr auto starvation_allowed = 60s;
/// A closed connection is mostly a death, which is worth a short wait because it tells the user more.
constexpr auto wait_for_cause = 1s;

std::string host_name() {
  std::array<char, HOST_NAME_MAX + 1> name{};
  ::gethostname(name.data(), HOST_NAME_MAX);
  return name.data();
}

/// So many threads want a core that the launcher's own may be late in passing heartbeats on.
bool machine_is_crowded() {
  constexpr unsigned threads_per_core = 16;
  double average = 0;
  unsigned runnable = 0;
  std::ifstream("/proc/loadavg") >> average >> average >> average >> runnable;
  return runnable > threads_per_core * std::thread::hardware_concurrency();
}

/// ZeroMQ aborts when it runs out of descriptors, so they are counted beforehand. The workers inherit the limit.
void reserve_descriptors(std::size_t workers) {
  const rlim_t needed = 2 * workers + 64;
  rlimit limit{};
  ::getrlimit(RLIMIT_NOFILE, &limit);
  if (limit.rlim_max < needed) {
    throw RunError(
        fmt::format("error: {} shards need {} open files, and the limit is {}; use fewer --shards, or raise "
                    "`ulimit -n`",
                    workers, needed, limit.rlim_max));
  }
  limit.rlim_cur = limit.rlim_max;
  ::setrlimit(RLIMIT_NOFILE, &limit);
}

std::vector<transport::Listener> listen_undisturbed(std::size_t count) {
  const HeldSignals held;
  return transport::listen_locally(count);
}

std::vector<std::string> command_line(const Invitation& invitation) {
  return {"cleave",     "worker",
          "--number",   std::to_string(invitation.number),
          "--workers",  std::to_string(invitation.workers),
          "--run",      std::to_string(invitation.run),
          "--launcher", invitation.launcher};
}

double seconds(const timeval& time) { return static_cast<double>(time.tv_sec * 1'000'000 + time.tv_usec) / 1e6; }

}  // namespace

Crew::Crew(const plan::Plan& plan, const io::Bindings& bindings, const Options& options)
    : plan_(plan), layout_(plan), host_(host_name()), health_(layout_.workers()) {
  if (::access(options.worker_binary.c_str(), X_OK) != 0) {
    throw RunError(fmt::format("error: cannot start workers from {}: {}", options.worker_binary, std::strerror(errno)));
  }
  const std::size_t workers = layout_.workers();
  reserve_descriptors(workers);
  std::vector<transport::Listener> listeners = listen_undisturbed(workers + 2);
  transport::Listener control = std::move(listeners.back());
  listeners.pop_back();

  std::random_device entropy;
  Invitation invitation{.launcher = control.endpoint(),
                        .run = std::uniform_int_distribution<std::uint64_t>()(entropy),
                        .workers = workers};
  Assignment assignment{.mesh = {.run = invitation.run}, .bindings = bindings};
  std::vector<int> inherited{control.handle.get()};
  for (const transport::Listener& listener : listeners) {
    assignment.mesh.endpoints.push_back(listener.endpoint());
    inherited.push_back(listener.handle.get());
  }

  std::vector<int> sockets;
  for (; invitation.number < workers; ++invitation.number) {
    const transport::Descriptor socket = std::move(listeners[invitation.number].socket);
    sockets.push_back(socket.get());
    inherited.push_back(socket.get());
    children_.emplace_back(options.worker_binary, command_line(invitation), inherited);
    inherited.pop_back();
  }

  transport::Descriptor own_socket = std::move(listeners.back().socket);
  listeners.clear();
  control_.emplace(control_mesh(invitation), layout_.launcher(), std::move(control.socket));
  network_.emplace(assignment.mesh, layout_.launcher(), std::move(own_socket));
  const std::string encoded_plan = transport::encode(plan);
  for (std::size_t worker = 0; worker < workers; ++worker) {
    assignment.listener = sockets[worker];
    control_->send(worker, transport::encode(assignment) + encoded_plan);
  }
}

/// All are killed before any is waited for, so that they end side by side.
Crew::~Crew() {
  for (Child& child : children_) child.kill();
}

void Crew::listen() {
  while (const std::optional<transport::Message> message = control_->receive()) {
    hear(message->from, transport::decode<Status>(message->bytes));
  }
}

void Crew::hear(transport::Peer from, const Status& status) {
  const bool first_word = !std::exchange(health_.at(from).started, true);
  const auto forgive = [](Health& health) { health.silent_ticks = health.unexcused_ticks = 0; };
  forgive(health_[from]);
  if (first_word) {
    // While workers are still coming up, the rest may only be further back in the same queue.
    for (Health& other : health_) {
      if (!other.started) forgive(other);
    }
  }
  switch (status.kind) {
    case Status::Kind::Alive: return;
    case Status::Kind::PeerLost: return note_disconnected(status.peer < health_.size() ? status.peer : from);
    case Status::Kind::ProgramError: throw ProgramError(status.message);
    case Status::Kind::RunError: throw RunError(status.message);
    case Status::Kind::InternalError: throw InternalError(fmt::format("{}, in {}", status.message, name(from)));
    case Status::Kind::OutOfMemory: lose(from, "ran out of memory");
    case Status::Kind::Broken: lose(from, "failed: " + status.message);
  }
}

void Crew::note_disconnected(transport::Peer peer) {
  std::optional<int>& ticks = health_.at(peer).disconnected_ticks;
  ticks = ticks.value_or(0);
}

bool Crew::silent_too_long(std::size_t worker) const {
  const Health& health = health_[worker];
  const auto silence = health.silent_ticks * tick_period;
  if (silence <= silence_allowed) return false;
  if (silence > starvation_allowed || children_[worker].stopped()) return true;
  return health.unexcused_ticks * tick_period > silence_allowed && !children_[worker].runnable();
}

void Crew::tick() {
  for (std::size_t worker = 0; worker < children_.size(); ++worker) {
    if (const std::optional<std::string> ending = children_[worker].ending()) lose(worker, *ending);
  }
  const bool crowded = machine_is_crowded();
  for (std::size_t worker = 0; worker < children_.size(); ++worker) {
    Health& health = health_[worker];
    if (health.disconnected_ticks && ++*health.disconnected_ticks * tick_period > wait_for_cause) {
      lose(worker, "lost a connection");
    }
    ++health.silent_ticks;
    if (!crowded) ++health.unexcused_ticks;
    if (!silent_too_long(worker)) continue;
    const auto silence = health.silent_ticks * tick_period;
    lose(worker,
         fmt::format("{} {} s", health.started ? "has not answered for" : "did not start within", silence / 1s));
  }
}

std::vector<WorkerFigures> Crew::finish(const std::vector<worker::Counters>& counters) {
  for (Child& child : children_) child.kill();
  std::vector<WorkerFigures> figures;
  for (std::size_t worker = 0; worker < children_.size(); ++worker) {
    const plan::Seat& seat = layout_.seat(worker);
    const rusage& usage = children_[worker].usage();
    figures.push_back({.location = plan_.locations[seat.location].name,
                       .member = seat.member,
                       .shard = seat.shard,
                       .host = host_,
                       .pid = children_[worker].pid(),
                       .rows_in = counters.at(worker).rows_in,
                       .bytes_sent = counters.at(worker).bytes_sent,
                       .cpu_seconds = seconds(usage.ru_utime) + seconds(usage.ru_stime),
                       .peak_rss_bytes = static_cast<std::uint64_t>(usage.ru_maxrss) * 1024});
  }
  return figures;
}

std::string Crew::name(std::size_t worker) const {
  const plan::Seat& seat = layout_.seat(worker);
  return fmt::format("the worker for location {}, member {}, shard {} on host {} (pid {})",
                     plan_.locations[seat.location].name, seat.member, seat.shard, host_, children_[worker].pid());
}

void Crew::lose(std::size_t worker, std::string_view how) const {
  throw Aborted(fmt::format("error: {} {}", name(worker), how));
}

}  // namespace cleave::launch
