#pragma once

#include "planner/ir/graph.hpp"

// What `--skip-failures` asks of a plan. Any plan gives the right outputs with it, since no pass changes the rows that
// come to a step which may fail. But to count those rows, such a step must also run exactly as often as in the
// reference.
namespace cleave::passes {

/// Whether the job skips failing rows, and this node may meet one.
bool may_skip(const ir::Graph& graph, const ir::Node& node);

/// Notes the choice in a checked graph, and pins what its loops do not change, so that a pinned row counts once. The
/// result is like a checked graph, and is the one that the reference runs.
ir::Graph skip_failing_rows(ir::Graph graph, ir::FailingRows failing_rows);

/// If failing rows are listed, has each node that may skip one read all of it.
ir::Graph show_failing_rows(ir::Graph graph);

}  // namespace cleave::passes
