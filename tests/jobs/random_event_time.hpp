#pragma once

#include <cstdint>

#include "tests/jobs/random_programs.hpp"

namespace cleave::tests {

/// A program in which every step keeps a watermark, so that it runs live, and inputs on which it cannot fail. The last
/// row of each input is more than a year after the others. Every output row that does not stem from those is due before
/// the inputs end, and its line starts with `2024-`, or with `1` if the watermarks are on integers.
RandomProgram random_event_time_program(std::uint64_t seed);

}  // namespace cleave::tests
