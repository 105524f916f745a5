#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "runtime/checkpoint/upgrade/stage_pair.hpp"
#include "runtime/worker/checkpoints/snapshot.hpp"

namespace cleave::checkpoint::upgrade {

/// Makes the rows of one saved table into those that the new program would have saved.
class Conversion {
 public:
  /// Nothing if the new stage has no use for the table, as for that of an aggregate which is gone. Without
  /// `knows_sends`, the old plan does not say by which keys rows were sent. Throws a Misfit.
  static std::optional<Conversion> of(const StagePair& pair, const worker::PartHeading& saved, bool knows_sends);

  /// Of the new rows, but for their member.
  [[nodiscard]] const worker::Label& label() const { return label_; }
  /// The rows that a member had saved, for each of the members that get some.
  [[nodiscard]] std::vector<std::pair<std::size_t, columns::Batch>> apply(columns::Batch batch,
                                                                          std::size_t member) const;

 private:
  void choose_members(const StagePair& pair, bool knows_sends);

  worker::Label label_;
  Sources columns_;
  bool keeps_positions_ = true;
  std::optional<std::int64_t> highest_count_;  ///< For the last column, which is a `take`'s.
  std::optional<std::size_t> members_;         ///< If rows move between members.
  Sources member_key_;                         ///< Among the new columns.
};

}  // namespace cleave::checkpoint::upgrade
