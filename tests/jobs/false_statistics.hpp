#pragma once

#include <cstdint>
#include <vector>

#include "tests/jobs/job.hpp"

namespace cleave::tests {

/// Tells the trial's planner that the inputs have random sizes and distinct counts, so that it rearranges small jobs
/// as it would large ones, and often for the worse.
void give_false_statistics(Trial& trial, const std::vector<InputFile>& inputs, std::uint64_t seed);

}  // namespace cleave::tests
