#include "runtime/reference/reference.hpp"

#include <algorithm>
#include <iterator>
#include <map>
#include <numeric>
#include <tuple>

#include "planner/ir/limits.hpp"
#include "planner/ir/spans.hpp"
#include "runtime/columns/row_json.hpp"
#include "runtime/reference/cells.hpp"
#include "runtime/reference/operators.hpp"
#include "runtime/reference/spans.hpp"

namespace cleave::reference {
namespace {

using ir::NodeId;

bool is_earlier(const Failure& a, const Failure& b) {
  return std::tie(a.origin, a.position, a.span, a.member) < std::tie(b.origin, b.position, b.span, b.member);
}

/// A node, or all the rounds of the loop that starts with that node.
struct Task {
  NodeId node = 0;
  ir::LoopId loop{};
  std::vector<NodeId> spent{};  ///< The streams that nothing reads after it.
  std::vector<NodeId>
      chain{};  ///< Of the last limit on a source: the nodes from that source to itself, which run with it.
};

/// The whole program, or one round of a loop.
struct Body {
  std::vector<Task> tasks;
  std::map<NodeId, NodeId> next_of_carry;
  std::vector<NodeId> emitted;  ///< The inputs of the Emit nodes after the loop.
};

class Interpreter {
 public:
  Interpreter(const ir::Graph& graph, const io::Bindings& bindings)
      : graph_(graph), evaluator_(graph), files_(graph, bindings), streams_(graph.nodes.size()) {
    schedule();
  }

  io::Dropped run(const std::function<void(io::Dropped)>& before_commit) && {
    run_body(bodies_[std::nullopt]);
    if (earliest_) throw RunError(earliest_->message);
    const io::Dropped dropped = files_.flush(std::move(failed_));
    if (before_commit) before_commit(dropped);
    files_.commit();
    return dropped;
  }

 private:
  struct Outcome {
    bool cut = false;
    std::optional<bool> repeats{};  ///< Whether the stream of a `repeat if` had a row.
    std::string witness{};          ///< The least such row, in the last round that the range allows.
  };

  void schedule() {
    std::map<NodeId, NodeId> last_limits;  // By source.
    for (const auto& [limit, source] : limits_) last_limits[source] = limit;
    std::vector<NodeId> runs_at(graph_.nodes.size());
    std::iota(runs_at.begin(), runs_at.end(), 0);
    std::map<NodeId, std::vector<NodeId>> chains;
    for (const auto& [source, limit] : last_limits) {
      std::vector<NodeId>& chain = chains[limit] = {limit};
      while (chain.back() != source) chain.push_back(graph_.nodes[chain.back()].inputs[0]);
      std::ranges::reverse(chain);
      for (const NodeId id : chain) runs_at[id] = limit;
    }
    std::vector<NodeId> last_reader(graph_.nodes.size());
    for (NodeId id = 0; id < graph_.nodes.size(); ++id) {
      for (const NodeId input : graph_.nodes[id].inputs) last_reader[input] = std::max(last_reader[input], runs_at[id]);
    }
    std::map<std::size_t, NodeId> carry_of_slot;
    for (NodeId id = 0; id < graph_.nodes.size(); ++id) {
      const ir::Node& node = graph_.nodes[id];
      if (runs_at[id] != id) continue;
      Body& body = bodies_[node.loop];
      if (node.loop && body.tasks.empty()) bodies_[graph_.loops[*node.loop].parent].tasks.push_back({id, node.loop});
      body.tasks.push_back({.node = id, .chain = chains[id]});
      if (const auto* carry = std::get_if<ir::Carry>(&node.op)) carry_of_slot[carry->slot] = id;
      if (const auto* next = std::get_if<ir::Next>(&node.op)) body.next_of_carry[carry_of_slot.at(next->slot)] = id;
      const bool emits = std::holds_alternative<ir::Emit>(node.op);
      if (emits) bodies_[graph_.nodes[node.inputs[0]].loop].emitted.push_back(node.inputs[0]);
      // A stream from outside a loop lasts until that loop ends, and the loop is the newest task of the stream's body.
      std::vector<NodeId> inputs = node.inputs;
      for (const NodeId link : chains[id]) std::ranges::copy(graph_.nodes[link].inputs, std::back_inserter(inputs));
      for (const NodeId input : inputs) {
        Body& owner = emits || std::holds_alternative<ir::Leave>(node.op) ? body : bodies_[graph_.nodes[input].loop];
        if (last_reader[input] == id) owner.tasks.back().spent.push_back(input);
      }
    }
  }

  /// Every node runs even after a failure, since a later one may fail on an earlier row.
  Outcome run_body(const Body& body, bool is_last_round = false) {
    Outcome outcome;
    for (const Task& task : body.tasks) {
      const ir::Node& node = graph_.nodes[task.node];
      if (task.loop) {
        run_loop(*task.loop);
      } else if (!task.chain.empty()) {
        run_chain(task.chain);
      } else {
        const auto next = body.next_of_carry.find(task.node);
        streams_[task.node] = next == body.next_of_carry.end() ? compute(task.node) : std::move(streams_[next->second]);
        outcome.cut = outcome.cut || std::ranges::any_of(streams_[task.node], &Stream::cut);
      }
      if (std::holds_alternative<ir::Repeat>(node.op)) {
        outcome.repeats =
            std::ranges::any_of(streams_[node.inputs[0]], [](const Stream& s) { return !s.rows.empty(); });
        if (is_last_round && *outcome.repeats) outcome.witness = least_row(node.inputs[0]);
      }
      for (const NodeId stream : task.spent) streams_[stream] = {};
    }
    return outcome;
  }

  [[nodiscard]] std::string least_row(NodeId stream) const {
    std::vector<std::string> names;
    std::vector<ir::Field> fields;
    for (const ir::VariableId column : graph_.nodes[stream].columns) {
      fields.push_back({names.emplace_back(graph_[column].name), graph_[column].type});
    }
    const Row* least = nullptr;
    for (const Stream& member : streams_[stream]) {
      for (const Row& row : member.rows)
        least = least == nullptr || compare(row.values, least->values) < 0 ? &row : least;
    }
    return fields.empty() ? "" : columns::describe_row_as_json(names, batch_of(fields, {least, 1}), 0);
  }

  /// Runs the nodes from a source to its last limit on more and more rows, until more would change nothing.
  void run_chain(const std::vector<NodeId>& chain) {
    std::vector<Failure> failures;
    std::vector<Skipped> skipped;
    std::size_t needed = all_rows;
    bool wants_more = true;
    for (std::size_t rows = columns::batch_rows; std::exchange(wants_more, false); rows *= 2) {
      failures.clear();
      skipped.clear();
      needed = all_rows;
      for (const NodeId id : chain) {
        Stream& stream = (streams_[id] = evaluate(id, rows))[0];
        if (stream.failure) failures.push_back(*stream.failure);
        std::ranges::move(std::exchange(stream.skipped, {}), std::back_inserter(skipped));
        const bool ends_rows = stream.failure && stream.failure->origin == chain.front();
        wants_more = stream.truncated || (wants_more && !ends_rows);
        if (!limits_.contains(id) || std::ssize(stream.rows) < std::get<ir::Take>(graph_.nodes[id].op).count) continue;
        stream.cut = wants_more = false;
        needed = stream.rows.empty() ? 0 : static_cast<std::size_t>(stream.rows.back().position.front()) + 1;
        std::erase_if(skipped, [&](const Skipped& row) {
          return stream.rows.empty() || stream.rows.back().position < row.position;
        });
        std::erase_if(failures, [&](const Failure& failure) {
          return failure.origin == chain.front() && !failure.position.empty();
        });
      }
    }
    for (const Failure& failure : failures) note(failure);
    for (Skipped& one : skipped) failed_.push_back(std::move(one.row));
    if (const auto* read = std::get_if<ir::Read>(&graph_.nodes[chain.front()].op)) files_.limit(read->input, needed);
  }

  /// Between rounds, and before the first, the rows of a carried stream are those of its Next. After the last, the
  /// input of an Emit has the rows of every whole round.
  void run_loop(std::size_t loop) {
    const Body& body = bodies_.at(loop);
    for (const auto& [carry, next] : body.next_of_carry) streams_[next] = compute(carry);
    std::map<NodeId, Streams> emitted;
    for (const NodeId id : body.emitted) emitted[id].resize(graph_.locations[graph_.nodes[id].location].members);
    bool is_whole = false;
    try {
      is_whole = graph_.loops[loop].every != 0 ? run_spans(loop, body, emitted) : run_rounds(loop, body, emitted);
    } catch (const Stop& stop) {
      note({body.tasks.front().node, {}, stop.span, describe(graph_.source, stop.span, stop.fault, stop.detail, {})});
    }
    for (auto& [id, members] : emitted) streams_[id] = std::move(members);
    if (is_whole) return;
    const auto cut = [this](NodeId id) {
      for (Stream& member : streams_[id]) member.cut = true;
    };
    for (const auto& [carry, next] : body.next_of_carry) cut(next);
    std::ranges::for_each(body.emitted, cut);
  }

  /// False if a round was cut. Throws a Stop for a fault of the loop itself.
  bool run_rounds(std::size_t id, const Body& body, std::map<NodeId, Streams>& emitted) {
    const ir::Loop& loop = graph_.loops[id];
    const std::int64_t begin = evaluator_.evaluate(loop.begin).integer();
    const std::int64_t end = evaluator_.evaluate(loop.end).integer();
    std::int64_t counter = begin;
    std::string witness;
    for (; counter < end; ++counter) {
      evaluator_.set_counter(id, counter);
      const Outcome outcome = run_body(body, counter + 1 == end);
      witness = outcome.witness;
      if (outcome.cut) return false;
      collect(emitted);
      if (outcome.repeats == false) return true;
    }
    const auto is_repeat = [&](const Task& task) {
      return std::holds_alternative<ir::Repeat>(graph_.nodes[task.node].op);
    };
    if (std::ranges::none_of(body.tasks, is_repeat)) return true;
    throw Stop{ir::Fault::NotConverged, loop.span, ir::rounds_detail(counter - begin, witness)};
  }

  /// The same for a loop over spans, which has no round if its stream is cut.
  bool run_spans(std::size_t id, const Body& body, std::map<NodeId, Streams>& emitted) {
    const ir::Loop& loop = graph_.loops[id];
    const NodeId span_rows = ir::span_rows_of(graph_, id).value();
    const Stream& sorted = streams_[graph_.nodes[span_rows].inputs[0]][0];
    if (sorted.cut) return false;
    SpanCursor spans(graph_, span_rows, sorted);
    const std::int64_t end = evaluator_.evaluate(loop.end).integer();
    std::uint64_t rounds_past_end = 0;
    for (std::optional<std::int64_t> start = spans.next(); start;) {
      if (!spans.next() && rounds_past_end++ == ir::max_quiet_rounds) throw Stop{ir::Fault::EndlessTimer, loop.span};
      evaluator_.set_counter(id, *start);
      spans_[span_rows] = {spans.take(*start)};
      const Outcome outcome = run_body(body);
      if (outcome.cut) return false;
      collect(emitted);
      const std::int64_t following = *start + loop.every;
      start = outcome.repeats == true && following < end ? following : spans.next();
    }
    return true;
  }

  void collect(std::map<NodeId, Streams>& emitted) {
    for (auto& [stream, members] : emitted) {
      for (std::size_t member = 0; member < members.size(); ++member) {
        std::ranges::move(streams_[stream][member].rows, std::back_inserter(members[member].rows));
      }
    }
  }

  Streams evaluate(NodeId node, std::size_t wanted_rows) {
    std::vector<const Streams*> inputs;
    inputs.reserve(graph_.nodes[node].inputs.size());
    for (const NodeId input : graph_.nodes[node].inputs) inputs.push_back(&streams_[input]);
    if (spans_.contains(node)) inputs[0] = &spans_[node];
    return run_node(graph_, node, inputs, evaluator_, files_, wanted_rows);
  }

  Streams compute(NodeId node) {
    Streams members = evaluate(node, all_rows);
    for (Stream& stream : members) {
      if (stream.failure) note(*stream.failure);
      for (Skipped& one : std::exchange(stream.skipped, {})) failed_.push_back(std::move(one.row));
    }
    return members;
  }

  void note(const Failure& failure) {
    if (!earliest_ || is_earlier(failure, *earliest_)) earliest_ = failure;
  }

  const ir::Graph& graph_;
  Evaluator evaluator_;
  Files files_;
  std::map<NodeId, NodeId> limits_ = ir::find_limits(graph_);
  std::map<ir::LoopId, Body> bodies_;
  std::vector<Streams> streams_;
  std::map<NodeId, Streams> spans_;  ///< What each SpanRows has in this round.
  std::optional<Failure> earliest_;
  std::vector<io::FailedRow> failed_;
};

}  // namespace

io::Dropped run(const ir::Graph& graph, const io::Bindings& bindings,
                const std::function<void(io::Dropped)>& before_commit, const std::function<void()>& ready) {
  Interpreter interpreter(graph, bindings);
  if (ready) ready();
  return std::move(interpreter).run(before_commit);
}

}  // namespace cleave::reference
