#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <vector>

#include "planner/plan/plan.hpp"
#include "runtime/io/bindings.hpp"

namespace cleave::io {
class Switchboard;
}

namespace cleave::worker {

/// Those of a job's outputs that reply to clients.
class Switchboards {
 public:
  Switchboards() = default;
  Switchboards(const plan::Plan& plan, const io::Bindings& bindings);

  /// For a Read stage and a Write stage between which replies are direct: what is to be told of their splits.
  /// Otherwise null.
  [[nodiscard]] io::Switchboard* follower_of(plan::StageId stage) const;
  [[nodiscard]] std::uint64_t dropped_replies() const;

 private:
  std::vector<std::shared_ptr<io::Switchboard>> all_;
  std::map<plan::StageId, io::Switchboard*> followers_;
};

}  // namespace cleave::worker
