#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "planner/codegen/across.hpp"
#include "planner/codegen/body.hpp"
#include "planner/codegen/codegen.hpp"
#include "planner/codegen/constants.hpp"
#include "planner/codegen/lanes/rows.hpp"
#include "planner/kernels/analysis/queries.hpp"

namespace cleave::codegen {

/// What a routine computes ahead for many rows at once. It has at most one of the two.
struct AcrossRows {
  std::optional<RowStrip> strip{};
  std::optional<RowLanes> lanes{};
};

/// What has been decided of a routine before it is written.
struct RoutineChoices {
  const std::string& symbol;
  const AcrossRows& across;
  const kernels::VariableSet& in_place;  ///< Next values that are made in the memory of their state.
  const Constants& constants;
  std::size_t row_work;
  bool reuse;
};

/// Appends the C of a loop over a batch's rows, and its cl_routine, to the code.
Function write_routine(const ir::Graph& graph, const std::vector<Callee>& kernels, const Routine& routine,
                       const RoutineChoices& choices, std::string& code);

}  // namespace cleave::codegen
