#pragma once

#include <string>
#include <vector>

#include "runtime/worker/topology.hpp"

namespace cleave::worker {

struct Failure {
  plan::StageId stage = 0;
  bool from_right = false;   ///< The faulty row came from the stage's second input.
  plan::StageId origin = 0;  ///< The stage that gave the row its order.
  std::string position;      ///< As bytes, in the origin's order.
  ir::SourceSpan span{};
  std::string message;
  std::size_t member = 0;
  std::string rank{};  ///< See operators::RowFault.
};

/// Picks, out of all the failures that the shards met, the one that the reference interpreter reports. A shard may get
/// past a `lookup` whose right side failed only on another shard; the failures that it meets from there on do not
/// count.
const Failure& earliest(const std::vector<Failure>& failures, const Topology& topology);

/// For a Read that reads an input again, the Read whose rows it repeats. Any other stage is given back.
plan::StageId first_reading(const plan::Plan& plan, plan::StageId stage);

}  // namespace cleave::worker
