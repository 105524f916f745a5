#include "planner/passes/sharding/replication.hpp"

#include <variant>

namespace cleave::passes {
namespace {

using namespace ir;

/// Every shard holds a copy, so one that is larger is not made however much it would save.
constexpr double largest_copy_bytes = 16 << 20;
/// An as-of lookup has no use for a sieve or for hot keys, and its left side mostly has an order to be restored.
constexpr double largest_as_of_copy_bytes = 160 << 20;
/// A copy up to this size costs less than an exchange's buffers do.
constexpr double negligible_copy_bytes = 256 << 10;
/// What a row costs in a table, beside its columns.
constexpr double table_bytes_per_row = 16;
/// The left side must weigh so many times more. The shard count is not known, and each builds the whole table.
constexpr double least_advantage = 4;

/// The share of a stream's estimated rows that the sieves on its way leave.
double share_after_sieves(const Graph& graph, NodeId stream) {
  double share = 1;
  for (;; stream = graph.nodes[stream].inputs[0]) {
    const Operator& op = graph.nodes[stream].op;
    if (const auto* const sieve = std::get_if<Sieve>(&op)) {
      share *= sieve->share;
    } else if (!std::holds_alternative<Map>(op)) {
      return share;
    }
  }
}

}  // namespace

bool fits_every_shard(const Estimates& estimates, NodeId stream) {
  return estimates.bytes(stream) <= largest_copy_bytes;
}

bool is_worth_replicating(const Graph& graph, const Estimates& estimates, NodeId matching) {
  const Node& node = graph.nodes[matching];
  if (!estimates.is_known(node.inputs[1])) return false;
  const auto bytes = [&](NodeId stream, double more_per_row) {
    return (estimates.bytes(stream) + more_per_row * estimates.rows(stream)) * share_after_sieves(graph, stream);
  };
  const double copy = bytes(node.inputs[1], table_bytes_per_row);
  if (copy <= negligible_copy_bytes) return true;
  const double largest = std::holds_alternative<AsOfLookup>(node.op) ? largest_as_of_copy_bytes : largest_copy_bytes;
  return copy <= largest && least_advantage * copy <= bytes(node.inputs[0], 0);
}

}  // namespace cleave::passes
