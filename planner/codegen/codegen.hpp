#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "planner/ir/graph.hpp"
#include "planner/plan/cpu.hpp"
#include "planner/plan/plan.hpp"

namespace cleave::codegen {

/// A run of row-wise operators, which becomes one C function. For each row it binds the inputs, then the states (to
/// their `first` values on a key's first row), runs the steps, and writes the outputs unless a filter dropped the row.
struct Routine {
  ir::Columns inputs;
  std::vector<ir::Scan::State> states;
  std::size_t scan_steps = 0;  ///< The states' `next` values are kept after so many steps, none of them a filter.
  std::vector<ir::RowStep> steps;
  ir::Columns outputs;  ///< Variables that the steps or states bind.
  /// An input. With it the last state is a deadline, and a row is a key's first exactly if that is at most this time.
  std::optional<ir::VariableId> clock{};
};

struct Function {
  std::string symbol;
  plan::RecordLayout state{};
  std::size_t scratch_bytes = 0;
  std::vector<std::string> notes{};  ///< For `cleave plan`: how its rows are run.
  bool fails_after_scan = false;     ///< These two are as in plan::Compute.
  bool may_spoil_state = false;
};

struct Module {
  std::string code;
  std::vector<Function> functions;  ///< One for each routine.
  std::vector<plan::KernelSummary> kernels;
};

struct Options {
  bool tile = true;   ///< Tile for registers, pack, and vectorise across rows.
  bool reuse = true;  ///< Temporaries share memory.
};

Module generate(const ir::Graph& graph, const std::vector<Routine>& routines, const Options& options = {});

/// The bytes of a shared object for `target`, or else for this CPU: from the user's cache, or else from the system's C
/// compiler. `interrupt` is called while that runs, and may throw.
std::string compile(const std::string& code, const std::optional<plan::Cpu>& target = {},
                    const std::function<void()>& interrupt = {});

/// Fills `plan.libraries`, so that the plan runs where the files are not. Externs that share a library share
/// the first one's copy. Throws a RunError for a file that is unreadable.
void pack_libraries(plan::Plan& plan);

}  // namespace cleave::codegen
