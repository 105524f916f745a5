// Puts a job's C file together: the prelude, its externs, its kernels and its routines.

#include <fmt/format.h>

#include <algorithm>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "planner/codegen/codegen.hpp"
#include "planner/codegen/constants.hpp"
#include "planner/codegen/functions/imports.hpp"
#include "planner/codegen/kernel.hpp"
#include "planner/codegen/lanes/loop.hpp"
#include "planner/codegen/routine.hpp"
#include "planner/codegen/scalar.hpp"
#include "planner/codegen/state.hpp"
#include "planner/codegen/summary.hpp"
#include "planner/kernels/analysis/cost_model.hpp"

namespace cleave::codegen {
namespace {

using ir::Scalar;

constexpr std::string_view opening =
#include "planner/plan/abi.h.inc"
    "\n"
#include "planner/codegen/prelude.h.inc"
    ;

/// The `row_work` of a cl_routine.
std::size_t row_work(const Routine& routine, const std::vector<kernels::Cost>& kernels) {
  constexpr double heavy = 500;
  constexpr double ceiling = 1e9;
  const kernels::Cost row = kernels::cost_of(as_block(routine.steps), kernels);
  const bool spreads = routine.states.empty() && !row.threaded && !row.calls_extern && row.work >= heavy;
  return spreads ? static_cast<std::size_t>(std::min(row.work, ceiling)) : 0;
}

/// Whether to inline every kernel of a scan. Its rows cannot be vectorised, so only the processor can overlap them,
/// and calls stand in its way. GCC inlines none that has a few sums, taking their lanes for a large stack frame.
bool is_light_scan(const Routine& routine, const std::vector<kernels::Cost>& kernels) {
  constexpr double light = 2000;
  return !routine.states.empty() && kernels::cost_of(as_block(routine.steps), kernels).work <= light;
}

/// The steps, and one for the first value of each state.
ir::Block all_steps(const Routine& routine) {
  ir::Block steps = as_block(routine.steps);
  for (const ir::Scan::State& state : routine.states) steps.push_back({ir::Define{{state.variable}, state.first}});
  return steps;
}

/// A strip takes straight lines of operations. Lanes are tried if that leaves a loop.
AcrossRows plan_across_rows(ir::Graph& graph, Routine& routine) {
  Routine rest = routine;
  std::optional<RowStrip> strip = vectorise_across_rows(graph, rest);
  if (auto lanes = has_loops(rest) ? run_rows_in_lanes(graph, routine) : std::nullopt)
    return {.lanes = std::move(lanes)};
  routine = std::move(rest);
  return {.strip = std::move(strip)};
}

}  // namespace

Module generate(const ir::Graph& program, const std::vector<Routine>& routines, const Options& options) {
  ir::Graph graph = program;
  const ir::Variable bound{"chunk", {Scalar::I64}};
  const ChunkBounds chunk{graph.add(bound), graph.add(bound)};

  Module module;
  module.code = opening;
  for (std::size_t number = 0; number < graph.externs.size(); ++number) {
    module.code += write_extern(graph.externs[number], number);
  }
  std::vector<Callee> callees;
  std::vector<Constants> constants;
  std::vector<kernels::Cost> costs;
  const auto write_new_kernels = [&] {
    while (callees.size() < graph.kernels.size()) {
      const ir::Kernel& kernel = graph.kernels[callees.size()];
      costs.push_back(kernels::cost_of(kernel.body, costs));
      constants.push_back(constants_of(kernel.body, constants));
      constants.back().merge(constants_of(kernel.fallback, constants));
      const auto [code, needs] = write_kernel(graph, callees, options, chunk);
      module.code += code;
      if (kernel.name.empty()) module.code += declare_constant(graph, callees.size());
      callees.push_back(needs);
    }
  };
  write_new_kernels();
  for (std::size_t number = 0; number < program.kernels.size(); ++number) {
    const ir::Kernel& kernel = program.kernels[number];
    if (kernel.name.empty()) continue;
    const Callee& needs = callees[number];
    module.kernels.push_back(
        {kernel.name, summarise_groups(graph, kernel), needs.scratch_bytes, needs.scratch_bytes_without_reuse});
  }
  for (Routine routine : routines) {
    const std::size_t work = row_work(routine, costs);
    const bool inlines = is_light_scan(routine, costs);
    const Constants needed = constants_of(all_steps(routine), constants);
    const AcrossRows across = options.tile ? plan_across_rows(graph, routine) : AcrossRows();
    const auto in_place = options.reuse ? update_states_in_place(graph, routine, costs) : kernels::VariableSet();
    write_new_kernels();
    const std::string symbol = fmt::format("cl_routine_{}", module.functions.size());
    if (inlines) module.code += "\n__attribute__((flatten))";
    module.functions.push_back(
        write_routine(graph, callees, routine, {symbol, across, in_place, needed, work, options.reuse}, module.code));
    std::vector<std::string>& notes = module.functions.back().notes;
    if (across.strip || across.lanes) notes.emplace_back("vectorised across rows");
    if (work != 0) notes.emplace_back("rows are spread over threads");
    for (const ir::Scan::State& state : routine.states) {
      if (in_place.contains(state.next)) notes.push_back(graph[state.variable].name + " is updated in place");
    }
  }
  module.code.insert(opening.size(), declare_imports(module.code) + lanes_prelude(module.code));
  if (routines.empty()) module.code.clear();
  return module;
}

}  // namespace cleave::codegen
