#include "runtime/coordinator/coordinator.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "planner/plan/skipping.hpp"
#include "runtime/columns/position.hpp"
#include "runtime/coordinator/checkpointer.hpp"
#include "runtime/coordinator/input_alignment.hpp"
#include "runtime/worker/meter.hpp"

namespace cleave::worker {

namespace {

checkpoint::SourcesAndSinks open_sources_and_sinks(const plan::Plan& plan, const io::Bindings& bindings,
                                                   const io::Wake& wake) {
  io::protect_inputs(bindings);
  checkpoint::SourcesAndSinks ends;
  ends.sources.reserve(plan.inputs.size());
  for (const ir::Input& input : plan.inputs) {
    const std::string& address = bindings.sources[input.rereads.value_or(ends.sources.size())];
    ends.sources.push_back(
        io::open_source(address, input.fields, bindings.batch_rows, wake, {}, io::Splitting::Bundles, input.wanted));
  }
  const bool live = bindings.is_live();
  std::vector<io::SinkRequest> requests;
  requests.reserve(plan.outputs.size());
  for (const ir::Output& output : plan.outputs) {
    requests.push_back({bindings.sinks[requests.size()], output.fields, live});
  }
  ends.sinks = io::open_sinks(requests, wake);
  if (!bindings.rejects.empty()) ends.rejects = io::open_plain_sink(bindings.rejects, wake, live);
  return ends;
}

}  // namespace

struct Coordinator::State {
  State(CoordinatorContext made, const io::Bindings& bindings, const io::Wake& wake,
        checkpoint::CheckpointStore* checkpoint_store, std::optional<io::Units> pages)
      : context(std::move(made)), topology(context.plan) {
    const plan::Plan& plan = context.plan;
    ensure(plan.recoverable == (checkpoint_store != nullptr), "exactly a recoverable plan has a checkpoint store");
    context.progress.workers.resize(context.layout.workers());
    auto [ends, marks] = checkpoint_store != nullptr
                             ? checkpoint_store->start_attempt(wake)
                             : checkpoint::CheckpointStore::Attempt{open_sources_and_sinks(plan, bindings, wake)};
    sinks = std::move(ends.sinks);
    context.rejects = std::move(ends.rejects);
    context.switchboards = Switchboards(plan, bindings);
    context.owes_first_bad = context.owes_first_late = bindings.is_live();
    context.failed_rows.emplace(context, bindings.is_live());
    for (plan::StageId id = 0; id < plan.stages.size(); ++id) {
      if (const auto* read = std::get_if<plan::Read>(&plan.stages[id].action)) {
        split_assigners.try_emplace(id, context, id, std::move(ends.sources[read->input]), bindings, wake);
      } else if (const auto* write = std::get_if<plan::Write>(&plan.stages[id].action)) {
        outputs.emplace(id, make_output(context, bindings, id, *sinks[write->output], {pages}));
      }
    }
    alignment.emplace(plan, split_assigners);
    if (checkpoint_store != nullptr) checkpointer.emplace(context, split_assigners, outputs, *checkpoint_store, marks);
  }

  void dispatch(Message message) {
    std::visit(
        ir::Overloaded{
            [&](message::Rows& rows) { outputs.at(rows.stage)->receive(std::move(message)); },
            [&](message::Writing& writing) { outputs.at(writing.stage)->receive(std::move(message)); },
            [&](message::InputReport& report) {
              split_assigners.at(report.stage).receive(message.from, std::move(report));
            },
            [&](message::RangeBatch& batch) {
              context.progress.rows_read += batch.rows;
              waiting_ranges.emplace_back(message.from, batch);
            },
            [&](message::Round& round) { context.progress.round = round.counter; },
            [&](message::Failed& failed) { note_failure(failed, context.layout.worker_id(message.from).member); },
            [&](message::Skipped& skipped) { context.failed_rows->receive(std::move(skipped)); },
            [&](message::LimitProgress& progress) { note_limit(progress); },
            [&](message::CountersReport& gauge) {
              context.progress.workers.at(message.from) = std::move(gauge.counters);
              owe_counters.erase(message.from);
            },
            [&](message::Finished& last) {
              context.progress.workers.at(message.from) = std::move(last.counters);
              ++finished;
            },
            [&](message::Recovery& news) { checkpointer.value().receive(message.from, std::move(news)); },
            [](auto&) { throw transport::NetworkError("the launcher got a message that is not for it"); },
        },
        message.envelope);
  }

  void note_failure(const message::Failed& failed, std::size_t member) {
    const operators::RowFault& fault = failed.fault;
    const plan::Stage& stage = context.plan.stages[failed.stage];
    // Such a round is run again as a whole one.
    if (context.plan.is_by_changes(stage)) return;
    const bool from_right = ir::is_from_right(fault.fault);
    const plan::StageId origin =
        fault.position.empty() ? failed.stage : context.plan.stages[stage.inputs[from_right ? 1 : 0].stage].origin;
    const bool can_skip = ir::is_skippable(fault.fault) && plan::can_skip(context.plan, failed.stage);
    context.failures.push_back(
        {failed.stage, from_right, first_reading(context.plan, origin), fault.position, fault.span,
         ir::describe(context.plan.source, fault.span, fault.fault, fault.detail, name_row(origin, fault), can_skip),
         member, fault.rank});
    if (!fault.position.empty()) abandon(origin, fault.position);
  }

  [[nodiscard]] std::string name_row(plan::StageId origin, const operators::RowFault& fault) const {
    const plan::Stage& source = context.plan.stages[origin];
    const std::int64_t position = columns::leading_position(fault.position);
    if (split_assigners.contains(origin)) {
      if (const auto name = split_assigners.at(origin).name_row(position)) return *name;
    }
    if (std::holds_alternative<plan::Range>(source.action)) {
      return fmt::format("where {} = {}", source.fields[0].name, position);
    }
    return fault.values.empty() ? "" : "with " + fault.values;
  }

  /// Stops the source of a failed row, since its later rows cannot give an earlier failure. A source that feeds the
  /// right side of a `lookup` or `without` goes on, because rows of other sources wait for its end.
  void abandon(plan::StageId origin, const std::string& position) {
    const std::vector<bool> waiting = topology.waiting_for(origin, false);
    if (std::find(waiting.begin(), waiting.end(), true) != waiting.end()) return;
    if (split_assigners.contains(origin)) split_assigners.at(origin).cut();
    if (!std::holds_alternative<plan::Range>(context.plan.stages[origin].action)) return;
    tell_to_abandon(origin, position);
  }

  void tell_to_abandon(plan::StageId stage, const std::string& position) {
    const std::size_t location = context.plan.stages[stage].location;
    const plan::Location& at = context.plan.locations[location];
    context.mailbox.broadcast(context.layout.first(location), at.members * at.shards,
                              message::Abandon{stage, position});
  }

  /// Stops the timers of the loops over live spans. It comes before the ends of the inputs, and as with those, no
  /// checkpoint holds its effects.
  void tell_drain() {
    for (plan::StageId id = 0; id < context.plan.stages.size(); ++id) {
      const auto* const loop = std::get_if<plan::Loop>(&context.plan.stages[id].action);
      if (loop != nullptr && context.plan.loops[loop->loop].live) tell_to_abandon(id, {});
    }
  }

  /// Once a limit has its rows, stops its source and the stages in between.
  void note_limit(const message::LimitProgress& progress) {
    context.limits.receive(progress);
    context.failed_rows->settle();
    if (progress.state != message::LimitState::Reached) return;
    for (const plan::StageId stage : context.limits.upstream_of(progress.stage)) {
      if (split_assigners.contains(stage)) {
        split_assigners.at(stage).cut();
        split_assigners.at(stage).stop();
      } else if (context.plan.stages[stage].inputs.size() == 1) {
        // A stage with a second input is left running, since that input may hold a failure.
        tell_to_abandon(stage, {});
      }
    }
  }

  /// Forgets the failures of rows beyond a limit that was reached. True if the job must fail: a failure is left that is
  /// not upstream of a limit which is still open.
  bool is_doomed() {
    using enum message::LimitState;
    std::erase_if(context.failures, [&](const Failure& failure) { return context.limits.is_before(failure, Reached); });
    return !std::ranges::all_of(context.failures,
                                [&](const Failure& failure) { return context.limits.is_before(failure, Open); });
  }

  bool step() {
    constexpr int messages_at_once = 256;
    bool worked = false;
    stopwatch.start();
    for (int count = 0; count < messages_at_once && !dismissed; ++count) {
      std::optional<Message> message = context.mailbox.receive();
      if (!message) break;
      const bool is_output = std::holds_alternative<message::Rows>(message->envelope) ||
                             std::holds_alternative<message::Writing>(message->envelope);
      dispatch(std::move(*message));
      if (is_output) busy_time.writing += stopwatch.lap();
      worked = true;
    }
    if (checkpointer && !checkpointer->has_restored()) return checkpointer->step(!worked) || worked;
    if (checkpointer && checkpointer->feeders_have_gone()) drain();
    if (!context.defers_ends && std::exchange(must_tell_drain, false) && !dismissed) tell_drain();
    for (auto& [stage, split_assigner] : split_assigners) worked |= split_assigner.step();
    worked |= alignment->align(split_assigners);
    if (!context.reading_paused()) worked |= release_ranges();
    const bool doomed = is_doomed();
    for (auto& [stage, split_assigner] : split_assigners) {
      if (split_assigner.is_live() && doomed) split_assigner.cut();
    }
    stopwatch.lap();
    for (auto& [stage, output] : outputs) worked |= output->step();
    busy_time.writing += stopwatch.lap();
    if (!dismissed && finished == context.layout.workers() && !context.reading_paused()) {
      dismiss();
      worked = true;
    }
    if (checkpointer && !dismissed) {
      worked |= checkpointer->step(!worked);
      worked |= checkpointer->feeders_have_gone() || (checkpointer->has_suspended() && suspend());
    }
    if (dismissed && !drained && is_drained()) worked = drained = true;
    context.progress.dropped.replies = context.switchboards.dropped_replies();
    stopwatch.lap();
    busy_time.total = stopwatch.total();
    return worked;
  }

  bool release_ranges() {
    const bool any = !waiting_ranges.empty();
    for (const auto& [worker, batch] : std::exchange(waiting_ranges, {})) context.mailbox.send(worker, batch);
    return any;
  }

  void dismiss() {
    if (!context.failures.empty()) {
      const Failure& failure = earliest(context.failures, topology);
      if (checkpointer) checkpointer->note_stop(failure);
      throw RunError(failure.message);
    }
    context.mailbox.broadcast(0, context.layout.workers(), message::Dismiss{});
    context.failed_rows->finish();
    if (context.rejects) context.rejects->close();
    dismissed = true;
  }

  void stop_live_inputs() {
    for (auto& [stage, split_assigner] : split_assigners) {
      if (split_assigner.is_live()) split_assigner.stop();
    }
  }

  void drain() {
    stop_live_inputs();
    must_tell_drain = true;
    if (checkpointer) checkpointer->ask_last();
  }

  /// Dismisses the workers, once each has given the counters that it would have sent as it finished.
  bool suspend() {
    if (!owe_counters.empty()) return false;
    if (!std::exchange(asked_last_counters, true)) {
      ask_counters();
      return true;
    }
    context.mailbox.broadcast(0, context.layout.workers(), message::Dismiss{});
    return dismissed = drained = suspended = true;
  }

  void ask_counters() {
    for (std::size_t worker = 0; worker < context.layout.workers() && !dismissed; ++worker) {
      if (owe_counters.insert(worker).second) context.mailbox.send(worker, message::CountersReport{});
    }
  }

  bool is_drained() {
    return std::ranges::all_of(outputs, [](auto& output) { return output.second->done(); }) &&
           std::ranges::all_of(sinks, &io::Sink::drained) && (!context.rejects || context.rejects->drained());
  }

  CoordinatorContext context;
  Topology topology;
  std::vector<std::unique_ptr<io::Sink>> sinks;
  std::map<plan::StageId, SplitAssigner> split_assigners;
  std::optional<InputAlignment> alignment;  ///< Once they are all there.
  Checkpointer::Outputs outputs;
  std::optional<Checkpointer> checkpointer;
  std::set<transport::Peer> owe_counters;  ///< The workers that have not yet answered `ask_counters`.
  std::vector<std::pair<transport::Peer, message::RangeBatch>> waiting_ranges;  ///< Reports that have no answer yet.
  Stopwatch stopwatch;
  BusyTime busy_time;
  std::size_t finished = 0;
  bool must_tell_drain = false;
  bool asked_last_counters = false;
  bool suspended = false;
  bool dismissed = false;
  bool drained = false;
};

Coordinator::Coordinator(const plan::Plan& plan, const io::Bindings& bindings, transport::Network& network,
                         const io::Wake& wake, Credit credit, checkpoint::CheckpointStore* checkpoint_store,
                         std::optional<io::Units> pages) {
  const plan::Layout layout(plan);
  state_ = std::make_unique<State>(CoordinatorContext{plan, layout, credit, Mailbox(plan, layout.launcher(), network)},
                                   bindings, wake, checkpoint_store, pages);
}

Coordinator::~Coordinator() = default;

bool Coordinator::step() { return state_->step(); }

void Coordinator::stop_live_inputs() { state_->drain(); }

void Coordinator::suspend(bool hurried) {
  state_->stop_live_inputs();
  state_->checkpointer.value().ask_suspension(hurried);
}

bool Coordinator::suspended() const { return state_->suspended; }

void Coordinator::ask_round() {
  if (!state_->context.plan.loops.empty() && !state_->dismissed) state_->context.mailbox.send(0, message::Round{});
}

void Coordinator::ask_counters() {
  std::vector<InputProgress>& inputs = state_->context.progress.live_inputs;
  inputs.clear();
  for (const auto& [stage, split_assigner] : state_->split_assigners) {
    if (split_assigner.is_live()) inputs.push_back(split_assigner.progress());
  }
  state_->ask_counters();
}

bool Coordinator::awaits_counters() const { return !state_->owe_counters.empty() && !state_->dismissed; }

void Coordinator::ask_checkpoint() { state_->checkpointer.value().ask(); }

bool Coordinator::has_restored() const { return !state_->checkpointer || state_->checkpointer->has_restored(); }

bool Coordinator::is_checkpointing() { return state_->checkpointer && !state_->checkpointer->is_idle(); }

void Coordinator::pause_reading_at(std::optional<std::uint64_t> rows) { state_->context.pause_rows = rows; }

bool Coordinator::reading_paused() const { return state_->context.reading_paused() && has_restored(); }

bool Coordinator::dismissed() const { return state_->dismissed; }

bool Coordinator::done() const { return state_->drained; }

void Coordinator::commit() {
  for (const std::unique_ptr<io::Sink>& sink : state_->sinks) sink->commit();
  if (state_->context.rejects) state_->context.rejects->commit();
}

const Progress& Coordinator::progress() const { return state_->context.progress; }

BusyTime Coordinator::busy_time() const { return state_->busy_time; }

}  // namespace cleave::worker
