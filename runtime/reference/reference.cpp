#include "runtime/reference/reference.hpp"

#include <algorithm>
#include <map>
#include <tuple>

#include "runtime/reference/operators.hpp"

namespace cleave::reference {
namespace {

using graph::NodeId;

bool is_earlier(const Failure& a, const Failure& b) {
  return std::tie(a.origin, a.position, a.place, a.member) < std::tie(b.origin, b.position, b.place, b.member);
}

/// A node, or all the rounds of the loop that starts with that node.
struct Task {
  NodeId node = 0;
  graph::LoopId loop{};
  std::vector<NodeId> spent{};  ///< The streams that nothing reads after it.
};

/// The whole program, or one round of a loop.
struct Body {
  std::vector<Task> tasks;
  std::map<NodeId, NodeId> next_of_carry;
};

class Interpreter {
 public:
  Interpreter(const graph::Graph& graph, const io::Bindings& bindings)
      : graph_(graph), evaluator_(graph), files_(graph, bindings), streams_(graph.nodes.size()) {
    schedule();
  }

  io::Dropped run() && {
    run_body(bodies_[std::nullopt]);
    if (earliest_) throw RunError(earliest_->message);
    return files_.commit();
  }

 private:
  struct Outcome {
    bool cut = false;
    std::optional<bool> repeats{};  ///< Whether the stream of a `repeat if` had a row.
  };

  void schedule() {
    std::vector<NodeId> last_reader(graph_.nodes.size());
    for (NodeId id = 0; id < graph_.nodes.size(); ++id) {
      for (const NodeId input : graph_.nodes[id].inputs) last_reader[input] = id;
    }
    std::map<std::size_t, NodeId> carry_of_slot;
    for (NodeId id = 0; id < graph_.nodes.size(); ++id) {
      const graph::Node& node = graph_.nodes[id];
      Body& body = bodies_[node.loop];
      if (node.loop && body.tasks.empty()) bodies_[graph_.loops[*node.loop].parent].tasks.push_back({id, node.loop});
      body.tasks.push_back({id});
      if (const auto* carry = std::get_if<graph::Carry>(&node.op)) carry_of_slot[carry->slot] = id;
      if (const auto* next = std::get_if<graph::Next>(&node.op)) body.next_of_carry[carry_of_slot.at(next->slot)] = id;
      // A stream from outside a loop lasts until that loop ends, and the loop is the newest task of the stream's body.
      for (const NodeId input : node.inputs) {
        Body& owner = std::holds_alternative<graph::Leave>(node.op) ? body : bodies_[graph_.nodes[input].loop];
        if (last_reader[input] == id) owner.tasks.back().spent.push_back(input);
      }
    }
  }

  /// Every node runs even after a failure, since a later one may fail on an earlier row.
  Outcome run_body(const Body& body) {
    Outcome outcome;
    for (const Task& task : body.tasks) {
      const graph::Node& node = graph_.nodes[task.node];
      if (task.loop) {
        run_loop(*task.loop);
      } else {
        const auto next = body.next_of_carry.find(task.node);
        streams_[task.node] = next == body.next_of_carry.end() ? compute(task.node) : std::move(streams_[next->second]);
        outcome.cut = outcome.cut || std::ranges::any_of(streams_[task.node], &Stream::cut);
      }
      if (std::holds_alternative<graph::Repeat>(node.op)) {
        outcome.repeats =
            std::ranges::any_of(streams_[node.inputs[0]], [](const Stream& s) { return !s.rows.empty(); });
      }
      for (const NodeId stream : task.spent) streams_[stream] = {};
    }
    return outcome;
  }

  /// Between rounds, and before the first, the rows of a carried stream are those of its Next.
  void run_loop(std::size_t loop) {
    const Body& body = bodies_.at(loop);
    for (const auto& [carry, next] : body.next_of_carry) streams_[next] = compute(carry);
    try {
      if (run_rounds(loop, body)) return;
    } catch (const Stop& stop) {
      note({body.tasks.front().node, {}, stop.place, describe(graph_.source, stop.place, stop.fault, stop.detail, {})});
    }
    for (const auto& [carry, next] : body.next_of_carry) {
      for (Stream& member : streams_[next]) member.cut = true;
    }
  }

  /// False if a round was cut. Throws a Stop for a fault of the loop itself.
  bool run_rounds(std::size_t id, const Body& body) {
    const graph::Loop& loop = graph_.loops[id];
    const std::int64_t begin = evaluator_.evaluate(loop.begin).integer();
    const std::int64_t end = evaluator_.evaluate(loop.end).integer();
    std::int64_t counter = begin;
    for (; counter < end; ++counter) {
      evaluator_.set_counter(id, counter);
      const Outcome outcome = run_body(body);
      if (outcome.cut) return false;
      if (outcome.repeats == false) return true;
    }
    const auto is_repeat = [&](const Task& task) {
      return std::holds_alternative<graph::Repeat>(graph_.nodes[task.node].op);
    };
    if (std::ranges::none_of(body.tasks, is_repeat)) return true;
    throw Stop{graph::Fault::NotConverged, loop.place, std::to_string(counter - begin)};
  }

  Streams compute(NodeId node) {
    std::vector<const Streams*> inputs;
    inputs.reserve(graph_.nodes[node].inputs.size());
    for (const NodeId input : graph_.nodes[node].inputs) inputs.push_back(&streams_[input]);
    Streams members = run_node(graph_, node, inputs, evaluator_, files_);
    for (const Stream& stream : members) {
      if (stream.failure) note(*stream.failure);
    }
    return members;
  }

  void note(const Failure& failure) {
    if (!earliest_ || is_earlier(failure, *earliest_)) earliest_ = failure;
  }

  const graph::Graph& graph_;
  Evaluator evaluator_;
  Files files_;
  std::map<graph::LoopId, Body> bodies_;
  std::vector<Streams> streams_;
  std::optional<Failure> earliest_;
};

}  // namespace

io::Dropped run(const graph::Graph& graph, const io::Bindings& bindings) { return Interpreter(graph, bindings).run(); }

}  // namespace cleave::reference
