#include "planner/passes/sharding/sizes.hpp"

#include <algorithm>
#include <limits>

namespace cleave::passes {
namespace {

using namespace ir;

constexpr double unknown = std::numeric_limits<double>::infinity();
/// A right side up to this size is copied to every shard, which spares the left side its exchange.
constexpr double small_bytes = 2 << 20;
/// A guess at a value's length as text, with its separator.
constexpr double file_bytes_per_field = 6;

double most_rows(const Graph& graph, const Node& node, const std::vector<double>& rows, const InputBytes& input_bytes) {
  const auto input = [&](std::size_t port) {
    const std::size_t senders = graph.locations[graph.nodes[node.inputs[port]].location].members;
    return rows[node.inputs[port]] * static_cast<double>(std::holds_alternative<Exchange>(node.op) ? senders : 1);
  };
  const auto [of, times] = traits_of(node.op).cardinality;
  switch (of) {
    case Cardinality::Of::One: return times;
    case Cardinality::Of::FirstInput: return times * input(0);
    case Cardinality::Of::Sum: return times * (input(0) + input(1));
    case Cardinality::Of::Product: return times * input(0) * input(1);
    case Cardinality::Of::File: return times * rows_in_file(graph, std::get<Read>(node.op), input_bytes);
    case Cardinality::Of::Nothing: break;
  }
  return unknown;
}

}  // namespace

double rows_in_file(const Graph& graph, const Read& read, const InputBytes& input_bytes) {
  const auto bytes = input_bytes.find(graph.inputs[read.input].name);
  if (bytes == input_bytes.end()) return unknown;
  double fields = 0;
  for (const VariableId field : read.fields) fields += static_cast<double>(graph[field].type.elements());
  return static_cast<double>(bytes->second) / (file_bytes_per_field * std::max(fields, 1.0));
}

double row_bytes(const Graph& graph, const Node& node) {
  double bytes = 1;
  for (const VariableId column : node.columns) bytes += static_cast<double>(graph[column].type.bytes());
  return bytes;
}

std::vector<double> estimate_rows(const Graph& graph, const InputBytes& input_bytes) {
  std::vector<double> rows;
  rows.reserve(graph.nodes.size());
  for (const Node& node : graph.nodes) rows.push_back(std::max(1.0, most_rows(graph, node, rows, input_bytes)));
  return rows;
}

std::vector<bool> find_small_streams(const Graph& graph, const InputBytes& input_bytes) {
  const std::vector<double> rows = estimate_rows(graph, input_bytes);
  std::vector<bool> small(rows.size());
  for (NodeId id = 0; id < rows.size(); ++id) small[id] = rows[id] * row_bytes(graph, graph.nodes[id]) <= small_bytes;
  // Each shard would forget other rows of its copy, and a checkpoint has one copy for all.
  for (const Node& node : graph.nodes) {
    if (node.streams && node.inputs.size() == 2 && graph.nodes[node.inputs[1]].live) small[node.inputs[1]] = false;
  }
  return small;
}

}  // namespace cleave::passes
