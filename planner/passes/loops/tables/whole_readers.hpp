#pragma once

#include <vector>

#include "planner/ir/analysis.hpp"

// What it costs to give a reader all the rows of a table. A filter or a group can be given its changes instead.
namespace cleave::passes {

/// Whether a loop surely has too few rounds to pay for the indexes that work on changes needs. The rounds are counted
/// over the whole run of `outermost`, which is that loop or one around it.
bool has_few_rounds(const ir::Graph& graph, ir::LoopId loop, ir::LoopId outermost);

/// Whether every row comes to a filter or a group, by steps that do the same in each of many rounds.
bool is_reduced(const ir::Graph& graph, const std::vector<std::vector<ir::Reader>>& readers, ir::Reader first);

/// Whether a version's rows, or as many groups of them, go to a match or a keyed step of its loop in every round. A
/// table would spare little beside that.
bool leads_to_keyed_step(const ir::Graph& graph, const std::vector<std::vector<ir::Reader>>& readers,
                         ir::NodeId version, ir::Reader first);

/// Whether the steps read a counter that changes while their loop's rows are held: that loop's, or an outer one's whose
/// table it has taken over.
bool reads_changing_counter(const ir::Graph& graph, const std::vector<ir::RowStep>& steps, ir::LoopId loop);

/// Has each step that reads such a counter stand apart from the steps on a table's rows before it, so that those can
/// work on changes.
void part_counter_steps(ir::Graph& graph);

}  // namespace cleave::passes
