#pragma once

// What `cleave state` shows of a checkpoint.

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "runtime/checkpoint/identity/operator_names.hpp"
#include "runtime/checkpoint/saved_parts.hpp"

namespace cleave::checkpoint {

/// A copy in memory of a folder's newest checkpoint. It takes no lock, so the job may be running.
class SavedState {
 public:
  /// Throws a RunError if the folder has no whole checkpoint.
  explicit SavedState(const std::string& folder);

  [[nodiscard]] std::uint64_t number() const { return head_.number; }

  struct Operator {
    OperatorName name;
    std::string location;
    std::vector<std::string> key_names{};
    std::uint64_t keys = 0;  ///< A key counts once for each member that has it.
    std::uint64_t rows = 0;
    std::uint64_t bytes = 0;  ///< In the checkpoint's files, with the rows that later ones have replaced.
  };
  /// In the plan's order.
  [[nodiscard]] std::vector<Operator> operators() const;

  struct Rows {
    std::vector<ir::Field> fields;
    columns::Batch batch;
  };
  /// The keys and the states of a stream's `scan`, after the member if it is at a cluster, in order of those. `place`
  /// counts from 1, and may be 0 if the stream has only one. Throws a ProgramError if there is no such `scan`.
  [[nodiscard]] Rows scan_rows(const std::string& stream, std::size_t place) const;

 private:
  void copy_newest(const io::FileStore& folder, const Manifest& manifest);
  [[nodiscard]] plan::StageId find_scan(const std::string& stream, std::size_t place) const;

  std::unique_ptr<io::FileStore> files_;
  plan::Plan plan_;
  Head head_;
};

}  // namespace cleave::checkpoint
