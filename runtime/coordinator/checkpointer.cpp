#include "runtime/coordinator/checkpointer.hpp"

#include <algorithm>

#include "runtime/checkpoint/held_back.hpp"
#include "runtime/worker/checkpoints/snapshot.hpp"
#include "transport/tagged.hpp"

namespace cleave::worker {
namespace {

using checkpoint::CheckpointMetadata;

std::size_t input_read_by(const plan::Plan& plan, plan::StageId stage) {
  return std::get<plan::Read>(plan.stages[stage].action).input;
}

}  // namespace

Checkpointer::Checkpointer(CoordinatorContext& context, SplitAssigners& split_assigners, Outputs& outputs,
                           checkpoint::CheckpointStore& checkpoint_store, const std::optional<std::string>& metadata)
    : context_(context), split_assigners_(split_assigners), outputs_(outputs), checkpoint_store_(checkpoint_store) {
  message::Start start{.first_splits = std::vector<std::int64_t>(context.plan.inputs.size()),
                       .folder = checkpoint_store.shared_place(),
                       .attempt = checkpoint_store.attempt_name()};
  if (metadata) {
    auto saved = transport::decode_tagged<CheckpointMetadata>(*metadata);
    start.generation = generation_ = saved.generation + 1;
    start.loops = std::move(saved.loops);
    context.progress.rows_read = saved.rows_read;
    context.progress.bytes_read = saved.bytes_read;
    context.progress.bytes_written = saved.bytes_written;
    context.progress.dropped = {.late = saved.late_rows, .skipped = saved.skipped_rows, .failed = saved.failed_rows};
    for (auto& [stage, split_assigner] : split_assigners) {
      const std::size_t input = input_read_by(context.plan, stage);
      split_assigner.restore(saved.inputs.at(input));
      start.first_splits[input] = saved.inputs[input].splits;
    }
  }
  restorer_.emplace(context, checkpoint_store, std::move(start), std::bind_front(&Checkpointer::restore_own, this));
}

void Checkpointer::ask() { asked_ |= phase_ == Phase::Running; }

bool Checkpointer::is_idle() {
  const bool will_begin = asked_ && !began_last_ && context_.failures.empty();
  return phase_ == Phase::Running && !will_begin && checkpoint_store_.ready();
}

void Checkpointer::ask_last() {
  context_.defers_ends = !began_last_;
  held_ends_.release_pipes();
  checkpoint_store_.note_drain();
}

void Checkpointer::ask_suspension(bool hurried) {
  if (began_last_ && !context_.defers_ends) return;
  context_.defers_ends = suspends_ = true;
  hurried_ |= hurried;
  held_ends_.release_pipes();
}

bool Checkpointer::has_suspended() {
  return suspends_ && began_last_ && phase_ == Phase::Running && context_.failures.empty() && checkpoint_store_.ready();
}

void Checkpointer::note_stop(const Failure& failure) {
  const auto read = split_assigners_.find(failure.stage);
  if (read != split_assigners_.end()) checkpoint_store_.note_stop(read->second.input(), read->second.mark().cursor);
}

bool Checkpointer::is_last_due() const {
  if (!context_.defers_ends) return false;
  if (hurried_) return true;
  const auto is_spent = [](const auto& entry) { return entry.second.is_live() && entry.second.is_spent(); };
  const auto is_open = [](const auto& entry) { return entry.second.is_live() && !entry.second.is_spent(); };
  // An input that is held back until another ends would never be read to its end. Its unread rows are in the journal.
  return std::ranges::none_of(split_assigners_, is_open) ||
         (std::ranges::any_of(split_assigners_, is_spent) &&
          std::ranges::any_of(context_.plan.stages, checkpoint::may_hold_back));
}

void Checkpointer::run_on() {
  phase_ = Phase::Running;
  if (began_last_ && !suspends_) context_.defers_ends = false;
}

bool Checkpointer::step(bool idle) {
  const bool ready = checkpoint_store_.ready();
  switch (phase_) {
    case Phase::Restoring: return restore();
    case Phase::Running:
      if (!context_.failures.empty()) context_.held = false;
      if (!ready) return false;
      if (held_ends_.release_files(!context_.failures.empty() || (began_last_ && !suspends_))) return true;
      if (began_last_ || !context_.failures.empty()) return false;
      began_last_ = is_last_due();
      if (!std::exchange(asked_, false) && !began_last_ && !held_ends_.any_file_waits()) return false;
      settling_ = began_last_ && !hurried_;
      earlier_traffic_.reset();
      caught_up_ = false;
      probe();
      return true;
    case Phase::Probing:
      if (settling_ && hurried_) {
        end_settling();
        return true;
      }
      if (awaited_ != 0 || !idle) return false;
      check_answers();
      return true;
    case Phase::Saving: break;
    case Phase::Collecting: return acknowledge_files() || (awaited_ == 0 && relayed_.empty() && seal());
  }
  return false;
}

bool Checkpointer::restore() {
  if (!restorer_->done()) return restorer_->step();
  tell_all(message::Proceed{});
  phase_ = Phase::Running;
  return true;
}

void Checkpointer::restore_own(plan::StageId stage, columns::Batch batch) {
  if (split_assigners_.contains(stage)) return split_assigners_.at(stage).uncounted().restore(batch);
  if (context_.failed_rows->holds(stage)) return context_.failed_rows->restore(stage, batch);
  outputs_.at(stage)->restore(std::move(batch));
}

void Checkpointer::probe(std::vector<message::Lead> leads) {
  context_.held = true;
  answers_ = {.loops = std::vector<LoopMark>(context_.plan.loops.size())};
  fullest_.clear();
  standstill_.start();
  phase_ = Phase::Probing;
  tell_all(message::Probe{std::move(leads), ++probes_, !settling_});
}

void Checkpointer::end_settling() {
  settling_ = false;
  earlier_traffic_.reset();
  probe();
}

void Checkpointer::check_answers() {
  const Traffic& own = context_.mailbox.traffic();
  const Traffic traffic{answers_.traffic.sent + own.sent, answers_.traffic.received + own.received};
  if (!context_.failures.empty()) return proceed();
  if (std::exchange(earlier_traffic_, traffic) != traffic || traffic.sent != traffic.received) return probe();
  if (settling_) return end_settling();
  // Rows that wait in a merge would be saved, and be gone by the next checkpoint.
  if (!answers_.leads.empty() && !std::exchange(caught_up_, true)) {
    earlier_traffic_.reset();
    return probe(std::move(answers_.leads));
  }
  if (answers_.can_save) return save();
  if (held_ends_.any_file_waits()) held_ends_.release_files(true);
  if (!std::exchange(passed_over_, true)) {
    warn(
        "a checkpoint was passed over, since rows were waiting for a slow step or reader; until one is taken, a crash "
        "loses the work since the last");
  }
  proceed();
}

void Checkpointer::save() {
  phase_ = Phase::Saving;
  std::vector<message::Save> orders(awaited_ = context_.layout.workers());
  for (const auto& [copy, fullest] : fullest_) orders[fullest.worker].copies.push_back(copy.first);
  for (std::size_t worker = 0; worker < orders.size(); ++worker) {
    context_.mailbox.send(worker, std::move(orders[worker]));
  }
  const Progress& progress = context_.progress;
  CheckpointMetadata metadata{.generation = generation_,
                              .inputs = std::vector<InputMark>(context_.plan.inputs.size()),
                              .loops = answers_.loops,
                              .rows_read = progress.rows_read,
                              .bytes_read = progress.bytes_read,
                              .bytes_written = progress.bytes_written,
                              .late_rows = progress.dropped.late,
                              .skipped_rows = progress.dropped.skipped,
                              .failed_rows = progress.dropped.failed};
  std::vector<std::optional<io::Cursor>> cursors(metadata.inputs.size());
  for (auto& [stage, split_assigner] : split_assigners_) {
    const std::size_t input = input_read_by(context_.plan, stage);
    metadata.inputs[input] = split_assigner.mark();
    checkpoint_store_.add_hashed(input, split_assigner.take_hashed());
    cursors[input] = metadata.inputs[input].cursor;
  }
  held_ends_.note_spent_files();
  checkpoint_store_.begin(transport::encode_tagged(metadata), cursors);
  for (auto& [stage, split_assigner] : split_assigners_) {
    const columns::Batch dropped = split_assigner.uncounted().as_batch();
    if (dropped.rows != 0) checkpoint_store_.add(pack({Holder::Launcher, stage}, dropped));
  }
  context_.failed_rows->save([this](plan::StageId stage, const columns::Batch& rows) {
    checkpoint_store_.add(pack({Holder::Launcher, stage}, rows));
  });
  for (const auto& [stage, output] : outputs_) {
    output->save();
    unsaved_outputs_.push_back(stage);
  }
}

bool Checkpointer::seal() {
  for (; !unsaved_outputs_.empty(); unsaved_outputs_.pop_back()) {
    const plan::StageId stage = unsaved_outputs_.back();
    const std::optional<std::vector<columns::Batch>> saved = outputs_.at(stage)->take_saved();
    if (!saved) return false;
    for (const columns::Batch& batch : *saved) checkpoint_store_.add(pack({Holder::Launcher, stage}, batch));
  }
  checkpoint_store_.seal(std::exchange(chains_, {}), pause_seconds_);
  run_on();
  return true;
}

void Checkpointer::proceed() {
  tell_all(message::Proceed{});
  pause_seconds_ = standstill_.lap();
  context_.held = suspends_ && began_last_ && context_.failures.empty();
  if (phase_ != Phase::Saving) return run_on();
  phase_ = Phase::Collecting;
}

bool Checkpointer::acknowledge_files() {
  const std::size_t unwritten = checkpoint_store_.unwritten_files();
  const bool any = relayed_.size() > unwritten;
  for (; relayed_.size() > unwritten; relayed_.pop_front()) {
    context_.mailbox.send(relayed_.front().first, message::PartTaken{relayed_.front().second});
  }
  return any;
}

void Checkpointer::tell_all(const message::Recovery& order) {
  awaited_ = context_.layout.workers();
  context_.mailbox.broadcast(0, awaited_, order);
}

template <class Other>
void Checkpointer::take(transport::Peer /*from*/, Other& /*other*/) {
  throw transport::NetworkError("the launcher got a message that is for a worker");
}

void Checkpointer::receive(transport::Peer from, message::Recovery news) {
  std::visit([&](auto& one) { take(from, one); }, news);
}

void Checkpointer::take(transport::Peer from, message::Restored& restored) { restorer_->take(from, restored); }

void Checkpointer::take(transport::Peer /*from*/, message::Unreadable& unreadable) {
  checkpoint_store_.distrust(unreadable.error);
}

void Checkpointer::take(transport::Peer /*from*/, message::PartTaken& taken) { restorer_->acknowledge(taken.bytes); }

void Checkpointer::take(transport::Peer from, message::Quiet& quiet) {
  if (quiet.probe != probes_) return;
  --awaited_;
  answers_.traffic.sent += quiet.traffic.sent;
  answers_.traffic.received += quiet.traffic.received;
  answers_.can_save &= quiet.can_save;
  for (std::size_t loop = 0; loop < answers_.loops.size(); ++loop) {
    const LoopMark& mark = quiet.loops.at(loop);
    answers_.loops[loop] = {mark.started, mark.counter, mark.goes_on || answers_.loops[loop].goes_on,
                            mark.quiet_rounds};
  }
  for (message::Lead& lead : quiet.leads) {
    const auto same = std::ranges::find_if(answers_.leads, [&](const message::Lead& other) {
      return other.origin == lead.origin && other.member == lead.member;
    });
    if (same == answers_.leads.end()) {
      answers_.leads.push_back(std::move(lead));
    } else {
      same->frontier = std::max(same->frontier, lead.frontier);
    }
  }
  for (const message::Copy& copy : quiet.copies) {
    Fullest& fullest = fullest_[{copy.stage, context_.layout.worker_id(from).member}];
    // Of equals it is always the same, whose segments can then be kept.
    if (std::pair(copy.rows, fullest.worker) > std::pair(fullest.rows, from) || fullest.rows == 0) {
      fullest = {from, copy.rows};
    }
  }
}

void Checkpointer::take(transport::Peer /*from*/, message::Saved& /*saved*/) {
  if (--awaited_ == 0) proceed();
}

void Checkpointer::take(transport::Peer from, message::File& file) {
  context_.progress.launcher_data_bytes += file.bytes.size();
  relayed_.emplace_back(from, file.bytes.size());
  checkpoint_store_.put(std::move(file.name), std::move(file.bytes));
}

void Checkpointer::take(transport::Peer /*from*/, message::Filed& filed) {
  for (const std::string& part : filed.broadcast) {
    context_.progress.launcher_data_bytes += part.size();
    checkpoint_store_.add(part);
  }
  std::ranges::move(filed.chains, std::back_inserter(chains_));
  --awaited_;
}

void Checkpointer::take(transport::Peer /*from*/, message::Unwritten& unwritten) {
  throw checkpoint_store_.with_hint(unwritten.error);
}

}  // namespace cleave::worker
