#include "runtime/reference/reference.hpp"

#include <tuple>

#include "runtime/reference/operators.hpp"

namespace cleave::reference {
namespace {

bool is_earlier(const Failure& a, const Failure& b) {
  return std::tie(a.origin, a.position, a.place, a.member) < std::tie(b.origin, b.position, b.place, b.member);
}

/// For each node, the last that reads it.
std::vector<graph::NodeId> last_readers(const graph::Graph& graph) {
  std::vector<graph::NodeId> last(graph.nodes.size());
  for (graph::NodeId node = 0; node < graph.nodes.size(); ++node) {
    for (const graph::NodeId input : graph.nodes[node].inputs) last[input] = node;
  }
  return last;
}

}  // namespace

io::Dropped run(const graph::Graph& graph, const io::Bindings& bindings) {
  Evaluator evaluator(graph);
  Files files(graph, bindings);
  const std::vector<graph::NodeId> last_reader = last_readers(graph);
  std::vector<Streams> streams(graph.nodes.size());
  std::optional<Failure> earliest;
  // Every node runs even after a failure, since a later one may fail on an earlier row.
  for (graph::NodeId node = 0; node < graph.nodes.size(); ++node) {
    std::vector<const Streams*> inputs;
    for (const graph::NodeId input : graph.nodes[node].inputs) inputs.push_back(&streams[input]);
    streams[node] = run_node(graph, node, inputs, evaluator, files);

    for (const Stream& stream : streams[node]) {
      if (stream.failure && (!earliest || is_earlier(*stream.failure, *earliest))) earliest = stream.failure;
    }
    for (const graph::NodeId input : graph.nodes[node].inputs) {
      if (last_reader[input] == node) streams[input] = {};
    }
  }
  if (earliest) throw RunError(earliest->message);
  return files.commit();
}

}  // namespace cleave::reference
