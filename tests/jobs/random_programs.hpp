#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "tests/jobs/job.hpp"

namespace cleave::tests {

struct RandomProgram {
  std::string text;
  std::vector<InputFile> inputs;
  std::size_t largest_input = 0;  ///< In rows.
  bool has_loop = false;
};

/// A well-typed program and its inputs. Some fail on a row. Two seeds in five give a loop. With `skips`, for a job
/// that skips failing rows, most have some.
RandomProgram random_program(std::uint64_t seed, bool skips = false);

}  // namespace cleave::tests
