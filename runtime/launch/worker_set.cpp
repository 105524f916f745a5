#include "runtime/launch/worker_set.hpp"

#include <fmt/format.h>

#include <numeric>
#include <random>

#include "runtime/launch/local/machine.hpp"
#include "transport/wire.hpp"

namespace cleave::launch {

WorkerSet::WorkerSet(const AttemptSpec& spec) : worker_directory_(spec.plan), host_pool_(spec.host_pool) {
  keep_freed_memory();
  std::random_device entropy;
  transport::Wiring wiring{.run = std::uniform_int_distribution<std::uint64_t>()(entropy),
                           .attempt = spec.attempt,
                           .hosts = std::vector<std::size_t>(worker_directory_.size() + 1)};
  host_pool_ == nullptr ? start_here(spec, std::move(wiring)) : start_on_hosts(spec, std::move(wiring));
}

void WorkerSet::start_here(const AttemptSpec& spec, transport::Wiring wiring) {
  const std::size_t workers = worker_directory_.size();
  reserve_descriptors(0);
  const auto queues = transport::make_host_queues(workers + 1, 0);
  network_.emplace(queues, wiring, workers);
  LocalWorkers::Spec all{spec.options.worker_binary, workers, std::vector<std::size_t>(workers)};
  std::iota(all.numbers.begin(), all.numbers.end(), 0);
  local_workers_.emplace(all, *queues, transport::encode(spec.plan));
  local_workers_->assign({std::move(wiring), queues->address(), spec.bindings, {}, {}, spec.credit.paces_ranges});
  for (std::size_t worker = 0; worker < workers; ++worker) worker_directory_[worker].host = host_name();
}

void WorkerSet::start_on_hosts(const AttemptSpec& spec, transport::Wiring wiring) {
  transport::Descriptor listener =
      host_pool_->start(spec.plan, spec.bindings, wiring, worker_directory_, spec.credit.paces_ranges);
  const auto queues = transport::make_host_queues(wiring.hosts.size(), 1);
  gateway_.emplace(queues, wiring, wiring.hosts.back(), 0, std::move(listener), host_pool_->keys(), link_timing);
  network_.emplace(queues, std::move(wiring), worker_directory_.size());
}

void WorkerSet::update_pids() {
  if (!local_workers_) return;
  const std::vector<std::int64_t> pids = local_workers_->pids();
  for (std::size_t worker = 0; worker < pids.size(); ++worker) worker_directory_[worker].pid = pids[worker];
}

void WorkerSet::listen() {
  for (const Status& status : local_workers_ ? local_workers_->listen() : host_pool_->listen()) hear(status);
}

void WorkerSet::hear(const Status& status) {
  update_pids();
  switch (status.kind) {
    case Status::Kind::Alive: return;
    case Status::Kind::ProgramError: throw ProgramError(status.message);
    case Status::Kind::RunError:
      if (host_pool_ == nullptr) throw RunError(status.message);
      // A file or a library may be missing on one host alone.
      throw RunError(fmt::format("{}\nThat was in {}", status.message, worker_directory_.name(status.worker)));
    case Status::Kind::InternalError:
      throw InternalError(fmt::format("{}, in {}", status.message, worker_directory_.name(status.worker)));
    case Status::Kind::Lost: worker_directory_.lose(status.worker, status.message);
  }
}

void WorkerSet::tick() {
  if (const std::optional<Status> loss = local_workers_ ? local_workers_->tick() : host_pool_->tick()) hear(*loss);
  try {
    if (gateway_) gateway_->check();
  } catch (const transport::LinkCut& cut) {
    worker_directory_.lose(cut.peer, "has been cut off from the launcher");
  }
}

std::string WorkerSet::strike_worker(Fault::Kind kind, transport::Peer worker) {
  update_pids();
  local_workers_ ? local_workers_->strike(kind, worker) : host_pool_->strike_worker(kind, worker);
  return worker_directory_.name(worker);
}

std::vector<WorkerFigures> WorkerSet::finish(const std::vector<worker::Counters>& counters) {
  update_pids();
  const std::vector<Usage> usages = local_workers_ ? local_workers_->finish() : host_pool_->finish();
  for (std::size_t worker = 0; worker < worker_directory_.size(); ++worker) {
    WorkerFigures& figures = worker_directory_[worker];
    figures.rows_in = counters.at(worker).rows_in;
    figures.bytes_sent = counters.at(worker).bytes_sent;
    figures.spilled_bytes = counters.at(worker).spilled_bytes;
    figures.cpu_seconds = usages.at(worker).cpu_seconds;
    figures.peak_rss_bytes = usages.at(worker).peak_rss_bytes;
  }
  return worker_directory_.all();
}

}  // namespace cleave::launch
