#pragma once

#include <string>
#include <variant>

#include "planner/ir/period.hpp"
#include "runtime/io/format.hpp"
#include "runtime/worker/exchange/inbox.hpp"

namespace cleave::worker {

/// Whether the shards send the columns of this Write stage, and leave it to the launcher to encode them. They do for a
/// format that encodes whole batches, and for partitions whose rows must first be merged one by one.
inline bool launcher_encodes(const plan::Plan& plan, const plan::Stage& stage, const std::string& address) {
  const ir::Output& output = plan.outputs[std::get<plan::Write>(stage.action).output];
  return io::encodes_batches(address) || (ir::period_among(output.fields) && is_merged(plan, stage));
}

}  // namespace cleave::worker
