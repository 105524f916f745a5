#pragma once

#include <algorithm>
#include <vector>

#include "api/job.hpp"
#include "planner/deploy/placement.hpp"

namespace cleave::api {

/// For a job that names no count. Any location may be the bottleneck, so each gets enough workers to fill the cores.
inline void choose_default_shards(planner::Options& options, const ir::Graph& graph,
                                  const std::vector<deploy::Host>& hosts) {
  options.shards = hosts.empty() ? cores_at_hand() : deploy::count_slots(hosts);
  for (const ir::Location& location : graph.locations) {
    const std::size_t slots = hosts.empty() ? options.shards : deploy::count_slots(hosts, location.name);
    options.shards_at.try_emplace(location.name, std::max<std::size_t>(slots / location.members, 1));
  }
}

}  // namespace cleave::api
