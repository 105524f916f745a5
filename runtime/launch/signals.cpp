#include "runtime/launch/signals.hpp"

#include <poll.h>
#include <sys/eventfd.h>

#include <array>
#include <atomic>
#include <string_view>

#include "runtime/launch/launch.hpp"
#include "transport/descriptor.hpp"

namespace cleave::launch {
namespace {

constexpr std::array ending_signals{SIGINT, SIGTERM, SIGHUP};

std::atomic<int> held_signal = 0;
/// Never closed, since a handler on another thread may be about to write to it.
std::atomic<int> held_event = -1;

thread_local int guest_stop = -1;

std::string_view message_for(int signal) {
  if (signal == SIGINT) return "error: stopped by SIGINT before the job was finished";
  if (signal == SIGTERM) return "error: stopped by SIGTERM before the job was finished";
  return "error: stopped by SIGHUP before the job was finished";
}

void exit_at_once(int signal) {
  const std::string_view message = message_for(signal);
  std::ignore = ::write(STDERR_FILENO, message.data(), message.size());
  std::ignore = ::write(STDERR_FILENO, "\n", 1);
  ::_exit(1);
}

void hold(int signal) {
  const int saved = errno;
  held_signal = signal;
  ::eventfd_write(held_event, 1);
  errno = saved;
}

/// Returns the action that it replaces.
struct sigaction handle(int signal, void (*handler)(int)) {
  struct sigaction previous{};
  ::sigaction(signal, nullptr, &previous);
  if (signal == SIGHUP && previous.sa_handler == SIG_IGN) return previous;
  struct sigaction action{};
  action.sa_handler = handler;
  action.sa_flags = SA_RESTART;
  ::sigaction(signal, &action, nullptr);
  return previous;
}

}  // namespace

void exit_on_ending_signals() {
  for (const int signal : ending_signals) handle(signal, exit_at_once);
  handle(SIGPIPE, SIG_IGN);
  handle(SIGXFSZ, SIG_IGN);  // A file that outgrows its limit is then a failed write like any other.
  handle(SIGCHLD, SIG_DFL);  // If this were inherited as ignored, no child could be waited for.
}

void ignore_ending_signals() {
  for (const int signal : ending_signals) handle(signal, SIG_IGN);
}

Guest::Guest(int stop) { guest_stop = stop; }

Guest::~Guest() { guest_stop = -1; }

bool Guest::is_this_thread() { return guest_stop >= 0; }

HeldSignals::HeldSignals() {
  if (Guest::is_this_thread()) return;
  if (held_event < 0) held_event = transport::checked(::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK), "cannot watch signals");
  eventfd_t earlier = 0;
  ::eventfd_read(held_event, &earlier);
  for (const int signal : ending_signals) previous_.emplace_back(signal, handle(signal, hold));
}

HeldSignals::~HeldSignals() {
  if (Guest::is_this_thread()) return;
  for (const auto& [signal, action] : previous_) ::sigaction(signal, &action, nullptr);
  if (const int signal = held_signal.exchange(0)) std::raise(signal);
}

int HeldSignals::descriptor() const { return Guest::is_this_thread() ? guest_stop : held_event.load(); }

void HeldSignals::check(const std::function<bool(int)>& take) const {
  if (Guest::is_this_thread()) {
    pollfd stop{guest_stop, POLLIN, 0};
    if (::poll(&stop, 1, 0) > 0) throw Aborted("error: the job was abandoned");
    return;
  }
  const int signal = held_signal.exchange(0);
  if (signal == 0) return;
  eventfd_t count = 0;
  ::eventfd_read(held_event, &count);
  if (!take || !take(signal)) throw Interrupted(std::string(message_for(signal)), signal);
}

}  // namespace cleave::launch
