#include "runtime/worker/worker.hpp"

#include <algorithm>
#include <ranges>

#include "runtime/worker/task.hpp"
#include "runtime/worker/topology.hpp"

namespace cleave::worker {

struct Worker::State {
  /// An exchange has a task for each half; any other stage's one task is both.
  struct Halves {
    Task* taking = nullptr;
    Task* emitting = nullptr;
  };

  explicit State(Shard made) : shard(std::move(made)), halves(shard.plan.stages.size()) {
    const Topology topology(shard.plan);
    for (plan::StageId id = 0; id < halves.size(); ++id) {
      make_tasks(id);
      const std::vector<plan::Port>& inputs = shard.plan.stages[id].inputs;
      for (std::size_t port = 0; halves[id].taking != nullptr && port < inputs.size(); ++port) {
        const bool elastic = port == 0 && inputs.size() == 2 && !topology.can_hold_back(inputs[0].stage);
        halves[inputs[port].stage].emitting->connect(*halves[id].taking, port, elastic);
      }
    }
  }

  void make_tasks(plan::StageId id) {
    const plan::Stage& stage = shard.plan.stages[id];
    const auto add = [&](auto make) { return tasks.emplace_back(make(shard, id)).get(); };
    const bool here = stage.location == shard.seat.location;
    if (std::holds_alternative<plan::Exchange>(stage.action)) {
      if (shard.plan.stages[stage.inputs[0].stage].location == shard.seat.location)
        halves[id].taking = add(make_send_task);
      if (here) halves[id].emitting = add(make_receive_task);
    } else if (here) {
      auto* make = make_operator_task;
      if (std::holds_alternative<plan::Read>(stage.action)) make = make_read_task;
      if (std::holds_alternative<plan::Write>(stage.action)) make = make_write_task;
      halves[id].taking = halves[id].emitting = add(make);
    }
  }

  void dispatch(Letter letter) {
    Task* const task = std::visit(
        [this]<class Kind>(const Kind& envelope) -> Task* {
          if constexpr (std::is_same_v<Kind, message::Refund>) {
            return halves.at(envelope.stage).taking;
          } else if constexpr (requires { envelope.stage; }) {
            return halves.at(envelope.stage).emitting;
          } else {
            return nullptr;
          }
        },
        letter.envelope);
    if (task != nullptr) {
      task->deliver(std::move(letter));
    } else {
      ensure(finished && std::holds_alternative<message::Dismiss>(letter.envelope), "a message came for no task");
      dismissed = true;
    }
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
    if (!worked && !finished && std::ranges::all_of(tasks, &Task::done)) {
      shard.post.send(shard.layout.launcher(), message::Finished{shard.post.counters()});
      worked = finished = true;
    }
    return worked;
  }

  Shard shard;
  std::vector<Halves> halves;
  std::vector<std::unique_ptr<Task>> tasks;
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
