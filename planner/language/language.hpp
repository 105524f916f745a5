#pragma once

#include <string>
#include <utility>
#include <vector>

#include "planner/graph/graph.hpp"

namespace cleave::language {

/// `--set NAME=VALUE`, in the order given.
using Settings = std::vector<std::pair<std::string, std::string>>;

/// Parses and checks a program. Throws a ProgramError at its first mistake.
graph::Graph check(graph::SourceText source, const Settings& settings = {});

}  // namespace cleave::language
