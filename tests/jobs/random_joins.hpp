#pragma once

#include <cstdint>

#include "tests/jobs/random_programs.hpp"

namespace cleave::tests {

/// A tree of joins over a few small inputs whose keys often match, with filters, `within`, `without` and left joins
/// among them, and often a group at the end. Its keys have both zeros, NaN, nulls, and types that must be widened.
RandomProgram random_joins(std::uint64_t seed);

}  // namespace cleave::tests
