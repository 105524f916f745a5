#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "runtime/io/connector.hpp"
#include "runtime/io/outlet.hpp"
#include "runtime/io/partitions/path_pattern.hpp"

// An output that has a file for each value of some columns.
namespace cleave::io {

/// A connector's place for those files. Their paths are below the pattern's folder.
class PartitionStore {
 public:
  virtual ~PartitionStore() = default;
  /// How many files are worth writing at once.
  [[nodiscard]] virtual std::size_t writers() const = 0;
  /// For rows that wait.
  [[nodiscard]] virtual Temporary open_spill() const { return open_temporary(); }
  /// Threads may call it at once. The outlet is finished, and is not committed.
  [[nodiscard]] virtual std::shared_ptr<Outlet> open(const std::string& path) = 0;
  /// After the last file, and before any output is committed.
  virtual void finish() = 0;
  /// Makes the files visible, and removes the others if the pattern says so.
  virtual void commit() = 0;

  // A live job calls these in place of the last two.

  /// Makes the files visible that were opened since the last call, one by one, and leaves all others.
  virtual void publish() = 0;
  /// Before any is opened: the files that are known to be from an earlier run.
  [[nodiscard]] virtual std::vector<std::string> earlier_files() = 0;
  virtual void remove(const std::vector<std::string>& paths) = 0;
};

/// Nothing if the request is not partitioned. Throws a ProgramError if it cannot be.
std::optional<PathPattern> pattern_of(const SinkRequest& request);

/// One sink of the group, which takes runs.
std::unique_ptr<Sink> make_partition_sink(const SinkGroup& group, std::size_t index, PathPattern pattern,
                                          std::unique_ptr<PartitionStore> store);

/// Calls `work` with each number below `count`, in up to so many threads. Throws what the lowest that failed threw.
void for_each_partition(std::size_t count, std::size_t threads, const std::function<void(std::size_t)>& work);

/// For an earlier run's file that this one does not replace. To remove it unasked could lose data, and to leave it
/// could mix two results.
[[noreturn]] void refuse_other_partition(const std::string& file);

/// For a file that fits the pattern, but is not known to be from an earlier run.
void warn_of_unreplaced(const std::string& file);

}  // namespace cleave::io
