#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "runtime/checkpoint/identity/job_identity.hpp"
#include "runtime/checkpoint/identity/stored_plan.hpp"
#include "runtime/checkpoint/store_folder.hpp"

namespace cleave::checkpoint {

/// A program's inputs and outputs. The files of each have its `number`, which stays when an upgrade changes their
/// order.
struct Outline {
  struct Input {
    std::string name{};
    std::size_t number = 0;
    std::optional<std::size_t> watermarked{};  ///< A field.
    std::int64_t allowance = 0;
    void serialize(auto& archive) {
      archive(tagged("name", name), tagged("number", number), tagged("watermarked", watermarked),
              tagged("allowance", allowance));
    }
  };
  struct Output {
    std::string name{};
    std::size_t number = 0;
    std::vector<ir::Field> fields{};
    void serialize(auto& archive) { archive(tagged("name", name), tagged("number", number), tagged("fields", fields)); }
  };
  std::vector<Input> inputs{};
  std::vector<Output> outputs{};
  std::size_t rejects = 0;  ///< The number that they have, or would have, as one more output.
  void serialize(auto& archive) {
    archive(tagged("inputs", inputs), tagged("outputs", outputs), tagged("rejects", rejects));
  }

  /// With numbers in the plan's order.
  static Outline of(const plan::Plan& plan);
  /// Of the outputs, and then of the rejects.
  [[nodiscard]] std::vector<std::size_t> sink_numbers() const;
};

/// The records of a folder's job file, in any format.
struct JobFile {
  std::string name;  ///< For messages.
  std::uint32_t version = format_version;
  std::uint64_t checksum = 0;  ///< Each checkpoint's head repeats it.
  Identity identity{};
  StoredPlan stored{};
  /// If the file has none, this is what its other records tell, which is not how far a watermark lags.
  Outline outline{};
  bool has_outline = true;

  /// Throws Damaged.
  static JobFile read(const io::FileStore& files, const std::string& name = Folder::job_name);
  /// It has the stages, and the names of their inputs, outputs and locations. It cannot be run.
  [[nodiscard]] plan::Plan plan() const;
};

/// A job file that is yet to be written.
struct JobRecords {
  JobRecords(const Identity& identity, const plan::Plan& plan, const Outline& outline);

  std::vector<std::string> records;
  std::uint64_t checksum = 0;
};

}  // namespace cleave::checkpoint
