#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "runtime/spill/run.hpp"

namespace cleave::spill {

/// Sorts rows by their leading columns, and then by the last if it `breaks_ties`. Their keys become their positions, so
/// a Merger can join such runs.
Run sorted_run(Budget& budget, const columns::Batch& rows, std::span<const std::uint8_t> descending, bool breaks_ties);

}  // namespace cleave::spill
