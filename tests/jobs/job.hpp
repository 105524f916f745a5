#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "planner/ir/graph.hpp"
#include "planner/pipeline.hpp"
#include "runtime/checkpoint/store.hpp"
#include "runtime/io/bindings.hpp"
#include "runtime/worker/worker.hpp"
#include "tests/jobs/simulated_network.hpp"

namespace cleave::tests {

std::string read_file(const std::filesystem::path& path);

struct InputFile {
  std::string address;  ///< The input's name, an extension, and any options: `rows.csv?bad=skip`.
  std::string text;

  [[nodiscard]] std::string file_name() const { return address.substr(0, address.find('?')); }
};

struct Outcome {
  std::map<std::string, std::string> outputs;  ///< The files that the run left, by name less extension.
  std::uint64_t skipped_rows = 0;
  std::string error;  ///< Empty if it succeeded. Inputs are named without their folder.
  std::uint64_t late_rows = 0;
  std::map<std::string, std::string> rejects{};  ///< The lines of `--rejects` for each source.
  Load load{};                                   ///< Of a run without crashes that succeeded.
  std::uint64_t failed_rows = 0;
};

/// One way to run a job, none of which may change the outcome.
struct Trial {
  planner::Options options;
  bool sizes_known = true;  ///< The planner is told the inputs' sizes, and so may replicate them.
  worker::Credit credit{};
  std::optional<std::size_t> batch_rows{};
  std::uint64_t seed = 0;
  std::size_t threads = 1;
  std::size_t hosts = 0;  ///< As in Fate, like the next.
  std::uint64_t blind_hosts = 0;
  bool until_end = true;  ///< Without it, a live job that would wait for the end of an input is refused.
  bool streams = false;   ///< Through crashes, the outputs are written as a pipe is, and cannot be cut back.
};

/// The seed chooses the credit, the batch size, the hosts that lack the inputs and the network's timing, and unless
/// `shards` is 1, a count of its own for each of these locations.
Trial random_trial(std::size_t shards, std::uint64_t seed, const std::vector<std::string>& locations = {});
std::string describe(const Trial& trial);

struct Recoveries {
  std::size_t crashes = 0;
  std::size_t from_checkpoints = 0;  ///< The others went back to the start.
};

/// A checked program and its inputs, in a temporary folder. If one has `live=yes`, the lines of its unordered outputs
/// are sorted.
class Job {
 public:
  /// Throws a ProgramError. `format` is the outputs' extension.
  Job(ir::SourceText source, const std::vector<InputFile>& inputs, std::string format = "csv");
  ~Job();
  Job(const Job&) = delete;
  Job& operator=(const Job&) = delete;

  /// From now on its runs skip failing rows, and write them to `--rejects` if they are to be listed.
  void skip_failures(ir::FailingRows failing_rows) { failing_rows_ = failing_rows; }

  /// Other than `main`.
  [[nodiscard]] std::vector<std::string> locations() const;
  [[nodiscard]] plan::Plan plan(const Trial& trial) const;
  /// The plan with its object.
  [[nodiscard]] plan::Plan compile(const Trial& trial) const;
  [[nodiscard]] Outcome run_reference() const;
  /// On the graph that `rewrite` makes of the checked one.
  [[nodiscard]] Outcome run_reference(const std::function<ir::Graph(ir::Graph)>& rewrite) const;
  /// On the simulated network.
  [[nodiscard]] Outcome run(const Trial& trial) const { return run(compile(trial), trial); }
  [[nodiscard]] Outcome run(const plan::Plan& compiled, const Trial& trial) const;
  /// Feeds a live job its rows in random pieces, at random steps. `unclosed` gets what each output held once the job
  /// had done all that it could before its inputs ended.
  [[nodiscard]] Outcome run_in_pieces(const Trial& trial, std::map<std::string, std::string>& unclosed) const;
  /// With checkpoints and crashes at random steps, and mostly other shard counts after each. Before that, a live
  /// job is drained so many times, each time with more of the lines of its inputs.
  [[nodiscard]] Outcome run_with_crashes(Trial trial, Recoveries& recoveries, std::size_t drains = 0) const;
  /// Makes the attempts at a recoverable plan, with a folder that is empty at first, up to one that finishes.
  using Script = std::function<io::Dropped(plan::Plan, const io::Bindings&, const checkpoint::Options&)>;
  [[nodiscard]] Outcome run_recoverably(Trial trial, const Script& script) const;
  /// Is shown the rows of the checkpoint that an attempt is about to start from, as the parts that one shard would get.
  using Inspector = std::function<void(const plan::Plan&, const std::vector<std::string>&)>;
  /// Takes checkpoints back to back, and crashes after every second one, to go on with another shard count.
  [[nodiscard]] Outcome run_in_short_attempts(Trial trial, const Inspector& inspect) const;

  /// How a run's outcome breaks the promise to equal the reference's; empty if it keeps it.
  [[nodiscard]] std::string difference(const Outcome& reference, const Outcome& run) const;

 private:
  Outcome observe(const std::function<io::Dropped(io::Bindings)>& run) const;
  [[nodiscard]] bool is_determined(const std::string& error) const;

  ir::Graph graph_;
  ir::FailingRows failing_rows_ = ir::FailingRows::Stop;
  std::string format_;
  std::filesystem::path folder_;
  std::vector<std::string> sources_;
};

}  // namespace cleave::tests
