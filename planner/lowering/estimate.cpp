#include "planner/lowering/estimate.hpp"

#include <algorithm>
#include <cmath>

namespace cleave::planner {
namespace {

using namespace ir;

constexpr double rows_of_unknown_source = 1e6;
constexpr double rounds_of_unknown_loop = 10;
/// Keeps a range that stands for "for ever" from drowning all else.
constexpr double most_rounds = 100;
/// The share of its rows that a combiner is taken to leave.
constexpr double left_by_combiner = 0.1;

double rounds_of(const Graph& graph, LoopId loop) {
  if (!loop) return 1;
  const Loop& its = graph.loops[*loop];
  // Each row of its stream is in one round, and is counted as if all were in the same.
  if (its.every != 0) return rounds_of(graph, its.parent);
  const auto [of, times] = length_of(its.begin, its.end);
  const double own = of == Cardinality::Of::One ? std::clamp(times, 0.0, most_rounds) : rounds_of_unknown_loop;
  return own * rounds_of(graph, its.parent);
}

/// The likely rows of a node in one member and round, where `find_small_streams` takes the most.
double likely_rows(const Graph& graph, const Node& node, const std::vector<double>& rows,
                   const passes::InputBytes& input_bytes) {
  const auto input = [&](std::size_t port) { return rows[node.inputs[port]]; };
  const auto [of, times] = traits_of(node.op).cardinality;
  switch (of) {
    case Cardinality::Of::One: return std::max(times, 0.0);
    case Cardinality::Of::FirstInput: return times * input(0);
    case Cardinality::Of::Sum: return times * (input(0) + input(1));
    case Cardinality::Of::Product: return times * std::max(input(0), input(1));
    case Cardinality::Of::File: {
      const double in_file = passes::rows_in_file(graph, std::get<Read>(node.op), input_bytes);
      return std::isfinite(in_file) ? in_file : rows_of_unknown_source;
    }
    case Cardinality::Of::Nothing: break;
  }
  return node.inputs.empty() ? rows_of_unknown_source : input(0);
}

}  // namespace

plan::Workload estimate_workload(const Graph& graph, const passes::InputBytes& input_bytes) {
  plan::Workload workload{std::vector<double>(graph.locations.size())};
  const auto members = [&](std::size_t location) { return static_cast<double>(graph.locations[location].members); };
  std::vector<double> rows;
  for (const Node& node : graph.nodes) {
    rows.push_back(likely_rows(graph, node, rows, input_bytes));
    const double rounds = rounds_of(graph, node.loop);
    if (const auto* exchange = std::get_if<Exchange>(&node.op)) {
      const std::size_t from = graph.nodes[node.inputs[0]].location;
      if (exchange->combined) rows.back() *= left_by_combiner;
      if (exchange->send && exchange->send->member) rows.back() /= members(node.location);
      workload.flows.push_back({from, node.location, !exchange->send, exchange->route,
                                rounds * rows.back() * passes::row_bytes(graph, node)});
      if (exchange->send) rows.back() *= members(from);
    }
    workload.work[node.location] += rounds * rows.back() * passes::row_bytes(graph, node);
    for (const NodeId input : node.inputs) {
      const Node& writer = graph.nodes[input];
      workload.work[writer.location] += rounds * rows[input] * passes::row_bytes(graph, writer);
    }
  }
  return workload;
}

}  // namespace cleave::planner
