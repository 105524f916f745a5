#pragma once

#include <string>
#include <vector>

namespace cleave::planner {

/// What `graph_after` takes, in the order in which the passes run.
std::vector<std::string> pass_names();

/// What `Options::disabled` takes.
std::vector<std::string> optimisation_names();

}  // namespace cleave::planner
