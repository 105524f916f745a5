#pragma once

#include <cstddef>
#include <map>
#include <string>

#include "planner/ir/graph.hpp"
#include "planner/passes/estimates/statistics.hpp"

// A loop with a table has no second body, so it cannot choose as it runs between whole rounds and rounds by changes.
namespace cleave::passes {

/// A shorter loop would end before the indexes of a second body had paid for themselves.
inline constexpr double fewest_rounds_by_changes = 45;

/// The loops that do better with a second body than with tables, each with the reason: a round would cost a whole
/// stream in spite of the tables, or would give a table's readers about as many changes as it has rows.
std::map<std::size_t, std::string> find_wide_loops(const ir::Graph& graph, const Statistics& statistics);

}  // namespace cleave::passes
