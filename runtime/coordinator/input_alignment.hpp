#pragma once

#include <map>
#include <set>
#include <utility>

#include "planner/plan/plan.hpp"
#include "runtime/coordinator/split_assigner.hpp"

namespace cleave::worker {

/// Keeps live inputs level whose rows meet by their watermarks, in a match or a `union`, after which the job holds all
/// that one has over the other. An input gives way to one that is behind, but only while that one has rows to give. So
/// an idle input, or one whose writer feeds the other first, holds nothing up.
class InputAlignment {
 public:
  using Assigners = std::map<plan::StageId, SplitAssigner>;

  InputAlignment(const plan::Plan& plan, const Assigners& assigners);

  /// Tells each assigner whether to give way. True if that has changed for any.
  bool align(Assigners& assigners) const;

 private:
  std::set<std::pair<plan::StageId, plan::StageId>> partners_;  ///< Each pair is there both ways round.
};

}  // namespace cleave::worker
