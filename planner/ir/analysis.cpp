#include "planner/ir/analysis.hpp"

#include <map>

namespace cleave::ir {

void add_reads(const Expr& expression, VariableSet& reads) {
  walk(expression, [&](const Expression& part) {
    if (part.op == Op::Variable) reads.insert(part.variables[0]);
  });
}

Traits traits_of(const Operator& op) {
  return std::visit([](const auto& one) { return one.traits(); }, op);
}

std::vector<Expr*> expressions_of(Operator& op) {
  std::vector<Expr*> found;
  if (auto* range = std::get_if<Range>(&op)) found = {&range->begin, &range->end};
  if (auto* map = std::get_if<Map>(&op)) {
    for (RowStep& step : map->steps) {
      auto* define = std::get_if<Define>(&step);
      found.push_back(define != nullptr ? &define->value : &std::get<Filter>(step).condition);
    }
  }
  if (auto* scan = std::get_if<Scan>(&op)) {
    for (Scan::State& state : scan->states) found.push_back(&state.first);
    for (Define& step : scan->steps) found.push_back(&step.value);
  }
  return found;
}

std::optional<Copy> as_copy(const Graph& graph, const Define& step) {
  if (step.value->op != Op::Variable) return std::nullopt;
  const Copy copy{step.value->variables[0], step.targets[0]};
  return graph[copy.from].type == graph[copy.to].type ? std::optional(copy) : std::nullopt;
}

std::string names(const Graph& graph, const Columns& columns) {
  std::string text;
  for (const VariableId column : columns) text += (text.empty() ? "" : ", ") + graph[column].name;
  return text;
}

std::vector<std::size_t> indices_in(const Columns& columns, const Columns& wanted) {
  if (wanted.empty()) return {};
  std::map<VariableId, std::size_t> index;
  for (std::size_t at = 0; at < columns.size(); ++at) index.emplace(columns[at], at);
  std::vector<std::size_t> indices;
  for (const VariableId column : wanted) {
    ensure(index.contains(column), "a stream lacks a column that is read from it");
    indices.push_back(index.at(column));
  }
  return indices;
}

bool has_order(const Graph& graph, const Node& node, RowOrder order) {
  return order == RowOrder::Made || (order == RowOrder::Kept && graph.nodes[node.inputs[0]].ordered);
}

LoopId reading_loop(const Graph& graph, const Node& node) {
  const bool enters = std::holds_alternative<Carry>(node.op) || std::holds_alternative<SpanRows>(node.op);
  return enters ? graph.loops[*node.loop].parent : node.loop;
}

std::vector<std::vector<Reader>> readers(const Graph& graph) {
  std::vector<std::vector<Reader>> found(graph.nodes.size());
  for (NodeId id = 0; id < graph.nodes.size(); ++id) {
    const std::vector<NodeId>& inputs = graph.nodes[id].inputs;
    for (std::size_t port = 0; port < inputs.size(); ++port) found[inputs[port]].push_back({id, port});
  }
  return found;
}

}  // namespace cleave::ir
