// The one process that stands for a host: it joins the launcher, runs the host's workers as its children, and ends them
// when the launcher is gone.

#include <fmt/format.h>
#include <sys/wait.h>

#include <algorithm>
#include <csignal>
#include <ctime>
#include <iostream>
#include <ranges>

#include "runtime/io/connectors/file/hidden_names.hpp"
#include "runtime/launch/local/binary.hpp"
#include "runtime/launch/local/local_workers.hpp"
#include "runtime/launch/local/machine.hpp"
#include "runtime/launch/remote/control_channel.hpp"
#include "runtime/launch/remote/orders.hpp"
#include "runtime/launch/signals.hpp"
#include "transport/listener.hpp"
#include "transport/wire.hpp"

namespace cleave::launch {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

constexpr auto dial_allowed = 3s;
/// Replaces `launcher_silence_allowed` on a host that a fault has struck, so that it does not outlast a short test.
constexpr auto victim_patience = 1s;

/// Has the kernel kill this process, and with it its children, unless it is fed. That works on a frozen process too.
class Watchdog {
 public:
  Watchdog() {
    sigevent event{};
    event.sigev_notify = SIGEV_SIGNAL;
    event.sigev_signo = SIGKILL;
    transport::checked(::timer_create(CLOCK_MONOTONIC, &event, &timer_), "cannot make a timer");
  }
  Watchdog(const Watchdog&) = delete;
  Watchdog& operator=(const Watchdog&) = delete;
  ~Watchdog() { ::timer_delete(timer_); }

  /// It bites a second after that time.
  void feed(std::chrono::seconds patience) {
    const itimerspec time{.it_value = {.tv_sec = patience.count() + 1}};
    ::timer_settime(timer_, 0, &time, nullptr);
  }

 private:
  timer_t timer_{};
};

/// The kernel does not let a Watchdog kill process 1, which a container's command is. So that one goes on in a child,
/// and stays only to reap orphans, and to pass on SIGTERM and the status. Call it before any thread is started.
void fork_if_init() {
  if (::getpid() != 1) return;
  static pid_t host_agent = 0;
  host_agent = transport::checked(::fork(), "cannot start the host agent");
  if (host_agent == 0) return;
  std::signal(SIGTERM, [](int signal) { ::kill(host_agent, signal); });
  int status = 0;
  while (::wait(&status) != host_agent) {
  }
  constexpr int killed = 128;
  ::_exit(WIFEXITED(status) ? WEXITSTATUS(status) : killed + WTERMSIG(status));
}

/// One connection to the launcher, which lasts for one attempt.
class HostAgent {
 public:
  HostAgent(const HostAndPort& launcher, std::size_t host, const transport::Keys& keys)
      : launcher_(launcher),
        keys_(keys),
        channel_(host_agent_mesh(transport::tcp_endpoint(launcher.host, launcher.port)), host, {}, keys, dial_allowed) {
    channel_.send(launcher_peer, fmt::format("{}\n{}", build_line(), transport::encode(plan::this_cpu())));
  }

  /// Nothing if the launcher is lost, or does not answer within `first_wait`.
  std::optional<Outcome> serve(std::chrono::seconds first_wait) {
    for (Clock::time_point due = Clock::now();;) {
      watchdog_.feed(patience_);
      // The link's state is read first, so that orders sent just before the launcher closed it are still obeyed.
      const transport::Link link = channel_.link(launcher_peer);
      while (const std::optional<transport::Message> message = channel_.receive()) {
        std::visit([this](const auto& order) { obey(order); }, transport::decode<Order>(message->bytes));
        if (outcome_) return outcome_;
      }
      if (link.closed || channel_.garbled()) break;
      if (link.silence > (link.heard ? patience_ : first_wait)) break;
      const std::chrono::milliseconds period = local_workers_ ? local_workers_->period() : tick_period;
      due = std::min(due, Clock::now() + period);
      const bool ticked = Clock::now() >= due;
      if (ticked) due = Clock::now() + period;
      if (watching_) watch(ticked);
      transport::await_readable({channel_.descriptor(), watching_ ? local_workers_->descriptor() : -1},
                                std::chrono::ceil<std::chrono::milliseconds>(due - Clock::now()));
    }
    // A launcher that was killed could not remove the names that it gave its outputs for the hosts. Its locks on
    // them may outlast its connections by a moment.
    if (!draft_prefixes_.empty()) std::this_thread::sleep_for(tick_period);
    std::ranges::for_each(draft_prefixes_, io::remove_abandoned);
    return std::nullopt;
  }

  [[nodiscard]] bool answered() const { return channel_.link(launcher_peer).heard; }

 private:
  /// The links to other hosts go to the last workers, since the first has the most other work.
  void start_workers(const order::Prepare& prepare) {
    reserve_descriptors(prepare.other_hosts);
    keep_freed_memory();
    if (!prepare.live) prefer_huge_pages();
    const std::string address = transport::local_address_towards(launcher_.host);
    LocalWorkers::Spec spec{.workers = prepare.workers, .numbers = prepare.numbers};
    answer::Ready ready{.endpoints = {""}};
    std::vector<transport::TcpListener> listeners;
    for (const std::size_t worker : prepare.numbers | std::views::reverse | std::views::take(prepare.other_hosts)) {
      const transport::TcpListener& listener = listeners.emplace_back(transport::listen_on_tcp(address));
      ready.endpoints.push_back(listener.endpoint());
      spec.inherited.push_back(listener.socket.get());
      gateways_.push_back({worker, listener.socket.get()});
    }
    queues_ = transport::make_host_queues(prepare.workers + 1, ready.endpoints.size());
    local_workers_.emplace(spec, *queues_, std::exchange(plan_, {}));
    ready_ = std::move(ready);
    watching_ = true;
  }

  /// A failure is reported as the loss of the host's first worker.
  void attempt(std::string_view failure, const auto& step) {
    try {
      step();
    } catch (const std::runtime_error& error) {
      constexpr std::string_view front = "error: ";
      std::string_view why = error.what();
      if (why.starts_with(front)) why.remove_prefix(front.size());
      give_up(Status{Status::Kind::Lost, fmt::format("{}: {}", failure, why), numbers_.at(0)});
    }
  }

  void obey(const order::Prepare& prepare) {
    numbers_ = prepare.numbers;
    // When all the pods of a job are deleted at once, the launcher still needs the workers for its last checkpoint.
    if (prepare.live) held_signals_.emplace();
    attempt("could not be started", [&] { start_workers(prepare); });
  }

  void obey(const order::Piece& piece) { plan_ += piece.bytes; }

  void obey(const order::Begin& begin) {
    draft_prefixes_ = begin.draft_prefixes;
    transport::Wiring wiring = begin.wiring;
    wiring.endpoints.back() = {transport::tcp_endpoint(launcher_.host, begin.launcher_port)};
    local_workers_.value().assign({wiring, queues_->address(), begin.bindings, gateways_, keys_, begin.paces_ranges});
    gateway_.emplace(queues_, wiring, wiring.hosts.at(numbers_.at(0)), 0, transport::Descriptor(), keys_, link_timing);
    watching_ = true;
  }

  void obey(const order::Stop& /*stop*/) {
    watching_ = false;
    tell(answer::Stopped{local_workers_.value().finish()});
  }

  void obey(const order::Leave& leave) { outcome_ = leave.outcome; }

  void obey(const order::Strike& strike) {
    if (strike.worker) return local_workers_.value().strike(strike.kind, *strike.worker);
    // The launcher now allows this host little silence, which would be no loss if the fault did nothing.
    channel_.hurry();
    patience_ = victim_patience;
    if (strike.kind == Fault::Kind::Cut) {
      channel_.cut();
      return gateway_.value().cut_host();
    }
    for (const std::size_t worker : numbers_) local_workers_.value().strike(strike.kind, worker);
    watchdog_.feed(patience_);
    if (strike.kind == Fault::Kind::Freeze) std::raise(SIGSTOP);
    std::raise(SIGKILL);
  }

  void watch(bool ticked) {
    for (Status& status : local_workers_->listen()) tell(std::move(status));
    if (ready_ && local_workers_->started()) {
      ready_->pids = local_workers_->pids();
      tell(*std::exchange(ready_, std::nullopt));
      watching_ = false;  // The workers are silent until they have their assignment.
      return;
    }
    if (!ticked) return;
    if (std::optional<Status> loss = local_workers_->tick()) return give_up(std::move(*loss));
    if (gateway_) attempt("has been cut off from the launcher", [&] { gateway_->check(); });
  }

  /// The attempt is over, and it is for the launcher to say what follows.
  void give_up(const Answer& answer) {
    tell(answer);
    watching_ = false;
  }

  void tell(const Answer& answer) { channel_.send(launcher_peer, transport::encode(answer)); }

  std::optional<HeldSignals> held_signals_;  ///< First, so that a signal takes effect once the workers are gone.
  const HostAndPort& launcher_;
  const transport::Keys& keys_;
  ControlChannel channel_;
  Watchdog watchdog_;
  std::chrono::seconds patience_ = launcher_silence_allowed;
  std::string plan_;
  std::vector<std::string> draft_prefixes_;
  std::vector<std::size_t> numbers_;  ///< Of its workers.
  std::shared_ptr<transport::SharedQueues> queues_;
  std::vector<GatewayDuty> gateways_;
  std::optional<answer::Ready> ready_;  ///< Until all the workers have started.
  std::optional<LocalWorkers> local_workers_;
  std::optional<transport::Gateway> gateway_;  ///< Has the link to the launcher.
  bool watching_ = false;
  std::optional<Outcome> outcome_;
};

/// For a host agent that the launcher started, and will start anew for another attempt.
void serve_once(const HostAndPort& launcher, std::size_t host) {
  const transport::Keys keys = read_keys(std::cin, "standard input");
  // Where one signal reaches every process of the job, it is the launcher's to act on.
  ignore_ending_signals();
  fork_if_init();
  std::optional<HostAgent> host_agent;
  try {
    host_agent.emplace(launcher, host, keys);
  } catch (const transport::NetworkError& error) {
    throw RunError(
        fmt::format("error: {}; give the launcher an address that this host can reach with --listen", error.what()));
  }
  if (!host_agent->serve(launcher_silence_allowed)) throw RunError("error: lost the launcher at " + launcher.text());
}

/// For a host agent that the cluster started, before or after the launcher.
void serve_every_attempt(const HostAndPort& launcher, std::size_t host, const transport::Keys& keys) {
  fork_if_init();
  std::string trouble;
  for (Clock::time_point contact = Clock::now(); Clock::now() - contact < pod_start_allowed;) {
    try {
      HostAgent host_agent(launcher, host, keys);
      const std::optional<Outcome> outcome = host_agent.serve(2s);
      if (outcome == Outcome::Finished) return;
      if (outcome == Outcome::Failed) throw RunError("error: the job failed; the launcher's log says why");
      if (host_agent.answered()) contact = Clock::now();
      trouble = "it does not answer, or has other keys";
    } catch (const transport::NetworkError& error) {
      trouble = error.what();
    }
    std::this_thread::sleep_for(tick_period);
  }
  throw RunError(fmt::format("error: could not join the launcher at {} within {} s: {}", launcher.text(),
                             pod_start_allowed.count(), trouble));
}

}  // namespace

void serve_host(const std::string& launcher, std::size_t host) {
  const HostAndPort address = HostAndPort::parse("--join", launcher);
  if (address.port == 0) throw ProgramError(fmt::format("error: --join takes HOST:PORT, not `{}`", launcher));
  if (host >= launcher_peer) throw ProgramError(fmt::format("error: --host takes a number below {}", launcher_peer));
  if (const std::optional<transport::Keys> keys = read_keys_file()) return serve_every_attempt(address, host, *keys);
  serve_once(address, host);
}

}  // namespace cleave::launch
