#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "runtime/io/access.hpp"

namespace cleave::io {

/// Where one run reads and writes.
struct Bindings {
  std::vector<std::string> sources;  ///< An address for each input of the graph.
  std::vector<std::string> sinks;    ///< An address for each output.
  std::string rejects{};             ///< A path, or empty.
  std::optional<std::size_t> batch_rows{};
  std::size_t threads = 1;   ///< Of each shard.
  bool shared_files = true;  ///< The shards need no proof that they see the launcher's input files.
  Access access{};           ///< For the workers. See `grant_access`.
  bool census = false;       ///< The shards count the key of every row that is hashed or combined, which slows them.
  std::optional<std::uint64_t>
      memory{};         ///< For the workers of each machine, in bytes. Without it, most of what that has.
  std::string spill{};  ///< The folder that takes the rest. If it is empty, TMPDIR does.
  /// For faults. Unless it is 0, each round of an outermost loop counts as so many rows read, and can be paused.
  std::uint64_t round_rows = 0;
  bool skip_failures = false;  ///< A row whose expression fails is dropped, counted and written to `rejects`.
  void serialize(auto& archive) {
    archive(sources, sinks, rejects, skip_failures, batch_rows, threads, shared_files, access, census, memory, spill,
            round_rows);
  }

  /// Some source is, and so the job is.
  [[nodiscard]] bool is_live() const;
  /// Fills in what the sources, the sinks and a checkpoint folder, if one is named, need.
  void grant_access(const std::string& checkpoint_folder = {});
};

/// Throws a ProgramError if a glob matches one of the job's own outputs, or if a file would be written while it is
/// read. A job that is not live may replace a file that it reads by name.
void protect_inputs(const Bindings& bindings);

/// Rows that a run passed over.
struct Dropped {
  std::uint64_t late = 0;
  std::uint64_t skipped = 0;
  std::uint64_t failed = 0;
  std::uint64_t replies = 0;  ///< To clients that were not there, since the launch.
};

}  // namespace cleave::io
