#pragma once

#include <cstdint>

#include "tests/jobs/random_programs.hpp"

namespace cleave::tests {

/// A loop whose carried streams change in few rows a round, in the ways that people write one, and its inputs. They
/// have duplicates and nulls, values rise as well as fall, and some programs fail on a row that has not changed.
RandomProgram random_iteration(std::uint64_t seed);

}  // namespace cleave::tests
