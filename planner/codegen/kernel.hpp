#pragma once

#include "planner/codegen/body.hpp"
#include "planner/plan/plan.hpp"

namespace cleave::codegen {

struct KernelFunction {
  std::string code;
  Callee callee;
  plan::KernelSummary summary;
};

/// Writes the kernel that follows those in `earlier`, with its loops in their written order, as
/// `int kernel_N(call, scratch, PARAMETER..., POINTER TO RESULT...)`. That returns 1 after a fault.
KernelFunction write_kernel(const graph::Graph& graph, const std::vector<Callee>& earlier);

}  // namespace cleave::codegen
