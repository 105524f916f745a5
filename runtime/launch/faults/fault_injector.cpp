#include "runtime/launch/faults/fault_injector.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <exception>
#include <string>
#include <string_view>

#include "planner/ir/wording.hpp"
#include "planner/plan/layout.hpp"
#include "runtime/columns/batch.hpp"

namespace cleave::launch {
namespace {

std::string_view deed(Fault::Kind kind) {
  if (kind == Fault::Kind::Cut) return "cut the links of";
  return kind == Fault::Kind::Kill ? "killed" : "froze";
}

}  // namespace

FaultInjector::FaultInjector(FaultSchedule& schedule, const plan::Plan& plan, const std::vector<deploy::Host>& hosts,
                             const checkpoint::CheckpointStore* checkpoint_store)
    : schedule_(schedule), plan_(plan), hosts_(hosts), checkpoint_store_(checkpoint_store) {
  schedule.check(plan.locations, hosts);
}

FaultInjector::~FaultInjector() {
  try {
    if (!finished_) schedule_.end(rows_read_, "the job stopped after " + counted(rows_read_, "row"));
  } catch (const std::exception&) {
    return;  // The job's own failure is the better report.
  }
}

void FaultInjector::finish(std::uint64_t rows_read) {
  finished_ = true;
  schedule_.end(rows_read, "the job ended after " + counted(rows_read, "row"));
}

FaultInjector::Needs FaultInjector::begin_attempt() {
  phase_ = Phase::Idle;
  next_ = schedule_.next();
  if (!next_) return {};
  const std::uint64_t rows = next_->fault.rows;
  if (rows == 0 || !plan_.inputs.empty()) return {next_->victim.host};
  // Every worker may have a batch under way when the reading pauses.
  constexpr std::uint64_t batches_before_fault = 8;
  const std::uint64_t share = (rows - std::min(rows, checkpoint_rows_)) / plan::Layout(plan_).workers();
  return {next_->victim.host, std::clamp<std::uint64_t>(share / batches_before_fault, 1, columns::batch_rows)};
}

void FaultInjector::aim(worker::Coordinator& coordinator) {
  const std::optional<FaultSchedule::Entry> entry = schedule_.next();
  if (has_struck() || (phase_ != Phase::Idle && entry && entry->index == next_->index)) return;
  next_ = entry;
  checkpoint_rows_ = 0;
  if (!next_) {
    phase_ = Phase::Idle;
    return coordinator.pause_reading_at(std::nullopt);
  }
  const std::uint64_t read = coordinator.progress().rows_read;
  const std::uint64_t rows = next_->fault.rows;
  const std::uint64_t half = rows > read && checkpoint_store_ != nullptr ? (rows - read) / 2 : 0;
  phase_ = half == 0 ? Phase::ToFault : Phase::ToCheckpoint;
  coordinator.pause_reading_at(half == 0 ? rows : read + half);
}

bool FaultInjector::step(worker::Coordinator& coordinator, WorkerSet& worker_set) {
  rows_read_ = coordinator.progress().rows_read;
  while (coordinator.reading_paused()) {
    switch (phase_) {
      case Phase::ToCheckpoint:
        if (coordinator.is_checkpointing()) return false;
        checkpoints_before_ = checkpoint_store_->committed();
        coordinator.ask_checkpoint();
        phase_ = Phase::Checkpointing;
        break;
      case Phase::Checkpointing:
        if (coordinator.is_checkpointing()) return false;
        if (checkpoint_store_->committed() != checkpoints_before_) checkpoint_rows_ = rows_read_;
        coordinator.pause_reading_at(next_->fault.rows);
        phase_ = Phase::ToFault;
        break;
      case Phase::ToFault:
        if (!worker_set.started()) return false;
        if (strike(worker_set)) return true;
        aim(coordinator);
        break;
      case Phase::Idle:
      case Phase::Struck: return false;
    }
  }
  return false;
}

bool FaultInjector::strike(WorkerSet& worker_set) {
  const auto& [index, fault, victim] = next_.value();
  FaultOutcome outcome{index, fault, true, rows_read_, checkpoint_rows_};
  std::string& name = outcome.victim;
  if (victim.host) {
    name = "host " + hosts_[*victim.host].name;
    outcome.struck = worker_set.strike_host(fault.kind, *victim.host);
  } else {
    const std::size_t worker =
        plan::Layout(plan_).first(victim.location) + victim.member * plan_.locations[victim.location].shards;
    name = worker_set.strike_worker(fault.kind, worker + fault.shard);
  }
  if (outcome.struck) {
    phase_ = Phase::Struck;
    outcome.text = fmt::format("{} {} after {}", deed(fault.kind), name, counted(rows_read_, "row"));
    if (checkpoint_rows_ != 0) outcome.text += fmt::format(", with a checkpoint at {}", checkpoint_rows_);
  } else {
    outcome.text = fmt::format("never struck: {} has no worker", name);
  }
  schedule_.settle(outcome);
  return outcome.struck;
}

}  // namespace cleave::launch
