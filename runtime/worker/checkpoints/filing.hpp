#pragma once

// Which shards get a saved row, whatever their number.

#include <optional>
#include <string>
#include <vector>

#include "planner/plan/layout.hpp"
#include "runtime/worker/checkpoints/snapshot.hpp"
#include "runtime/worker/checkpoints/state_file.hpp"

namespace cleave::worker {

/// The route by which saved rows reach their shards. Route::Any lets whoever deals them choose.
plan::Route restored_route(const plan::Plan& plan, const Label& label, const columns::Batch& batch);

/// The rows for each of so many shards. Nothing if their route does not look into them.
std::optional<std::vector<columns::Batch>> divide_restored(const plan::Plan& plan, const Label& label,
                                                           const columns::Batch& batch, std::size_t shards);

/// Makes a file's parts of those that a shard has saved. Hashed rows are put in order of their *key groups*, a fixed
/// number of equal ranges of the routing hash, so that a shard of any count finds its own in a few parts.
std::vector<FiledPart> file_parts(const plan::Plan& plan, StateShare writer, std::vector<std::string> saved);

/// The files of these chains that a worker needs.
std::vector<Chain> chains_for(const std::vector<Chain>& chains, const plan::WorkerId& worker, std::size_t shards);

}  // namespace cleave::worker
