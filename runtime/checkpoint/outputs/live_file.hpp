#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "runtime/checkpoint/outputs/rotated_rows.hpp"
#include "runtime/checkpoint/records.hpp"
#include "runtime/io/connectors/file/growing_file.hpp"

namespace cleave::checkpoint {

/// A live job's output file, of which the job cuts only its own. A checkpoint knows it by a CRC. Until one covers some
/// of it, it is known by its *opening*, its first bytes, which go into the checkpoint folder before they go into the
/// file. So is each generation that follows a rotation. A job that stops notes where it left the file, and so can
/// tell what others have added since.
class LiveFile {
 public:
  /// The names of its record files start with `stem`. Where those are new, `replaces` says whether the job may replace
  /// what the output holds now.
  LiveFile(const io::SinkRequest& request, const std::string& stem, bool resume, bool replaces);
  LiveFile(const LiveFile&) = delete;

  /// Throws a RunError if the file is neither empty nor the job's own.
  void go_back(std::uint64_t length, std::optional<std::uint32_t> crc);
  void write(std::string rows);
  /// Once nothing more will be written.
  void note_end() const;
  [[nodiscard]] io::GrowingFile& file() { return file_; }

 private:
  using Generation = io::GrowingFile::Generation;

  /// Begins a generation after what was added while the job was stopped, or throws if it cannot go on from there.
  void keep_added_since_end(std::uint64_t length);
  /// Goes back only as far as keeps what another process has added since this length, if one has.
  bool go_back_to_addition(std::uint64_t length);
  /// Goes back to the start of a file that holds only rows from after this length.
  bool take_successor(std::uint64_t length);
  void note_opening(std::string_view bytes);
  void note(Generation generation);
  void remember(Generation generation);

  io::GrowingFile file_;
  std::vector<std::string> openings_;  ///< Of the job's first file.
  std::optional<RecordWriter> openings_writer_;
  std::vector<Generation> generations_{Generation()};  ///< Oldest first.
  std::string rotations_name_;
  std::string end_name_;
  std::optional<std::uint64_t> rotations_end_;
  std::optional<RotatedRows> rotated_;
};

}  // namespace cleave::checkpoint
