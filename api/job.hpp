#pragma once

// From a program's path to its committed outputs.

#include <functional>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "planner/pipeline.hpp"
#include "runtime/checkpoint/store.hpp"
#include "runtime/io/bindings.hpp"
#include "runtime/launch/launch.hpp"

namespace cleave::api {

/// Over all locations and members.
inline constexpr std::size_t max_shards = 1024;

using launch::cores_at_hand;

/// Checks a program and its settings. Throws a ProgramError.
ir::Graph check(ir::SourceText source, const frontend::Settings& settings, const frontend::Taps& taps = {});

/// The same for a file.
ir::Graph load(const std::string& path, const frontend::Settings& settings = {}, const frontend::Taps& taps = {});

/// Adds to the options which inputs are live, and the sizes of the others. `sources` has an address for each input,
/// which is empty if it is not known.
planner::Options with_sources(planner::Options options, const ir::Graph& graph,
                              const std::vector<std::string>& sources);

/// Plans `with_sources`.
plan::Plan make_plan(ir::Graph graph, const std::vector<std::string>& sources, planner::Options options);

/// A launch::Compile. The compiler's files are tidied away before a signal takes effect.
void compile(plan::Plan& plan, const std::optional<plan::Cpu>& hosts);

/// Plans and compiles a job for runs whose options differ at most in their shard counts. The passes run once, and the
/// compiler again only for other code or another CPU.
class JobBuilder {
 public:
  explicit JobBuilder(ir::Graph graph) : graph_(std::move(graph)) {}

  /// As the first `plan` leaves it.
  [[nodiscard]] const ir::Graph& graph() const { return graph_; }
  plan::Plan plan(const std::vector<std::string>& sources, planner::Options options);
  void compile(plan::Plan& plan, const std::optional<plan::Cpu>& hosts);

 private:
  struct Compiled {
    std::string code;
    std::optional<plan::Cpu> hosts;
    std::string object;
  };

  ir::Graph graph_;
  std::optional<ir::Graph> checked_;  ///< While `graph_` may read an input twice, which a recoverable plan must not.
  bool optimised_ = false;
  std::optional<Compiled> compiled_;
};

struct Report {
  double wall_seconds = 0;
  double compile_seconds = 0;
  launch::Figures figures{};
};

/// Called when the outputs are written and not yet in place. If it throws, they never are.
using BeforeCommit = std::function<void(const Report&)>;

/// Plans, compiles and launches.
/// If `bindings.threads` is 0, the shards on each machine divide its cores between them.
Report run(ir::Graph graph, const io::Bindings& bindings, planner::Options planning, const launch::Options& launching,
           const std::optional<checkpoint::Options>& recovery = {}, const BeforeCommit& before_commit = {});
/// The same for one of several runs.
Report run(JobBuilder& job, const io::Bindings& bindings, planner::Options planning, const launch::Options& launching,
           const std::optional<checkpoint::Options>& recovery = {}, const BeforeCommit& before_commit = {});

Report run_reference(const ir::Graph& graph, const io::Bindings& bindings, const BeforeCommit& before_commit = {});

}  // namespace cleave::api
