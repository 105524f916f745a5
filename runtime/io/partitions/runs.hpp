#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "runtime/io/format.hpp"
#include "runtime/io/partitions/path_pattern.hpp"

// A partitioned output travels to its sink as one stream of runs. A run is the path of a file, and some rows of that
// file as the format encodes them, or as columns if a row has no bytes of its own. Checkpoints store these bytes.
// In a live job each run starts with its period, and one without a path is a seal.
namespace cleave::io {

struct PartitionRun {
  std::string_view path;
  std::string_view rows;
  std::int64_t period = 0;
};

/// Keeps the order of each file's rows. Its `ends` are those of runs, so its rows cannot be merged one by one.
std::unique_ptr<Encoder> make_run_encoder(const std::string& address, PathPattern pattern);

/// Takes a run off the front of the bytes, if they hold a whole one.
std::optional<PartitionRun> take_run(std::string_view& bytes, const PathPattern& pattern);

/// Says that no more runs will come for the periods before this one. With the greatest number, none will at all.
std::string seal_before(std::int64_t period);

/// Makes the rows of one file, as its Frame takes them, from those of its runs.
class RunJoiner {
 public:
  RunJoiner(const std::string& address, const PathPattern& pattern);
  ~RunJoiner();

  /// For the rows of one or more whole runs. Gives the bytes that are ready.
  std::string add(std::string rows);
  std::string finish();

 private:
  struct Columns;
  std::unique_ptr<Columns> columns_;  ///< Null if the runs hold the file's own bytes.
};

}  // namespace cleave::io
