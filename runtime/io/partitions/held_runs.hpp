#pragma once

#include <boost/unordered/unordered_flat_map.hpp>
#include <cstdint>
#include <deque>
#include <functional>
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
  HeldRuns(std::function<Temporary()> open_spill, std::size_t budget)
      : open_spill_(std::move(open_spill)), budget_(budget) {}

  /// True if it is the first of its file.
  bool add(PartitionRun run);

  /// The files are numbered in the order of their first runs.
  [[nodiscard]] std::size_t files() const { return files_.size(); }
  [[nodiscard]] const std::string& path(std::size_t file) const { return files_[file].path; }
  /// Gives away the rows of the file in order, some whole runs at a time. Threads may do so for different files.
  void release(std::size_t file, const std::function<void(std::string)>& take);

 private:
  struct Spilled {
    std::uint64_t offset;
    std::size_t size;
  };

  struct File {
    std::string path;
    std::vector<Spilled> spilled{};
    std::vector<std::string> chunks{};  ///< What follows those.
  };

  void spill();

  std::function<Temporary()> open_spill_;
  std::size_t budget_;
  std::deque<File> files_;
  boost::unordered_flat_map<std::string_view, File*> by_path_;
  std::size_t held_bytes_ = 0;
  std::optional<Temporary> spill_;
  std::uint64_t spilled_bytes_ = 0;
};

}  // namespace cleave::io
