#include "planner/ir/renaming.hpp"

#include <cstddef>
#include <optional>
#include <utility>
#include <vector>

#include "planner/ir/analysis.hpp"
#include "planner/ir/rewriter.hpp"

namespace cleave::ir {
namespace {

/// Renames what an operator reads from one port. There is a case for each, so that a new one is not overlooked.
struct PortRenamer {
  const Renames& renames;
  std::size_t port;

  void rename(VariableId& variable) const {
    if (const auto found = renames.find(variable); found != renames.end()) variable = found->second;
  }
  void rename(Columns& columns) const { columns = renamed(std::move(columns), renames); }
  void rename(std::optional<VariableId>& variable) const {
    if (variable) rename(*variable);
  }
  void rename(std::vector<Aggregate>& aggregates) const {
    for (Aggregate& aggregate : aggregates) rename(aggregate.arguments);
  }
  void rename(Match& match) const { rename(port == 0 ? match.left : match.right); }
  void rename(MatchInterval& interval) const { rename(port == 0 ? interval.left : interval.right); }
  void rename(std::vector<Copy>& appended) const {
    if (port == 0) return;
    for (Copy& copy : appended) rename(copy.from);
  }
  void all(auto&... parts) const { (rename(parts), ...); }

  void operator()(Assert& op) const { all(op.complaint, op.shown); }
  void operator()(Map& op) const { rename(op.shown); }
  void operator()(Scan& op) const {
    all(op.keys, op.shown);
    for (ScanState& state : op.states) rename(state.next);
    if (op.until) rename(op.until->time);
  }
  void operator()(Number& op) const { rename(op.keys); }
  void operator()(Take& op) const { rename(op.keys); }
  void operator()(Explode& op) const { all(op.arguments, op.shown); }
  void operator()(Group& op) const { all(op.keys, op.aggregates); }
  void operator()(Window& op) const { all(op.group.keys, op.group.aggregates, op.time); }
  void operator()(Rolling& op) const { all(op.keys, op.time, op.aggregates); }
  void operator()(Quorum& op) const { all(op.keys, op.when, op.aggregates); }
  void operator()(Join& op) const { all(op.match, op.appended); }
  void operator()(Lookup& op) const { all(op.match, op.appended); }
  void operator()(AsOfLookup& op) const { all(op.match, op.appended, port == 0 ? op.left_time : op.right_time); }
  void operator()(Without& op) const { rename(op.match); }
  void operator()(IntervalJoin& op) const { all(op.match, op.interval, op.appended); }
  void operator()(IntervalWithout& op) const { all(op.match, op.interval); }
  void operator()(Union& op) const { rename(port == 0 ? op.left : op.right); }
  void operator()(Distinct& op) const { rename(op.keys); }
  void operator()(Sort& op) const {
    for (SortKey& key : op.keys) rename(key.column);
    if (op.limit) rename(op.limit->keys);
  }
  void operator()(Exchange& op) const {
    rename(op.key);
    if (op.send) rename(op.send->member);
  }
  void operator()(Carry& op) const { rename(op.from); }
  void operator()(TableFetch& op) const { rename(port == 0 ? op.match.left : op.match.right); }
  void operator()(TableEdit& op) const { port == 0 ? rename(op.match.left) : all(op.match.right, op.values); }
  void operator()(SpanRows& op) const { rename(op.start); }
  void operator()(Next& op) const { rename(op.from); }
  void operator()(Repeat& op) const { rename(op.shown); }
  void operator()(Write& op) const { rename(op.written); }
  void operator()(Stack& op) const { rename(op.values); }
  void operator()(Halo& op) const { all(op.keys, op.tile); }
  void operator()(SieveKeys& op) const { rename(op.key); }
  void operator()(Sieve& op) const { rename(port == 0 ? op.key : op.code); }
  template <class Op>
    requires is_one_of<Op, Read, Range, Renumber, Leave, Pin, Emit, TableRows>
  void operator()(Op& /*op*/) const {}
};

}  // namespace

void rename_port(Node& node, std::size_t port, const Renames& renames) {
  if (renames.empty()) return;
  std::visit(PortRenamer{renames, port}, node.op);
  if (port != 0) return;
  for (Expr* const expression : expressions_of(node.op)) *expression = renamed(*expression, renames);
  node.columns = renamed(std::move(node.columns), renames);
}

Expr renamed(const Expr& expression, const Renames& renames) {
  if (expression->op == Op::Variable) {
    const auto found = renames.find(expression->variables[0]);
    if (found == renames.end()) return expression;
    Expression other = *expression;
    other.variables = {found->second};
    return make(std::move(other));
  }
  std::vector<Expr> operands;
  operands.reserve(expression->operands.size());
  for (const Expr& operand : expression->operands) operands.push_back(renamed(operand, renames));
  if (operands == expression->operands) return expression;
  Expression other = *expression;
  other.operands = std::move(operands);
  return make(std::move(other));
}

Columns renamed(Columns columns, const Renames& renames) {
  for (VariableId& column : columns) PortRenamer{renames, 0}.rename(column);
  return columns;
}

void rewrite_renaming(Graph& graph, const std::function<NodeId(NodeId, Node)>& rewrite) {
  std::vector<std::vector<NodeId>> old_inputs;
  old_inputs.reserve(graph.nodes.size());
  for (const Node& node : graph.nodes) old_inputs.push_back(node.inputs);
  std::vector<Renames> renames(graph.nodes.size());
  rewrite_nodes(graph, [&](NodeId id, Node node) {
    const Columns before = node.columns;
    for (std::size_t port = 0; port < node.inputs.size(); ++port)
      rename_port(node, port, renames[old_inputs[id][port]]);
    const NodeId result = rewrite(id, std::move(node));
    const Columns& after = graph.nodes[result].columns;
    ensure(before.size() == after.size(), "a rewritten stream has as many columns as it had");
    for (const Copy& pair : pair_up(before, after)) {
      if (pair.from != pair.to) renames[id].emplace(pair.from, pair.to);
    }
    return result;
  });
}

void drop_unread_nodes(Graph& graph, const std::function<bool(NodeId)>& is_replaced) {
  std::vector<bool> is_read(graph.nodes.size());
  std::vector<bool> stays(graph.nodes.size());
  for (NodeId id = graph.nodes.size(); id-- > 0;) {
    stays[id] = is_read[id] || !is_replaced(id);
    if (!stays[id]) continue;
    for (const NodeId input : graph.nodes[id].inputs) is_read[input] = true;
  }
  rewrite_nodes(graph, [&](NodeId id, Node node) {
    return stays[id] ? std::optional(append(graph, std::move(node))) : std::nullopt;
  });
}

}  // namespace cleave::ir
