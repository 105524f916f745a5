#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "tests/jobs/job.hpp"

namespace cleave::tests {

/// A program of several random kernels, each with an input and an output of its own. The first is a large one.
struct RandomKernels {
  std::string text;
  std::vector<InputFile> inputs;
  /// The same, but with some subscripts out of range and some integers near their limit. The large input is empty.
  std::vector<InputFile> faulty_inputs;
};

RandomKernels random_kernels(std::uint64_t seed);

}  // namespace cleave::tests
