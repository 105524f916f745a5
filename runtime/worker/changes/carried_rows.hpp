#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "runtime/state/changes/multiset.hpp"
#include "runtime/worker/shard.hpp"

namespace cleave::worker {

/// A carried stream while rounds go by changes. In the first of them its `current` buffer still has whole rows, and
/// `next` gets all the new ones as insertions. After that both have changes, and the rows are here.
class CarriedRows {
 public:
  CarriedRows(Carried& carried, const std::vector<ir::Field>& fields);

  /// Ends a round: `current` gets the net changes that it has made.
  void advance();
  /// Puts the whole rows back in `current`, without what an unfinished round has made.
  void materialise();
  /// The whole rows that `advance` would leave, for a checkpoint.
  [[nodiscard]] std::vector<columns::Batch> rows_after_round();
  [[nodiscard]] std::uint64_t size() const { return static_cast<std::uint64_t>(rows_.size()); }

 private:
  Carried& carried_;
  std::vector<ir::Type> types_;
  state::Multiset rows_{types_};
  bool is_first_round_ = true;
};

}  // namespace cleave::worker
