#pragma once

#include <cstddef>
#include <span>

#include "runtime/worker/messages.hpp"

// When N members each send a few rows to all the others, the N * N slices cost far more than the rows. So a sender
// gives its last few rows to the Fold of the ends, and the first sender routes them all, in one slice for each
// receiver.
namespace cleave::worker {

/// Past these, the first sender would take longer over all the rows than each would over its own slices.
inline constexpr std::size_t max_relayed_rows = 512;
inline constexpr std::size_t max_relayed_bytes = std::size_t{32} << 10;

/// Whether an exchange whose ends are folded relays rows to `members` of so many `shards` each. Only one in a loop
/// may, since no checkpoint falls within a round, and so none can find rows in the Fold.
bool relays(const plan::Stage& stage, std::size_t members, std::size_t shards);

/// The batch has the columns that the exchange emits, and then any that names a member.
message::RelayedRows pack_relayed(const columns::Batch& batch);
/// All their rows, of which there must be some. Throws a NetworkError for bad bytes.
columns::Batch unpack_relayed(const plan::Stage& stage, std::span<const message::RelayedRows> pieces);

}  // namespace cleave::worker
