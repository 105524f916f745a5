// The process around a worker::Worker: its sockets, its heartbeat, and its way of failing.

#include <sys/prctl.h>

#include <cstdio>
#include <cstdlib>
#include <mutex>
#include <thread>

#include "runtime/launch/control.hpp"
#include "runtime/launch/machine.hpp"
#include "runtime/launch/signals.hpp"
#include "runtime/operators/library.hpp"
#include "runtime/worker/worker.hpp"
#include "transport/wire.hpp"

namespace cleave::launch {
namespace {

/// For a port that a firewall closes. A link that is cut altogether is found sooner, by the stewards at its ends.
constexpr std::chrono::seconds dial_patience{6};

/// The worker's end of the control network. It lasts as long as the process.
class Lifeline {
 public:
  explicit Lifeline(const Invitation& invitation)
      : network_(control_mesh(invitation), invitation.number), launcher_(invitation.workers) {}

  /// Waits for the launcher's message, and then starts the heartbeat.
  transport::Message start() {
    network_.wait();
    transport::Message message = *network_.receive();
    std::thread([this] {
      while (true) {
        tell({});
        std::this_thread::sleep_for(heartbeat_period);
      }
    }).detach();
    return message;
  }

  /// Stays alive, so that the launcher hears the cause before any peer sees a closed connection.
  [[noreturn]] void fail(const Status& status) {
    tell(status);
    while (true) ::pause();
  }

 private:
  void tell(const Status& status) {
    const std::scoped_lock lock(mutex_);
    try {
      network_.send(launcher_, transport::encode(status));
    } catch (const std::exception&) {
      std::_Exit(EXIT_FAILURE);
    }
  }

  std::mutex mutex_;
  transport::SocketNetwork network_;
  transport::Peer launcher_;
};

/// The network belongs to the caller, so that an exception does not close it.
[[noreturn]] void work(std::string_view orders, std::size_t self, std::optional<transport::SocketNetwork>& network) {
  const auto assignment = transport::decode_front<Assignment>(orders);
  const auto plan = transport::decode<plan::Plan>(orders);
  network.emplace(assignment.mesh, self, transport::Descriptor(), assignment.keys, dial_patience);
  for (const int listener : assignment.listeners) network->listen(transport::Descriptor(listener));
  const operators::Library library(plan);
  worker::Worker worker(plan, assignment.bindings, library, self, *network);
  while (!worker.done()) {
    if (!worker.step() && !worker.done()) network->wait();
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
  Lifeline lifeline(invitation);
  const transport::Message orders = lifeline.start();
  std::optional<transport::SocketNetwork> network;
  using Kind = Status::Kind;
  try {
    work(orders.bytes, invitation.number, network);
  } catch (const ProgramError& error) {
    lifeline.fail({Kind::ProgramError, error.what()});
  } catch (const RunError& error) {
    lifeline.fail({Kind::RunError, error.what()});
  } catch (const transport::PeerLost& error) {
    lifeline.fail({.kind = Kind::Disconnected, .worker = error.peer});
  } catch (const std::bad_alloc&) {
    lifeline.fail({Kind::Lost, "ran out of memory"});
  } catch (const std::logic_error& error) {
    lifeline.fail({Kind::InternalError, error.what()});
  } catch (const std::exception& error) {
    lifeline.fail({Kind::Lost, std::string("failed: ") + error.what()});
  }
}

}  // namespace cleave::launch
