#pragma once

#include <string>

#include "planner/ir/graph.hpp"
#include "planner/passes/estimates/statistics.hpp"

// What the passes that rearrange joins have in common.
namespace cleave::passes {

/// Whether the job has a join, and data enough to repay a look at it.
bool has_joins_worth_planning(const ir::Graph& graph, const Statistics& statistics);

/// Whether it is a Map whose steps may be done to other rows than the program shows them, and more or less often.
bool has_only_movable_steps(const ir::Node& node);

/// Appends a node that stands where `model` does in the program.
ir::NodeId append_like(ir::Graph& graph, const ir::Node& model, ir::Operator op, std::vector<ir::NodeId> inputs,
                       ir::Columns columns);

/// For `cleave plan`: the name of the nearest stream that has one, among this and those that lead to it.
std::string name_of_stream(const ir::Graph& graph, ir::NodeId stream);

/// For `cleave plan`: an estimate, to two digits.
std::string round_count(double count);

}  // namespace cleave::passes
