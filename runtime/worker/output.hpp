#pragma once

#include <memory>

#include "runtime/worker/dealer.hpp"
#include "runtime/worker/inbox.hpp"

namespace cleave::worker {

/// Whether the launcher must merge the text of this Write stage by position.
inline bool is_merged(const plan::Plan& plan, const plan::Stage& stage) {
  return stage.positioned && plan.locations[stage.location].shards > 1;
}

/// Passes the text of one output from the shards to its sink. While the sink is full the shards get no credit.
class Output {
 public:
  Output(Desk& desk, plan::StageId stage, io::Sink& sink);

  bool step();
  [[nodiscard]] Inbox& inbox() { return inbox_; }

 private:
  Desk& desk_;
  Inbox inbox_;
  io::Sink& sink_;
};

}  // namespace cleave::worker
