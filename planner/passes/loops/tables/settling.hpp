#pragma once

#include <string>
#include <vector>

#include "planner/ir/analysis.hpp"
#include "planner/passes/loops/tables/chains.hpp"

namespace cleave::passes {

/// Whether a chain may be run on the rows of some keys alone, and for how long it must be run on a key.
struct Settling {
  ir::Settles settles = ir::Settles::AtOnce;
  std::string obstacle{};  ///< Unless empty, why it may not.
};

Settling find_settling(const ir::Graph& graph, const ir::Lineage& lineage,
                       const std::vector<std::vector<ir::Reader>>& readers, const Chain& chain);

/// "`join` on line 4".
std::string name_step(const ir::Graph& graph, ir::NodeId id);

}  // namespace cleave::passes
