#pragma once

// One checkpoint's file: a record for its head, one for each part, and a last one for its hashes. The head
// lists the files in which the workers' state is.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/checkpoint/inputs/input_hashes.hpp"
#include "runtime/checkpoint/outputs/outputs.hpp"
#include "runtime/checkpoint/records.hpp"
#include "runtime/worker/checkpoints/chain.hpp"

namespace cleave::checkpoint {

/// Tells whether a checkpoint's inputs and outputs are still the same files. Those of an empty list are not compared.
struct Hashes {
  std::vector<std::vector<Prefix>> inputs{};
  Outputs::Crcs outputs{};
  void serialize(auto& archive) { archive(tagged("inputs", inputs), tagged("outputs", outputs)); }
};

struct Head {
  std::uint64_t number = 0;
  std::uint64_t job = 0;   ///< A checksum of the job file's records.
  std::string metadata{};  ///< An encoded CheckpointMetadata.
  std::vector<std::optional<io::Cursor>> cursors{};
  Outputs::Lengths lengths{};
  std::vector<worker::Chain> chains{};
  Hashes hashes{};                   ///< From the last record.
  std::vector<std::size_t> spent{};  ///< The inputs of a live job that are files, and have been read to their end.
  std::uint64_t rejects_era = 0;     ///< As in a LastRun. The length of the rejects holds in that era alone.
  Outputs::Ledgers ledgers{};
  bool upgraded = false;  ///< It was made of another program's, whose outputs may have gone past it.
  void serialize(auto& archive) {
    archive(tagged("number", number), tagged("job", job), tagged("metadata", metadata), tagged("cursors", cursors),
            tagged("lengths", lengths), tagged("chains", chains), tagged("spent", spent),
            tagged("rejects_era", rejects_era), tagged("ledgers", ledgers), tagged("upgraded", upgraded));
  }

  /// Whether its lists are those of a job with so many inputs and sinks.
  [[nodiscard]] bool fits(std::size_t inputs, std::size_t sinks) const;
  [[nodiscard]] std::vector<worker::StateFile> state_files() const;
};

std::string encode_data_file(const Head& head, std::vector<std::string> parts);

/// Reads a data file of any format as one of today's. Every call throws Damaged if the file is not whole.
class DataFileReader {
 public:
  /// The store must outlive it.
  DataFileReader(const io::FileStore& store, const std::string& name);

  /// It has its `hashes` once the last part has been passed.
  [[nodiscard]] const Head& head() const { return head_; }
  /// Nothing at the end, after which it may not be called again. `plan` is that of the job file.
  std::optional<std::string> next_part(const plan::Plan& plan);
  /// Compares the checksums of all the parts that are left.
  void skip_parts();

 private:
  std::optional<std::string> next_stored_part();

  RecordReader records_;
  Head head_;
};

}  // namespace cleave::checkpoint
