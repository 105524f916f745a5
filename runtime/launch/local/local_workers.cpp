#include "runtime/launch/local/local_workers.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <cstring>

#include "runtime/launch/local/binary.hpp"
#include "runtime/launch/local/machine.hpp"
#include "runtime/launch/local/memory_share.hpp"
#include "runtime/launch/local/sibling.hpp"
#include "runtime/launch/signals.hpp"
#include "transport/wire.hpp"

namespace cleave::launch {
namespace {

using namespace std::chrono_literals;

constexpr std::chrono::milliseconds silence_allowed = 3s;
/// For a worker that is only waiting for its turn on a crowded machine.
constexpr auto starvation_allowed = 60s;

std::vector<std::string> command_line(const Invitation& invitation) {
  std::vector<std::string> words = worker_title(invitation.number);
  words.insert(words.end(), {"--workers", std::to_string(invitation.workers), "--memory", invitation.memory});
  return words;
}

double seconds(const timeval& time) { return static_cast<double>(time.tv_sec * 1'000'000 + time.tv_usec) / 1e6; }

}  // namespace

std::string in_seconds(std::chrono::milliseconds time) {
  if (time >= 1s) return fmt::format("{} s", time / 1s);
  return fmt::format("{} s", std::chrono::duration<double>(time).count());
}

std::vector<std::string> worker_title(std::size_t number) {
  return {"cleave", "worker", "--number", std::to_string(number)};
}

LocalWorkers::LocalWorkers(const Spec& spec, const transport::SharedQueues& queues, const std::string& plan)
    : layout_{spec.workers},
      numbers_(spec.numbers),
      control_queues_(
          std::make_shared<transport::SharedQueues>(queues.memory(), layout_.count(), std::vector{layout_.parent()})),
      control_(control_queues_, layout_.parent()),
      children_(numbers_.size()),
      health_(numbers_.size()) {
  const std::string path = spec.binary.empty() ? "/proc/self/exe" : spec.binary;
  if (::access(path.c_str(), X_OK) != 0) {
    throw RunError(fmt::format("error: cannot start workers from {}: {}", path, std::strerror(errno)));
  }
  transport::SharedMemory& memory = *queues.memory();
  memory.root() = control_queues_->address();
  Siblings siblings{.pids = memory.allocate(numbers_.size() * sizeof(pid_t))};
  pids_ = reinterpret_cast<pid_t*>(memory.at(siblings.pids));
  if (spec.binary.empty() && can_fork_siblings()) siblings.numbers = numbers_;
  std::vector<std::size_t> readers(siblings.numbers.empty() ? numbers_.size() : 1);
  for (std::size_t index = 0; index < readers.size(); ++index) readers[index] = layout_.plan_of(numbers_[index]);
  const std::string build = Guest::is_this_thread() ? std::string() : build_line();
  control_.send(readers, layout_.parent(), transport::encode(build) + transport::encode(siblings) + plan);

  std::vector<int> inherited = spec.inherited;
  std::ranges::copy(queues.descriptors(), std::back_inserter(inherited));
  std::ranges::copy(control_queues_->descriptors(), std::back_inserter(inherited));
  for (std::size_t index = 0; index < readers.size(); ++index) {
    const Invitation invitation{memory.name(), numbers_[index], spec.workers};
    pids_[index] = children_[index].emplace(path, command_line(invitation), inherited).pid();
  }
}

/// All are killed before any is waited for, so that they end side by side. A worker forks only later ones, so each pid
/// is final once the earlier workers are gone.
LocalWorkers::~LocalWorkers() {
  for (std::size_t index = 0; index < children_.size(); ++index) {
    if (Child* const known = child(index)) known->kill();
  }
  for (std::size_t index = 0; index < children_.size(); ++index) {
    if (child(index) != nullptr) children_[index].reset();
  }
}

pid_t LocalWorkers::pid(std::size_t index) const { return std::atomic_ref(pids_[index]).load(); }

Child* LocalWorkers::child(std::size_t index) {
  if (!children_[index] && pid(index) != 0) children_[index].emplace(pid(index));
  return children_[index] ? &*children_[index] : nullptr;
}

void LocalWorkers::assign(Assignment assignment) {
  std::size_t& threads = assignment.bindings.threads;
  if (threads == 0) threads = std::max<std::size_t>(cores_at_hand() / numbers_.size(), 1);
  assignment.bindings.memory = share_of_memory(assignment.bindings.memory, numbers_.size());
  control_.send(numbers_, layout_.parent(), transport::encode(assignment));
}

bool LocalWorkers::started() const { return std::ranges::all_of(health_, &Health::started); }

std::vector<std::int64_t> LocalWorkers::pids() const {
  std::vector<std::int64_t> pids(numbers_.size());
  for (std::size_t index = 0; index < pids.size(); ++index) pids[index] = pid(index);
  return pids;
}

std::vector<Status> LocalWorkers::listen() {
  std::vector<Status> failures;
  while (control_.ready()) {
    const transport::Message message = *control_.receive();
    Health& health = note_alive(message.from);
    auto status = transport::decode<Status>(message.bytes);
    status.worker = message.from;
    if (status.kind == Status::Kind::Alive) {
      health.memory_profile = std::move(status.message);
    } else {
      failures.push_back(std::move(status));
    }
  }
  return failures;
}

std::size_t LocalWorkers::index_of(transport::Peer number) const {
  const auto found = std::ranges::lower_bound(numbers_, number);
  ensure(found != numbers_.end() && *found == number, "only a parent's own workers reach it");
  return found - numbers_.begin();
}

LocalWorkers::Health& LocalWorkers::note_alive(transport::Peer number) {
  Health& speaker = health_[index_of(number)];
  const auto forgive = [](Health& health) { health.silence = health.unexcused = {}; };
  forgive(speaker);
  if (std::exchange(speaker.started, true)) return speaker;
  // While some workers are still starting, the silent ones may only be waiting for a core.
  for (Health& other : health_) {
    if (!other.started) forgive(other);
  }
  return speaker;
}

bool LocalWorkers::silent_too_long(std::size_t index) {
  const Health& health = health_[index];
  const Child* const process = child(index);
  // One that is yet to be forked waits for an earlier one, which is silent too.
  if (health.silence <= (health.is_victim ? victim_silence_allowed : silence_allowed) || process == nullptr)
    return false;
  if (health.silence > starvation_allowed || process->stopped()) return true;
  return health.unexcused > silence_allowed && !process->runnable();
}

void LocalWorkers::strike(Fault::Kind kind, transport::Peer number) {
  const std::size_t index = index_of(number);
  Child* const process = child(index);
  ensure(process != nullptr && kind != Fault::Kind::Cut, "a fault kills or freezes a worker that has started");
  period_ = hurried_period;
  if (kind == Fault::Kind::Kill) return process->kill();
  health_[index].is_victim = true;
  process->freeze();
}

std::optional<Status> LocalWorkers::tick() {
  for (std::size_t index = 0; index < children_.size(); ++index) {
    Child* const process = child(index);
    std::optional<std::string> ending = process != nullptr ? process->ending() : std::nullopt;
    if (!ending) continue;
    const Health& health = health_[index];
    if (process->may_have_lacked_memory() && !health.memory_profile.empty()) {
      *ending += "; when it last reported, " + health.memory_profile;
    }
    return Status{Status::Kind::Lost, std::move(*ending), numbers_[index]};
  }
  const bool crowded = machine_is_crowded();
  for (std::size_t index = 0; index < children_.size(); ++index) {
    Health& health = health_[index];
    health.silence += period_;
    if (!crowded) health.unexcused += period_;
    if (!silent_too_long(index)) continue;
    const char* fault = health.started ? "has not answered for" : "did not start within";
    return Status{Status::Kind::Lost, fmt::format("{} {}", fault, in_seconds(health.silence)), numbers_[index]};
  }
  return std::nullopt;
}

std::vector<Usage> LocalWorkers::finish() {
  for (std::size_t index = 0; index < children_.size(); ++index) {
    ensure(child(index) != nullptr, "a job has finished without one of its workers");
    children_[index]->kill();
  }
  std::vector<Usage> usages;
  usages.reserve(children_.size());
  for (std::optional<Child>& process : children_) {
    const rusage& usage = process->usage();
    usages.push_back({.cpu_seconds = seconds(usage.ru_utime) + seconds(usage.ru_stime),
                      .peak_rss_bytes = static_cast<std::uint64_t>(usage.ru_maxrss) * 1024});
  }
  return usages;
}

}  // namespace cleave::launch
