#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "include/cleave/cleave.hpp"
#include "planner/pipeline.hpp"
#include "runtime/checkpoint/store.hpp"
#include "runtime/launch/launch.hpp"

// JobOptions as those of the planner, the launcher and the checkpoints. Each throws a BadCall for a wrong one.
namespace cleave::api {

/// The checked program with the job's taps among its outputs.
ir::Graph with_taps(const ir::Graph& graph, const Program::Params& params, const JobOptions& options);

/// It may be one that no output depends on.
void require_input(const ir::Graph& graph, std::string_view name);

/// The inputs with the fields that their rows are pushed with.
std::vector<ir::Input> pushed_inputs(const ir::Graph& graph, const JobOptions& options);

/// The options in the address of an input's channel.
std::string source_options(const ir::Input& input, const JobOptions& options);

planner::Options planning_options(const ir::Graph& graph, const JobOptions& options);

std::vector<deploy::Host> listed_hosts(const JobOptions& options);

/// All but the faults. Throws a RunError for a wrong worker binary.
launch::Options launching_options(const JobOptions& options);

std::optional<checkpoint::Options> recovery_options(const Program::Params& params, const JobOptions& options);

std::vector<FaultOutcome> outcomes_of(const launch::FaultSchedule& faults);

}  // namespace cleave::api
