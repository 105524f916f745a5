#include "planner/passes/joins/assembly.hpp"

#include <algorithm>
#include <bit>
#include <utility>

#include "planner/ir/analysis.hpp"
#include "planner/passes/joins/stakes.hpp"

namespace cleave::passes {

using namespace ir;

JoinAssembly::JoinAssembly(Graph& graph, const JoinGraph& joins, NodeId root)
    : graph_(graph), joins_(joins), root_(graph.nodes[root]) {
  for (std::size_t at = 0; at < joins.relations.size(); ++at) {
    Columns keys;
    for (const Columns& equal : joins.classes) keys = std::move(keys) + joins.members_in(equal, only(at));
    prepared_.push_back(complete({joins.relations[at].stream, joins.relations[at].columns}, only(at), 0, keys));
  }
}

NodeId JoinAssembly::assemble(const JoinTree& tree) {
  Stream whole = build(tree, only(joins_.relations.size()) - 1);
  std::vector<RowStep> steps;
  compute(joins_.result, whole, steps);
  // Messages show the names of variables.
  Columns columns;
  VariableSet taken;
  for (const Copy& pair : pair_up(renamed(joins_.result, whole.columns), root_.columns)) {
    const bool serves = graph_[pair.from].name == graph_[pair.to].name && taken.insert(pair.from).second;
    columns.push_back(serves ? pair.from : graph_.add(graph_[pair.to]));
    if (!serves) steps.emplace_back(Define{{columns.back()}, graph_.read(pair.from, root_.span)});
  }
  if (!steps.empty()) whole = add(Map{std::move(steps)}, {whole.node}, {}, root_.span);
  graph_.nodes[whole.node].columns = std::move(columns);
  graph_.nodes[whole.node].name = root_.name;
  return whole.node;
}

JoinAssembly::Stream JoinAssembly::build(const JoinTree& tree, Relations set) {
  if (std::has_single_bit(set)) return prepared_[std::countr_zero(set)];
  const Relations left_set = tree.at(set);
  const Relations right_set = set & ~left_set;
  Stream left = build(tree, left_set);
  const JoinGraph::Relation& first = joins_.relations[std::countr_zero(right_set)];
  if (std::has_single_bit(right_set) && first.test) return test(std::move(left), left_set, first);
  const Stream right = build(tree, right_set);
  return complete(join(std::move(left), left_set, right, right_set), set, left_set, {});
}

Columns JoinAssembly::unmatched_members(const Columns& equal, Relations set) const {
  Columns members = joins_.members_in(equal, set);
  const auto is_apart = [&](VariableId member) { return joins_.needs.at(member) != joins_.needs.at(members[0]); };
  if (std::ranges::any_of(members, is_apart)) members.resize(1);
  return members;
}

JoinAssembly::Stream JoinAssembly::join(Stream left, Relations left_set, const Stream& right, Relations right_set) {
  Join op;
  Renames carried;  // From the right side's variables.
  const auto match = [&](VariableId left_attribute, VariableId right_attribute) {
    const VariableId own = op.match.left.emplace_back(left.columns.at(left_attribute));
    const VariableId other = op.match.right.emplace_back(right.columns.at(right_attribute));
    // Keys that match are the same value, unless they are floats, which have two zeros.
    if (graph_[own].type == graph_[other].type && !is_float(graph_[own].type.scalar)) carried.emplace(other, own);
  };
  for (const Columns& equal : joins_.classes) {
    const Columns lefts = unmatched_members(equal, left_set);
    const Columns rights = unmatched_members(equal, right_set);
    if (lefts.empty() || rights.empty()) continue;
    for (const VariableId member : lefts) match(member, rights[0]);
    for (std::size_t at = 1; at < rights.size(); ++at) match(lefts[0], rights[at]);
  }
  for (const auto& [attribute, column] : right.columns) {
    if (!carried.contains(column)) op.appended.push_back({column, carried[column] = graph_.add(graph_[column])});
    left.columns[attribute] = carried.at(column);
  }
  const int later = std::max(std::countr_zero(left_set), std::countr_zero(right_set));
  return add(std::move(op), {left.node, right.node}, std::move(left.columns), joins_.relations[later].span);
}

JoinAssembly::Stream JoinAssembly::test(Stream left, Relations left_set, const JoinGraph::Relation& relation) {
  Columns key;
  for (const VariableId attribute : relation.tested) key.push_back(joins_.stand_in(attribute, left_set).value());
  left = complete(std::move(left), 0, 0, key);
  Without op = std::get<Without>(graph_.nodes[relation.test.value()].op);
  op.match.left = renamed(std::move(key), left.columns);
  return add(std::move(op), {left.node, relation.stream}, std::move(left.columns), relation.span);
}

void JoinAssembly::compute(const Columns& attributes, Stream& stream, std::vector<RowStep>& steps) {
  for (const VariableId attribute : attributes) {
    const auto value = joins_.computed.find(attribute);
    if (value == joins_.computed.end() || stream.columns.contains(attribute)) continue;
    VariableSet reads;
    add_reads(value->second, reads);
    compute({reads.begin(), reads.end()}, stream, steps);
    const VariableId column = stream.columns[attribute] = graph_.add(graph_[attribute]);
    steps.emplace_back(Define{{column}, renamed(value->second, stream.columns)});
  }
}

JoinAssembly::Stream JoinAssembly::complete(Stream stream, Relations set, Relations left_set,
                                            const Columns& attributes) {
  std::vector<RowStep> steps;
  SourceSpan span = graph_.nodes[stream.node].span;
  for (const JoinGraph::Filter& filter : joins_.filters) {
    if (!includes(set, filter.needs)) continue;
    if (left_set != 0 && (includes(left_set, filter.needs) || includes(set & ~left_set, filter.needs))) continue;
    VariableSet reads;
    add_reads(filter.condition, reads);
    compute({reads.begin(), reads.end()}, stream, steps);
    steps.emplace_back(Filter{renamed(filter.condition, stream.columns)});
    span = graph_.nodes[filter.map].span;
  }
  compute(attributes, stream, steps);
  if (steps.empty()) return stream;
  return add(Map{std::move(steps)}, {stream.node}, std::move(stream.columns), span);
}

JoinAssembly::Stream JoinAssembly::add(Operator op, std::vector<NodeId> inputs, Renames columns, SourceSpan span) {
  VariableSet emitted;
  for (const auto& [attribute, column] : columns) emitted.insert(column);
  const NodeId node = append_like(graph_, root_, std::move(op), std::move(inputs), {emitted.begin(), emitted.end()});
  graph_.nodes[node].span = span;
  return {node, std::move(columns)};
}

}  // namespace cleave::passes
