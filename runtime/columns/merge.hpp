#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "runtime/columns/batch.hpp"

namespace cleave::columns {

/// How many of a batch's rows, which ascend by position, have position bytes below the frontier.
std::size_t rows_below(const Batch& batch, std::string_view frontier);

/// Moves those rows to the end of a run, or all of them if there is no frontier. True if none is left.
bool move_below(Batch& batch, std::optional<std::string_view> frontier, std::vector<Batch>& run);

/// The lowest frontier that lies past the batch's last row, and past every row that `explode` may make of it.
std::string frontier_after(const Batch& batch);

/// Appends the rows of several runs, each of which ascends by position, as one such run. No batch is empty.
void merge_runs(std::vector<std::vector<Batch>> runs, std::vector<Batch>& merged);

}  // namespace cleave::columns
