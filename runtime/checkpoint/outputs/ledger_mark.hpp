#pragma once

#include <cstdint>
#include <vector>

#include "planner/ir/tagged.hpp"

namespace cleave::checkpoint {

/// What a checkpoint holds of a Ledger: which released rows the job had yet to make again.
struct LedgerMark {
  std::uint64_t from = 0;             ///< All those past this length of the spool,
  std::vector<std::uint64_t> owed{};  ///< and one for each of these hashes.
  void serialize(auto& archive) { archive(tagged("from", from), tagged("owed", owed)); }
};

}  // namespace cleave::checkpoint
