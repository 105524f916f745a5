#pragma once

#include <set>
#include <string>
#include <utility>
#include <vector>

#include "planner/ir/graph.hpp"

namespace cleave::frontend {

/// `--set NAME=VALUE`, in the order given.
using Settings = std::vector<std::pair<std::string, std::string>>;

/// The names of streams whose rows are wanted. Each `let` among them becomes an output, and the others are ignored.
using Taps = std::set<std::string>;

/// Parses and checks a program. Throws a ProgramError at its first mistake.
ir::Graph check(ir::SourceText source, const Settings& settings = {}, const Taps& taps = {});

}  // namespace cleave::frontend
