#pragma once

#include <memory>

#include "runtime/worker/dealer.hpp"
#include "runtime/worker/inbox.hpp"
#include "runtime/worker/splice.hpp"

namespace cleave::worker {

/// Whether the launcher must merge the text of this Write stage by position: from several shards, or with restored
/// text.
inline bool is_merged(const plan::Plan& plan, const plan::Stage& stage) {
  return stage.positioned && (plan.recoverable || plan.locations[stage.location].shards > 1);
}

/// Passes the text of one output from the shards to its sink. While the sink is full the shards get no credit.
class Output {
 public:
  Output(Desk& desk, plan::StageId stage, io::Sink& sink);

  bool step();
  [[nodiscard]] Inbox& inbox() { return inbox_; }
  /// The text that it has not passed on.
  [[nodiscard]] std::vector<data::Batch> held() const;
  void restore(data::Batch text);

 private:
  void write(const data::Batch& batch);

  Desk& desk_;
  bool merged_;
  Inbox inbox_;
  Splice splice_;
  io::Sink& sink_;
};

}  // namespace cleave::worker
