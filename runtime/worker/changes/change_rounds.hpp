#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "runtime/worker/changes/change_sample.hpp"
#include "runtime/worker/changes/round_chooser.hpp"
#include "runtime/worker/shard.hpp"

namespace cleave::worker {

/// Moves a loop between its two bodies on one shard: see planner/plan/change_body.hpp.
class ChangeRounds {
 public:
  /// Null if the loop has one body.
  static std::unique_ptr<ChangeRounds> of(Shard& shard, std::size_t loop);
  ChangeRounds(Shard& shard, std::size_t second_body);

  /// The body that is to run a round, for which it makes the carried streams ready. `rounds_left` includes that round.
  Rounds& choose_body(std::int64_t counter, std::uint64_t rounds_left);
  /// This shard's part of the cost of the round that it has just done.
  RoundCost measure();
  /// Ends a round that has not failed. If that went by changes, the carried streams take them.
  void end_round(const RoundCost& all);
  /// A round by changes has failed. It is to be run again as a whole one, which finds the failure that counts.
  void give_up();
  /// The loop has ended. The carried streams get their whole rows.
  void end_loop();

 private:
  struct Stream {
    Carried* carried;
    const plan::Stage* stage;
    ChangeSample sample{};
  };

  [[nodiscard]] bool wants_changes(std::int64_t counter, std::uint64_t rounds_left) const;
  void turn_whole();

  Shard& shard_;
  const std::size_t second_body_;
  const plan::ChangeBody& body_;
  std::vector<Stream> streams_;
  std::vector<plan::StageId> stages_;  ///< Of both bodies.
  RoundChooser chooser_;
  std::uint64_t work_ = 0;  ///< Of all rounds so far.
  std::uint64_t most_work_ = 0;
  bool by_changes_ = false;
  bool has_given_up_ = false;
};

}  // namespace cleave::worker
