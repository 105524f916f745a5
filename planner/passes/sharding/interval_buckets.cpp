#include "planner/passes/sharding/interval_buckets.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cstdint>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "planner/ir/rewriter.hpp"
#include "planner/passes/sharding/sizes.hpp"

namespace cleave::passes {
namespace {

using namespace ir;

/// Adds the nodes that compute the buckets of one match. A bucket is the leading bits of a time. The arithmetic wraps,
/// so it cannot fail, and an interval that runs past the last time still meets the bucket of each time that it holds.
class BucketMaker {
 public:
  BucketMaker(Graph& graph, Node& match, int bits) : graph_(graph), match_(match), bits_(bits) {}

  VariableId add_left(VariableId time) { return add_column(0, "bucket of " + graph_[time].name, bucket_of(time, 0)); }

  VariableId add_right(const MatchInterval& interval) {
    const Expr mask = number(static_cast<std::int64_t>(UINT64_MAX >> bits_));
    const VariableId first = add_column(1, "first bucket", bucket_of(interval.right, interval.lowest));
    const Expr further = apply(Op::BitXor, graph_.read(first), bucket_of(interval.right, interval.highest));
    // Neighbouring buckets differ in their lowest bit.
    const Expr count = apply(Op::WrappingAdd, apply(Op::BitAnd, further, number(1)), number(1));
    const VariableId end = add_column(1, "end of buckets", apply(Op::WrappingAdd, graph_.read(first), count));
    const VariableId each = graph_.add({"bucket", {Scalar::I64}});
    add_node(1, Explode{Pieces::Range, {first, end}, each}, each);
    return add_column(1, "bucket of " + graph_[interval.right].name, apply(Op::BitAnd, graph_.read(each), mask));
  }

 private:
  [[nodiscard]] Expr number(std::int64_t value) const {
    return make({.type = {Scalar::I64}, .span = match_.span, .constant = value});
  }

  [[nodiscard]] Expr apply(Op op, Expr left, Expr right) const {
    const Type type{Scalar::I64, {}, left->type.optional || right->type.optional};
    return make({.op = op, .type = type, .span = match_.span, .operands = {std::move(left), std::move(right)}});
  }

  [[nodiscard]] Expr bucket_of(VariableId time, std::int64_t offset) const {
    Expr value = graph_.read(time, match_.span);
    if (value->type.scalar != Scalar::I64) {
      const Type type{Scalar::I64, {}, value->type.optional};
      value = make({.op = Op::Convert, .type = type, .span = match_.span, .operands = {value}});
    }
    if (offset != 0) value = apply(Op::WrappingAdd, value, number(offset));
    return apply(Op::ShiftRight, value, number(bits_));
  }

  VariableId add_column(std::size_t port, std::string name, const Expr& value) {
    const VariableId column = graph_.add({std::move(name), value->type});
    add_node(port, Map{{Define{{column}, value}}}, column);
    return column;
  }

  void add_node(std::size_t port, Operator op, VariableId made) {
    graph_.nodes[insert_before(graph_, match_, port, std::move(op), match_.loop)].columns.push_back(made);
  }

  Graph& graph_;
  Node& match_;
  int bits_;
};

/// A bucket is at least four intervals long, so that few right rows are in two.
int bucket_bits(const MatchInterval& interval) {
  constexpr int fewest = 6;
  const std::uint64_t length =
      static_cast<std::uint64_t>(interval.highest) - static_cast<std::uint64_t>(interval.lowest);
  return std::max(static_cast<int>(std::bit_width(length)) + 2, fewest);
}

}  // namespace

Graph bucket_intervals(Graph graph, const Statistics& statistics) {
  constexpr int most_bits = 62;
  const std::vector<bool> small = find_small_streams(graph, statistics.input_bytes);
  std::vector<bool> has_small_right;
  has_small_right.reserve(graph.nodes.size());
  for (const Node& node : graph.nodes) has_small_right.push_back(node.inputs.size() == 2 && small[node.inputs[1]]);

  rewrite_nodes(graph, [&](NodeId id, Node node) {
    const auto add_key = [&]<class Kind>(Kind& op) {
      if constexpr (is_one_of<Kind, IntervalJoin, IntervalWithout>) {
        const int bits = bucket_bits(op.interval);
        if (!op.match.left.empty() || node.loop || has_small_right[id] || bits > most_bits) return;
        BucketMaker maker(graph, node, bits);
        op.match = {{maker.add_left(op.interval.left)}, {maker.add_right(op.interval)}};
        graph.choices.push_back(
            {"spread-keys", node.span,
             fmt::format("`{}` is sharded by buckets of {}", op.traits().keyword, graph[op.interval.left].name),
             "it has no key, and its right side may be too large to copy to every shard"});
      }
    };
    std::visit(add_key, node.op);
    return append(graph, std::move(node));
  });
  return graph;
}

}  // namespace cleave::passes
