// The process around a worker::Worker: how it comes to be, its network, and its loop.

#include <fmt/format.h>
#include <sys/prctl.h>

#include <cstdio>
#include <cstdlib>

#include "planner/plan/layout.hpp"
#include "runtime/compiled/library.hpp"
#include "runtime/launch/launch.hpp"
#include "runtime/launch/local/binary.hpp"
#include "runtime/launch/local/local_workers.hpp"
#include "runtime/launch/local/machine.hpp"
#include "runtime/launch/local/memory_share.hpp"
#include "runtime/launch/local/parent_link.hpp"
#include "runtime/launch/local/sibling.hpp"
#include "runtime/launch/signals.hpp"
#include "runtime/worker/worker.hpp"
#include "transport/host_network.hpp"
#include "transport/wire.hpp"

namespace cleave::launch {
namespace {

constexpr std::size_t steps_between_readings = 8;

/// What an exception must not destroy: other hosts would see the links close, and the heartbeat reads the rest.
struct ProcessState {
  plan::Plan plan;
  std::optional<compiled::Library> library;
  std::optional<MemoryProfile> memory_profile;
  std::optional<transport::Gateway> gateway;
};

Siblings read_plan(std::string_view bytes, plan::Plan& plan) {
  if (const auto build = transport::decode_front<std::string>(bytes); !build.empty() && build != build_line()) {
    throw RunError(
        fmt::format("error: the workers have {}, and the launcher has {}; name the same build with --worker-binary, or "
                    "leave that out",
                    build_line(), build));
  }
  auto siblings = transport::decode_front<Siblings>(bytes);
  plan = transport::decode<plan::Plan>(bytes);
  return siblings;
}

/// Saves each sibling the loading. An `extern` library waits until they are forked, since it may start threads.
void load_early(ProcessState& state) {
  try {
    if (state.plan.externs.empty()) state.library.emplace(state.plan);
  } catch (const RunError&) {
    return;  // It is tried again, and reported, once the launcher listens for such errors.
  }
}

/// Returns in each of them.
void fork_siblings(const Siblings& siblings, ParentLink& parent) {
  auto* const pids = reinterpret_cast<pid_t*>(parent.memory()->at(siblings.pids));
  for (std::size_t self = 0, next = 1; next < siblings.numbers.size() && next <= 2 * self + 2; ++next) {
    if (!fork_sibling(pids[next])) continue;
    self = std::exchange(next, 2 * next);
    parent.become(siblings.numbers[self]);
    show_command_line(worker_title(parent.number()));
  }
}

/// Closes the listeners of the other workers' gateways.
void start_gateway(const Assignment& assignment, const std::shared_ptr<transport::SharedQueues>& queues,
                   std::size_t self, std::optional<transport::Gateway>& gateway) {
  for (std::size_t index = 0; index < assignment.gateways.size(); ++index) {
    transport::Descriptor listener(assignment.gateways[index].listener);
    if (assignment.gateways[index].worker != self) continue;
    gateway.emplace(queues, assignment.wiring, assignment.wiring.hosts.at(self), index + 1, std::move(listener),
                    assignment.keys, link_timing);
  }
}

/// A spin pays only if the worker that is awaited has a core of its own, and no link lies between the two.
bool may_spin(const plan::Plan& plan, const transport::Wiring& wiring) {
  return !plan.loops.empty() && wiring.endpoints.empty() && plan::Layout(plan).workers() <= cores_at_hand();
}

[[noreturn]] void work(ParentLink& parent, ProcessState& state) {
  auto& [plan, library, memory_profile, gateway] = state;
  const Siblings siblings = read_plan(parent.await_plan().bytes, plan);
  load_early(state);
  fork_siblings(siblings, parent);
  parent.beat();

  const std::size_t self = parent.number();
  const Assignment assignment = parent.await_assignment();
  io::adopt_access(assignment.bindings.access);
  const auto queues = std::make_shared<transport::SharedQueues>(parent.memory(), assignment.queues);
  start_gateway(assignment, queues, self, gateway);
  parent.start_heartbeat(plan, gateway ? &*gateway : nullptr);
  memory_profile.emplace(plan);
  if (!library) library.emplace(plan);
  transport::HostNetwork network(queues, assignment.wiring, self);
  MemoryShare share(assignment.bindings.memory.value());
  worker::Credit credit = share.credit();
  credit.paces_ranges = assignment.paces_ranges;
  const bool spins = may_spin(plan, assignment.wiring);
  std::optional<worker::Worker> worker;
  try {
    worker.emplace(plan, assignment.bindings, *library, self, network, credit,
                   worker::Disk{.wake = [&network] { network.wake(); }});
    for (std::size_t steps = 1; !worker->done(); ++steps) {
      if (!worker->step() && !worker->done()) spins && worker->is_in_round() ? network.wait_eagerly() : network.wait();
      if (steps % steps_between_readings != 0) continue;
      const std::size_t allocated = memory_profile->read();
      parent.beat_if_grown(allocated);
      share.trim(allocated);
    }
  } catch (const std::bad_alloc&) {
    // The figures are read now. Formatting them allocates, so that waits until the worker's memory is freed.
    memory_profile->read();
    throw;
  }
  // The system frees a large state much sooner than its destructors would.
  std::fflush(nullptr);
  std::_Exit(EXIT_SUCCESS);
}

}  // namespace

void serve(const Invitation& invitation) {
  ignore_ending_signals();
  ::prctl(PR_SET_NAME, "cleave");
  keep_freed_memory();
  ParentLink parent(invitation);
  ProcessState state;
  try {
    work(parent, state);
  } catch (const std::exception&) {
    parent.fail(state.memory_profile ? &*state.memory_profile : nullptr);
  }
}

}  // namespace cleave::launch
