#pragma once

#include <string>
#include <vector>

#include "cli/commands.hpp"

namespace cleave::cli {

struct ShardLayout {
  std::string name;  ///< `2 shards`.
  planner::Options options;
};

/// One for each count that `--shards` lists, but none that would only repeat another.
std::vector<ShardLayout> layouts_to_try(const ir::Graph& graph, const Arguments& arguments);

/// Those layouts, for a job to be resumed on. A lone one gets others beside it, unless every location's count is fixed.
std::vector<ShardLayout> layouts_to_resume_on(const ir::Graph& graph, std::vector<ShardLayout> layouts);

}  // namespace cleave::cli
