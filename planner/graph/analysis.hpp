#pragma once

#include <set>
#include <string>
#include <vector>

#include "planner/graph/graph.hpp"

namespace cleave::graph {

using VariableSet = std::set<VariableId>;

const Expr& expression_of(const RowStep& step);

/// False is a proof that evaluating it cannot stop the run; true is only unproven.
bool may_fault(const Expr& expression);
bool may_fault(const RowStep& step);

/// Adds the variables that it reads, those it binds itself among them.
void add_reads(const Expr& expression, VariableSet& reads);
void add_reads(const RowStep& step, VariableSet& reads);

/// The variables that an operator reads for its own work, beside those it only passes on, for one of its inputs.
VariableSet reads(const Operator& op, std::size_t port);

/// The variables that an operator binds.
Columns binds(const Operator& op);

/// The variable that a step merely copies, if it does.
std::optional<Copy> as_copy(const Graph& graph, const Define& step);

/// The program's word for an operator.
std::string keyword(const Operator& op);

/// `a, b`.
std::string names(const Graph& graph, const Columns& columns);

/// Where each of `wanted` stands in `columns`.
std::vector<std::size_t> places_in(const Columns& columns, const Columns& wanted);

/// The loop in whose every round a node reads its inputs.
LoopId reading_loop(const Graph& graph, const Node& node);

struct Reader {
  NodeId node = 0;
  std::size_t port = 0;
};
std::vector<std::vector<Reader>> readers(const Graph& graph);

/// Throws an InternalError that names the pass if the graph is malformed.
void verify(const Graph& graph, const std::string& pass);

}  // namespace cleave::graph
