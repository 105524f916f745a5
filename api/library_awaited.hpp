#pragma once

#include <set>
#include <vector>

#include "planner/ir/graph.hpp"

namespace cleave::api {

/// For each input, the others before whose end the job may stop reading it, as it does the left side of a `lookup`.
/// It errs towards more.
std::vector<std::set<std::size_t>> awaited_inputs(const ir::Graph& checked, bool live);

}  // namespace cleave::api
