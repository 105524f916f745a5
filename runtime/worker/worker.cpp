#include "runtime/worker/worker.hpp"

#include <algorithm>

#include "runtime/worker/checkpoints/checkpoint_agent.hpp"
#include "runtime/worker/due_times.hpp"
#include "runtime/worker/exchange/pass_task.hpp"
#include "runtime/worker/loops/product_tasks.hpp"
#include "runtime/worker/loops/table_tasks.hpp"
#include "runtime/worker/sieve_task.hpp"
#include "runtime/worker/tasks.hpp"
#include "runtime/worker/topology.hpp"

namespace cleave::worker {

struct Worker::State {
  /// An exchange, and a stage at the edge of a loop, has a task for each half; any other stage's one task is both.
  struct Halves {
    Task* taking = nullptr;
    Task* emitting = nullptr;
  };

  State(Shard made, Disk disk)
      : shard(std::move(made)),
        halves(shard.plan.stages.size()),
        agent(shard, tasks, [this](plan::StageId stage) { return halves.at(stage).taking; }, std::move(disk)) {
    // A folder that was named and cannot be used is reported at once, and not when the job has grown.
    if (!shard.bindings.spill.empty()) shard.budget->store().open();
    // An operator that has spilled wants the ports that it had refused.
    shard.budget->after_spilling([this] {
      for (const std::unique_ptr<Task>& task : tasks) task->wake();
    });
    if (!shard.plan.recoverable) start();
  }

  void start() {
    const Topology topology(shard.plan);
    for (plan::StageId id = 0; id < halves.size(); ++id) {
      add_tasks(id, topology);
      const plan::Stage& stage = shard.plan.stages[id];
      const bool is_timed = std::holds_alternative<plan::Read>(stage.action) && !stage.watermarks.empty();
      if (is_timed && halves[id].emitting != nullptr && shard.bindings.is_live())
        timed_readers.push_back(halves[id].emitting);
      const std::vector<plan::Port>& inputs = shard.plan.stages[id].inputs;
      for (std::size_t port = 0; halves[id].taking != nullptr && port < inputs.size(); ++port) {
        const bool elastic = topology.piles_up(id, port);
        halves[inputs[port].stage].emitting->connect(*halves[id].taking, port, elastic);
      }
    }
    for (const std::unique_ptr<Task>& task : tasks) {
      if (!task->is_in_loop()) outermost.push_back(task.get());
    }
    started = true;
    for (Message& message : std::exchange(early, {})) dispatch(std::move(message));
  }

  std::unique_ptr<Task> make_sieve(plan::StageId id, const Topology& topology) {
    const std::optional<Topology::Field> field = topology.sifted_field(id);
    return make_sieve_task(shard, id, topology.sieve_waits(id),
                           field ? dynamic_cast<SiftedSource*>(halves[field->read].emitting) : nullptr,
                           field ? field->index : 0);
  }

  void add_tasks(plan::StageId id, const Topology& topology) {
    const plan::Stage& stage = shard.plan.stages[id];
    const auto add = [&](std::unique_ptr<Task> task) {
      return task ? tasks.emplace_back(std::move(task)).get() : nullptr;
    };
    const auto is_here = [&](const plan::Stage& one) { return one.location == shard.worker_id.location; };
    const auto both = [&](std::unique_ptr<Task> task) {
      halves[id].taking = halves[id].emitting = add(std::move(task));
    };
    if (stays_on_shard(shard, stage)) return both(make_pass_task(shard, id));
    const auto first_writer = [&]() -> Task& { return *halves[stage.inputs[0].stage].emitting; };
    const auto make =
        ir::Overloaded{[&](const plan::Exchange&) { halves[id].emitting = add(make_receive_task(shard, id)); },
                       [&](const plan::Read&) { both(make_read_task(shard, id)); },
                       [&](const plan::Write&) { both(make_write_task(shard, id)); },
                       [&](const plan::Sieve&) { both(make_sieve(id, topology)); },
                       [&](const plan::AskForValues&) { both(make_asking_task(shard, id, first_writer())); },
                       [&](const plan::Product&) { both(make_product_task(shard, id, first_writer())); },
                       [&](const plan::Limit&) { both(make_limit_task(shard, id)); },
                       [&](const plan::RunningCount&) { both(make_running_count_task(shard, id)); },
                       [&](const plan::Loop&) { both(make_loop_task(shard, id)); },
                       [&](const auto& action) {
                         if constexpr (requires { make_tasks(action, shard, id); }) {
                           TaskPair pair = make_tasks(action, shard, id);
                           halves[id] = {add(std::move(pair.taking)), add(std::move(pair.emitting))};
                         } else if constexpr (requires { make_table_task(action, shard, id); }) {
                           both(make_table_task(action, shard, id));
                         } else {
                           both(make_operator_task(shard, id, [&action](const operators::Context& context) {
                             return operators::make_operator(action, context);
                           }));
                         }
                       }};
    if (std::holds_alternative<plan::Exchange>(stage.action) && is_here(shard.plan.stages[stage.inputs[0].stage])) {
      halves[id].taking = add(make_send_task(shard, id, topology));
    }
    if (is_here(stage)) std::visit(make, stage.action);
  }

  void dispatch(Message message) {
    if (!started && message.from != shard.layout.launcher()) return early.push_back(std::move(message));
    const auto deliver = [&](Task* task) {
      ensure(task != nullptr, "a message came for no task");
      task->deliver(std::move(message));
    };
    std::visit(
        ir::Overloaded{[&](const message::CreditGrant& refund) { deliver(halves.at(refund.stage).taking); },
                       [&](const message::Ends& ends) {
                         deliver(ends.of_all ? halves.at(ends.stage).emitting : halves.at(ends.stage).taking);
                       },
                       [&](const message::Vote& vote) { deliver(shard.loops.at(vote.loop).controller); },
                       [&](const message::Round&) { tell_round(); }, [&](const message::Dismiss&) { dismissed = true; },
                       [&](const message::CountersReport&) {
                         shard.mailbox.send(shard.layout.launcher(), message::CountersReport{tally()});
                       },
                       [&](const message::Abandon& order) { halves.at(order.stage).emitting->abandon(order.position); },
                       [&](const message::Finished&) { deliver(nullptr); },
                       [&](const message::Recovery&) {
                         std::visit([this](auto& one) { obey(one); }, std::get<message::Recovery>(message.envelope));
                       },
                       [&](const auto& other) { deliver(halves.at(other.stage).emitting); }},
        message.envelope);
  }

  void obey(message::Start& order) {
    shard.generation = order.generation;
    shard.first_splits = std::move(order.first_splits);
    for (std::size_t loop = 0; loop < order.loops.size(); ++loop) shard.loops.at(loop).mark = order.loops[loop];
    start();
    agent.start(order);
  }

  template <class Other>
  void obey(Other& other) {
    if constexpr (requires { agent.obey(other); }) {
      agent.obey(other);
    } else {
      throw transport::NetworkError("a worker got a message that is for the launcher");
    }
  }

  void tell_round() {
    const auto running = std::ranges::find_if(shard.loops, &Rounds::running);
    message::Round round;
    if (running != shard.loops.end()) round.counter = shard.counters[running - shard.loops.begin()];
    shard.mailbox.send(shard.layout.launcher(), round);
  }

  Counters tally() {
    for (const std::unique_ptr<Task>& task : tasks) task->tally();
    Counters counters = shard.mailbox.counters();
    for (plan::StageId id = 0; id < counters.stages.size(); ++id) {
      counters.stages[id].state_bytes = columns::memory_tracker.allocated(columns::MemoryTracker::account_of(id));
    }
    counters.busy_seconds = shard.stopwatch.total();
    counters.cpu_seconds = process_cpu_seconds();
    counters.start_cpu_seconds = start_cpu_seconds;
    counters.main_cpu_seconds = thread_cpu_seconds();
    counters.waited_seconds = thread_waited_seconds();
    if (shard.bindings.threads == 1 || shard.plan.kernels.empty()) {
      counters.link_cpu_seconds = std::max(counters.cpu_seconds - counters.main_cpu_seconds, 0.0);
    }
    counters.resident_bytes = resident_bytes();
    counters.spilled_bytes = shard.budget->store().written_bytes();
    return counters;
  }

  bool receive() {
    bool any = false;
    columns::memory_tracker.open(columns::MemoryTracker::nobody);
    while (std::optional<Message> message = shard.mailbox.receive()) {
      dispatch(std::move(*message));
      columns::memory_tracker.open(columns::MemoryTracker::nobody);
      any = true;
    }
    return any;
  }

  /// The task furthest downstream goes first, which keeps rows in cache and frees credit early.
  bool run_one() {
    for (Rounds& loop : shard.loops) {
      if (loop.running || loop.gathering) loop.controller->wake();
      if (!loop.running || !std::exchange(loop.has_parked, false)) continue;
      for (Task* task : loop.body) task->wake();
    }
    std::size_t place = shard.run_queue.end();
    while (Task* task = shard.run_queue.next_below(place)) {
      if (!task->run()) continue;
      if (timed_readers.size() > 1) run_readers_beside(task);
      return true;
    }
    // A task that had no work may still have woken one that was already tried, as by passing on a watermark.
    return shard.run_queue.any_awake();
  }

  /// A flood of one input would otherwise starve another, whose watermark its rows may be waiting for.
  void run_readers_beside(const Task* task) {
    if (std::ranges::find(timed_readers, task) == timed_readers.end()) return;
    for (Task* reader : timed_readers) {
      if (reader != task) reader->run();
    }
  }

  [[nodiscard]] bool is_in_round() const { return std::ranges::any_of(shard.loops, &Rounds::running); }

  /// An `idle` worker stops at the first task that had something, since that may add to what the later ones hold.
  bool flush(bool idle) {
    bool any = false;
    for (const std::unique_ptr<Task>& task : tasks) {
      if (any && idle) break;
      task->open_account();
      if (!task->flush()) continue;
      task->charge();
      any = true;
    }
    return any;
  }

  bool report_waits() {
    if (!due_times.is_needed() || finished) return false;
    for (Task* task : outermost) task->tell_waits(due_times);
    return due_times.report();
  }

  bool step() {
    const int runs_between_polls = is_in_round() ? 16 : 4;
    constexpr std::size_t polls_between_flushes = 16;
    shard.stopwatch.start();
    bool worked = receive();
    worked |= agent.step();
    if (agent.paused()) return worked;
    if (worked) shard.cpu_share.of(shard.stopwatch.lap());
    for (int run = 0; run < runs_between_polls && run_one(); ++run) worked = true;
    if (!worked || ++polls % polls_between_flushes == 0) {
      worked |= flush(!worked);
      worked |= report_waits();
    }
    if (!worked && !finished && std::ranges::all_of(outermost, &Task::done)) {
      shard.mailbox.send(shard.layout.launcher(), message::Finished{tally()});
      worked = finished = true;
    }
    return worked || agent.answer_probe();
  }

  Shard shard;
  std::vector<Halves> halves;
  std::vector<std::unique_ptr<Task>> tasks;
  std::vector<Task*> outermost;      ///< The tasks that are in no loop.
  std::vector<Task*> timed_readers;  ///< In a live job, those that read an input with a watermark.
  CheckpointAgent agent;
  DueTimes due_times{shard};
  double start_cpu_seconds = thread_cpu_seconds();
  std::size_t polls = 0;
  bool started = false;
  std::vector<Message> early;  ///< From workers that were started first.
  bool finished = false;
  bool dismissed = false;
};

Worker::Worker(const plan::Plan& plan, const io::Bindings& bindings, const compiled::Library& library, std::size_t self,
               transport::Network& network, Credit credit, Disk disk) {
  const plan::Layout layout(plan);
  Shard shard{plan,      bindings, library, layout, layout.worker_id(self), credit, Mailbox(plan, self, network),
              disk.prove};
  state_ = std::make_unique<State>(std::move(shard), std::move(disk));
}

Worker::~Worker() = default;

bool Worker::step() { return state_->step(); }

bool Worker::is_in_round() const { return state_->is_in_round(); }

bool Worker::done() const { return state_->dismissed; }

}  // namespace cleave::worker
