#include "tests/jobs/simulation.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <chrono>
#include <deque>
#include <memory>
#include <optional>
#include <semaphore>
#include <thread>
#include <utility>
#include <vector>

#include "planner/plan/layout.hpp"
#include "runtime/compiled/library.hpp"
#include "runtime/coordinator/coordinator.hpp"
#include "runtime/io/connectors/file/file_writer.hpp"
#include "runtime/io/crc.hpp"
#include "tests/jobs/random.hpp"

namespace cleave::tests {
namespace {

using transport::Peer;

/// Far above what any test's job needs.
constexpr std::size_t steps_for_32_workers = 20'000'000;
/// Only a deadlock waits this long for the threads of sources and sinks.
constexpr std::chrono::seconds wake_limit{30};
constexpr std::size_t steps_between_feeds = 40;

/// The host of each process: all on one, each on its own, in runs of neighbours, or scattered.
std::vector<std::size_t> choose_hosts(const plan::Layout& layout, const Fate& fate, Random& random) {
  const std::size_t workers = layout.workers();
  const bool given = fate.hosts != 0;
  const std::size_t count =
      given ? fate.hosts : random.pick<std::size_t>({1, 2, 2, 3, 1 + random.below(workers), workers});
  const bool scattered = !given && random.one_in(3);
  std::vector<std::size_t> hosts(workers + 1);
  for (Peer peer = 0; peer < workers; ++peer) hosts[peer] = scattered ? random.below(count) : peer * count / workers;
  hosts.back() = given || random.one_in(2) ? count : random.below(count);
  return hosts;
}

/// In one attempt of four, every other host has a folder of its own at the checkpoint folder's path.
worker::Disk disk_of(Peer worker, std::size_t host, const Fate& fate, std::uint64_t seed) {
  if (fate.open_folder) return {.open = std::bind_front(fate.open_folder, worker)};
  if (seed % 4 != 3 || (host + seed / 4) % 2 == 0) return {};
  return {.open = [](const std::string& place) { return io::open_file_store(place + "-elsewhere"); }};
}

/// How the output files are divided between their writers: in small units, so that small outputs have many. Whole units
/// stand for the parts of an upload, which keep their size through all the attempts, and so the program chooses them.
std::optional<io::Units> choose_pages(const plan::Plan& plan, const Fate& fate, Random& random) {
  constexpr std::uint64_t doubles_every = 8;
  if (fate.hosts != 0) return io::largest_pages;
  Random of_job(io::crc_of(plan.source.text));
  if (of_job.one_in(3)) return io::Units{1 + of_job.below(60), doubles_every, true};
  return random.one_in(3) ? std::nullopt : std::optional(io::Units{1 + random.below(60), doubles_every});
}

std::vector<Peer> unfinished(const std::deque<worker::Worker>& workers) {
  std::vector<Peer> peers;
  for (Peer peer = 0; peer < workers.size(); ++peer) {
    if (!workers[peer].done()) peers.push_back(peer);
  }
  return peers;
}

}  // namespace

Simulated simulate(const plan::Plan& plan, const io::Bindings& bindings, worker::Credit credit, std::uint64_t seed,
                   const Fate& fate) {
  const plan::Layout layout(plan);
  const compiled::Library library(plan);
  Random random(seed);
  const std::vector<std::size_t> hosts = choose_hosts(layout, fate, random);
  SimulatedNetwork network(hosts, seed, fate.even_pace);
  const std::optional<io::Units> pages = choose_pages(plan, fate, random);
  for (std::size_t host = 0; pages && fate.hosts == 0 && host < layout.workers(); ++host) {
    if (random.one_in(4)) network.hide_drafts_from(host);
  }

  // A thread may still call the wake after its source or sink has gone.
  const auto wakes = std::make_shared<std::counting_semaphore<>>(0);
  const io::Wake wake = [wakes] { wakes->release(); };
  worker::Coordinator coordinator(plan, bindings, network.end_of(layout.launcher()), wake, credit,
                                  fate.checkpoint_store, pages);
  io::Bindings on_hosts = bindings;
  on_hosts.shared_files = false;
  std::deque<worker::Worker> workers;
  for (Peer peer = 0; peer < layout.workers(); ++peer) {
    worker::Disk disk = disk_of(peer, hosts[peer], fate, seed);
    if ((fate.blind_hosts >> hosts[peer] % 64 & 1) != 0) disk.prove = [](auto&&...) { return std::nullopt; };
    workers.emplace_back(plan, on_hosts, library, peer, network.end_of(peer), credit, std::move(disk));
  }

  if (fate.drains) coordinator.stop_live_inputs();
  const auto step = [](auto& process) { return !process.done() && process.step(); };
  const std::size_t step_limit = steps_for_32_workers * (1 + workers.size() / 32);
  for (std::size_t steps = 0; steps < step_limit; ++steps) {
    const bool has_saved_enough =
        fate.checkpoint_store != nullptr && fate.checkpoint_store->committed() == fate.crash_after_checkpoints;
    if (steps == fate.crash_at || has_saved_enough)
      return {steps, std::nullopt, coordinator.dismissed(), network.load()};
    if (fate.checkpoint_every != 0 && !coordinator.dismissed() && random.below(fate.checkpoint_every) == 0) {
      coordinator.ask_checkpoint();
      network.schedule(layout.launcher());
    }
    if (fate.feed && random.one_in(steps_between_feeds) && fate.feed(false)) network.schedule(layout.launcher());
    if (const std::optional<Peer> peer = network.next_turn()) {
      if (*peer == layout.launcher() ? step(coordinator) : step(workers[*peer])) network.schedule(*peer);
      // The disk takes no simulated time.
      while (*peer == layout.launcher() && fate.checkpoint_store != nullptr && !coordinator.dismissed() &&
             !fate.checkpoint_store->ready()) {
        std::this_thread::yield();
      }
      continue;
    }
    if (coordinator.done() && unfinished(workers).empty()) {
      coordinator.commit();
      return {steps, coordinator.progress().dropped, false, network.load(), coordinator.progress()};
    }
    // Wakes count only once all else is idle, which keeps the threads' timing out of the order as far as can be.
    const auto is_woken = [&] {
      return wakes->try_acquire() || (fate.feed && fate.feed(true)) || wakes->try_acquire_for(wake_limit);
    };
    if (coordinator.done() || !is_woken()) {
      throw Stuck(fmt::format("deadlock after {} steps; unfinished workers: {}", steps, unfinished(workers)));
    }
    network.schedule(layout.launcher());
  }
  throw Stuck(fmt::format("no end after {} steps; unfinished workers: {}", step_limit, unfinished(workers)));
}

}  // namespace cleave::tests
