#include "runtime/worker/worker.hpp"

#include <algorithm>
#include <ranges>

#include "runtime/worker/task.hpp"
#include "runtime/worker/topology.hpp"

namespace cleave::worker {

struct Worker::State {
  /// An exchange, and a stage at the edge of a loop, has a task for each half; any other stage's one task is both.
  struct Halves {
    Task* taking = nullptr;
    Task* emitting = nullptr;
  };

  explicit State(Shard made) : shard(std::move(made)), halves(shard.plan.stages.size()) {
    const Topology topology(shard.plan);
    for (plan::StageId id = 0; id < halves.size(); ++id) {
      add_tasks(id);
      const std::vector<plan::Port>& inputs = shard.plan.stages[id].inputs;
      for (std::size_t port = 0; halves[id].taking != nullptr && port < inputs.size(); ++port) {
        const bool elastic = port == 0 && inputs.size() == 2 && !topology.can_hold_back(inputs[0].stage);
        halves[inputs[port].stage].emitting->connect(*halves[id].taking, port, elastic);
      }
    }
    for (const std::unique_ptr<Task>& task : tasks) {
      if (!task->is_in_loop()) outermost.push_back(task.get());
    }
  }

  void add_tasks(plan::StageId id) {
    const plan::Stage& stage = shard.plan.stages[id];
    const auto add = [&](std::unique_ptr<Task> task) {
      return task ? tasks.emplace_back(std::move(task)).get() : nullptr;
    };
    const auto is_here = [&](const plan::Stage& one) { return one.location == shard.seat.location; };
    if (std::holds_alternative<plan::Exchange>(stage.action)) {
      if (is_here(shard.plan.stages[stage.inputs[0].stage])) halves[id].taking = add(make_send_task(shard, id));
      if (is_here(stage)) halves[id].emitting = add(make_receive_task(shard, id));
      return;
    }
    if (!is_here(stage)) return;
    const auto both = [&](auto make) { halves[id].taking = halves[id].emitting = add(make(shard, id)); };
    std::visit(graph::Overloaded{[&](const plan::Read&) { both(make_read_task); },
                                 [&](const plan::Write&) { both(make_write_task); },
                                 [&](const plan::Loop&) { both(make_loop_task); },
                                 [&](const auto& action) {
                                   if constexpr (requires { make_tasks(action, shard, id); }) {
                                     TaskPair pair = make_tasks(action, shard, id);
                                     halves[id] = {add(std::move(pair.taking)), add(std::move(pair.emitting))};
                                   } else {
                                     both(make_operator_task);
                                   }
                                 }},
               stage.action);
  }

  void dispatch(Letter letter) {
    const auto deliver = [&](Task* task) {
      ensure(task != nullptr, "a message came for no task");
      task->deliver(std::move(letter));
    };
    std::visit(graph::Overloaded{[&](const message::Refund& refund) { deliver(halves.at(refund.stage).taking); },
                                 [&](const message::Vote& vote) { deliver(shard.loops.at(vote.loop).conductor); },
                                 [&](const message::Round&) { tell_round(); },
                                 [&](const message::Dismiss&) { dismissed = true; },
                                 [&](const message::Finished&) { deliver(nullptr); },
                                 [&](const auto& other) { deliver(halves.at(other.stage).emitting); }},
               letter.envelope);
  }

  void tell_round() {
    const auto running = std::ranges::find_if(shard.loops, &Rounds::running);
    message::Round round;
    if (running != shard.loops.end()) round.counter = shard.counters[running - shard.loops.begin()];
    shard.post.send(shard.layout.launcher(), round);
  }

  bool receive() {
    bool any = false;
    while (std::optional<Letter> letter = shard.post.receive()) {
      dispatch(std::move(*letter));
      any = true;
    }
    return any;
  }

  /// The task furthest downstream goes first, which keeps rows in cache and frees credit early.
  bool run_one() {
    for (const Rounds& loop : shard.loops) {
      if (loop.running) loop.conductor->wake();
    }
    return std::any_of(tasks.rbegin(), tasks.rend(), [](const std::unique_ptr<Task>& task) { return task->run(); });
  }

  bool flush() {
    bool any = false;
    for (const std::unique_ptr<Task>& task : tasks) any |= task->flush();
    return any;
  }

  bool step() {
    constexpr int runs_between_polls = 4;
    constexpr std::size_t polls_between_flushes = 16;
    bool worked = receive();
    for (int run = 0; run < runs_between_polls && run_one(); ++run) worked = true;
    if (!worked || ++polls % polls_between_flushes == 0) worked |= flush();
    if (!worked && !finished && std::ranges::all_of(outermost, &Task::done)) {
      shard.post.send(shard.layout.launcher(), message::Finished{shard.post.counters()});
      worked = finished = true;
    }
    return worked;
  }

  Shard shard;
  std::vector<Halves> halves;
  std::vector<std::unique_ptr<Task>> tasks;
  std::vector<Task*> outermost;  ///< The tasks that are in no loop.
  std::size_t polls = 0;
  bool finished = false;
  bool dismissed = false;
};

Worker::Worker(const plan::Plan& plan, const io::Bindings& bindings, const operators::Library& library,
               std::size_t self, transport::Network& network, Credit credit) {
  const plan::Layout layout(plan);
  state_ = std::make_unique<State>(
      Shard{plan, bindings, library, layout, layout.seat(self), credit, Post(plan, self, network)});
}

Worker::~Worker() = default;

bool Worker::step() { return state_->step(); }

bool Worker::done() const { return state_->dismissed; }

}  // namespace cleave::worker
