#pragma once

#include <cstddef>
#include <map>
#include <string>
#include <vector>

#include "planner/ir/graph.hpp"

namespace cleave::passes {

/// For each output that is partitioned by value: the fields in its path.
using PartitionedOutputs = std::map<std::string, std::vector<std::size_t>>;

/// In a live job, gives each of those outputs a last field, its period: see planner/ir/period.hpp. That is a constant
/// if its rows end by themselves. Throws a ProgramError if no watermark can tell when a file is whole, unless the files
/// may wait `until_end`.
ir::Graph add_periods(ir::Graph graph, const PartitionedOutputs& outputs, bool until_end);

}  // namespace cleave::passes
