#pragma once

#include <optional>
#include <vector>

#include "runtime/state/key_table.hpp"
#include "runtime/worker/checkpoints/chain.hpp"
#include "runtime/worker/checkpoints/snapshot.hpp"

namespace cleave::worker {

/// Leaves of a shard's restored parts what an operator is to see: the rows that are this shard's, and that no newer
/// segment has replaced or erased.
class RestoreFilter {
 public:
  RestoreFilter(const plan::Plan& plan, StateShare share) : plan_(plan), share_(share) {}

  /// The parts of chains with keys come in the order of a ShareReader. The batch may be empty.
  columns::Batch rows_of(const Label& label, RestoredPart part);

 private:
  columns::Batch newest_of(const RestoredPart& part, columns::Batch batch);

  const plan::Plan& plan_;
  StateShare share_;
  std::size_t chain_ = 0;
  std::optional<state::KeyTable> keys_;     ///< Those that the chain has shown so far.
  std::vector<std::uint32_t> first_files_;  ///< By slot: the file that first had the key.
};

}  // namespace cleave::worker
