#pragma once

#include <cstdint>

#include "runtime/worker/changes/round_cost.hpp"

namespace cleave::worker {

/// Chooses between whole rounds and rounds by changes. Every worker tells it the same, and so gets the same answer.
///
/// It rents until it could have bought: it turns to changes once the whole rounds have wasted what the indexes cost to
/// build, and turns back once rounds by changes have wasted as much. Each turn back makes it more patient.
class RoundChooser {
 public:
  enum class Sampling : std::uint8_t { None, Remember, Compare };

  /// What to do with the carried rows that the whole round now running has made.
  [[nodiscard]] Sampling sampling() const;
  void note_whole_round(const RoundCost& cost);
  void note_round_by_changes(const RoundCost& cost);
  [[nodiscard]] bool prefers_changes(std::uint64_t rounds_left) const;
  /// The loop has ended, and may be run again.
  void restart() { *this = RoundChooser(); }

 private:
  std::uint64_t rounds_ = 0;  ///< Whole ones, since the last by changes.
  bool by_changes_ = false;
  double whole_work_ = 0;     ///< Of the last whole round.
  double indexed_work_ = 0;   ///< The most of any, as in the first, which has the pinned rows.
  double carried_rows_ = 1;   ///< After the last whole round.
  double changed_share_ = 1;  ///< Of those, when they were last compared.
  double wasted_ = 0;
  double patience_ = 1;
};

}  // namespace cleave::worker
