#pragma once

#include <vector>

#include "runtime/columns/batch.hpp"

namespace cleave::worker {

/// The same rows, in buckets by a hash of these columns. The keys of one bucket fit in the nearest cache. The
/// buckets that such a hash routes to one of the `shards` stand together, starting with those of `first_shard`.
std::vector<columns::Batch> cluster(std::vector<columns::Batch> batches, const std::vector<std::size_t>& key,
                                    std::size_t first_shard, std::size_t shards);

}  // namespace cleave::worker
