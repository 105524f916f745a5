#pragma once

#include <cstdint>

#include "tests/jobs/random_programs.hpp"

namespace cleave::tests {

/// A loop that edits its carried stream several times a round, also in inner loops, and reads any of the versions.
RandomProgram random_versions(std::uint64_t seed);

}  // namespace cleave::tests
