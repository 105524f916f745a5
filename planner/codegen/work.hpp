#pragma once

#include <vector>

#include "planner/graph/graph.hpp"

namespace cleave::codegen {

/// What decides whether rows are spread over threads. Calls of kernels are included.
struct Workload {
  double operations = 0;      ///< A rough guess.
  bool threaded = false;      ///< Some loop is shared between threads already.
  bool calls_extern = false;  ///< Nothing says that such a function is safe on several threads.
};

/// `kernels` holds the workload of each kernel that the steps may call.
Workload estimate_workload(const graph::Block& steps, const std::vector<Workload>& kernels);

}  // namespace cleave::codegen
