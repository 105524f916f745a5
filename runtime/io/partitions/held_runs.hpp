#pragma once

#include <boost/unordered/unordered_flat_map.hpp>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/io/partitions/runs.hpp"
#include "runtime/io/system.hpp"

namespace cleave::io {

/// The rows of each file of a partitioned output, until the last has come. They are in memory up to a budget, and
/// beyond that in one temporary file, so any number of files takes one descriptor.
class HeldRuns {
 public:
  struct Spilled {
    std::uint64_t offset;
    std::size_t size;
  };

  struct File {
    std::string path;
    std::vector<Spilled> spilled{};
    std::vector<std::string> chunks{};  ///< What follows those.
  };

  HeldRuns(std::function<Temporary()> open_spill, std::size_t budget)
      : open_spill_(std::move(open_spill)), budget_(budget) {}

  /// True if it is the first of its file.
  bool add(PartitionRun run);

  [[nodiscard]] std::size_t files() const { return files_.size(); }
  /// Takes out the files of the periods before this one, or with the greatest number all. Those of one period are in
  /// the order of their first runs. Each must be released before another run is added.
  std::vector<File> take_before(std::int64_t period);
  /// Gives away the rows of such a file in order, some whole runs at a time. Threads may do so for different files.
  void release(File& file, const std::function<void(std::string)>& take) const;

 private:
  void spill();

  std::function<Temporary()> open_spill_;
  std::size_t budget_;
  std::multimap<std::int64_t, File> files_;  ///< By period.
  boost::unordered_flat_map<std::string_view, File*> by_path_;
  std::size_t held_bytes_ = 0;
  std::optional<Temporary> spill_;
  std::uint64_t spilled_bytes_ = 0;
};

}  // namespace cleave::io
