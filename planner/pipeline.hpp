#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "planner/frontend/language.hpp"
#include "planner/ir/graph.hpp"
#include "planner/passes/estimates/statistics.hpp"
#include "planner/passes/relational/implications.hpp"
#include "planner/plan/plan.hpp"

namespace cleave::planner {

struct Options {
  std::size_t shards = 1;
  std::map<std::string, std::size_t> shards_at{};  ///< By location; overrides `shards`.
  std::set<std::string> disabled{};
  bool unsorted = false;
  passes::Statistics statistics{};
  std::set<std::string> live_inputs{};
  bool until_end = false;
  bool recoverable = false;                   ///< See plan::Plan.
  std::set<std::string> parted_outputs{};     ///< Those that go to a folder of parts.
  passes::ConstantEvaluator evaluate{};       ///< For the constants that only the runtime can compute, such as times.
  std::set<std::string> grouped_outputs{};    ///< Those that go to one file of row groups.
  bool sieves_everywhere = false;             ///< Whether or not they pay, so that small tests meet them.
  std::set<std::string> rereadable_inputs{};  ///< Those that cost less to read again than to hold.
  /// For each output that is partitioned by value: the fields in its path.
  std::map<std::string, std::vector<std::size_t>> partitioned_outputs{};
  /// So that small tests meet rounds by changes. 0: every round that can go by them. Else a seed that picks some.
  std::optional<std::uint64_t> forced_changes{};
  ir::FailingRows failing_rows = ir::FailingRows::Stop;
};

/// Everything that `cleave check` does. Throws a ProgramError.
ir::Graph check(ir::SourceText source, const frontend::Settings& settings = {}, const frontend::Taps& taps = {});

/// The graph as it stands after the pass of this name, whether or not the options let that pass run. `check` comes
/// first, and leaves the graph as it is. Throws a ProgramError that lists the passes if none has the name.
ir::Graph graph_after(std::string_view pass, ir::Graph graph, const Options& options);

/// Runs all the passes. None of them knows a shard count. Throws a ProgramError for an option that names no pass.
ir::Graph optimise(ir::Graph graph, const Options& options);

/// The plan has its `code`, but no `object` yet. Throws a ProgramError for an option that names no location.
plan::Plan plan_optimised(const ir::Graph& graph, const Options& options);

/// Both steps.
plan::Plan make_plan(ir::Graph graph, const Options& options);

}  // namespace cleave::planner
