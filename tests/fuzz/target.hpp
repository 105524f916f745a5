#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace cleave::fuzz {

/// One parser, as libFuzzer and the replaying test both drive it.
struct Target {
  /// Describes what the bytes hold, or gives the message that refuses them. Whatever it throws is a finding.
  std::string (*run)(std::string_view bytes);
  /// Inputs that it accepts. Binary ones come from the real encoders, so that they follow the formats.
  std::vector<std::string> (*seeds)();
};

/// The text of a program.
Target programs();
/// A byte each to choose the declaration, the options and the rows of a split; then a file.
Target csv();
/// A byte each to choose the declaration, the options, lines or an array, and the rows of a split; then a file.
Target json();
/// A byte each to choose the field's type and the rows of a split; then a file.
Target npy();
/// Likewise.
Target parquet();
/// Likewise, but then the type of a column and its array.
Target arrow();
/// A byte to choose the format and the declaration; then a topic's messages, with `|` between them and `~` for a gap.
Target messages();
/// The body of an answer from S3.
Target answers();
/// A message from another process.
Target frames();
/// The start of a message from another host.
Target routes();
/// A byte for the Stored thing, and then its bytes.
Target checkpoints();
/// The text of a fault.
Target faults();
/// A byte to choose a function that parses text; then a line with its path, format or replacement, and the text.
Target texts();

enum class Stored : char {
  Records,   ///< A whole file, checksums included.
  Manifest,  ///< Likewise.
  Entry,     ///< A journal's record, which is given the right checksum.
  Part,
  StateFile,  ///< A byte for the size of its index, and a file whose listing is given the right checksum.
  Metadata,
  Format1Identity,  ///< This and the next four are records that go through the migration.
  Format1Plan,
  Format1Head,
  Format1Part,
  Format1Entry,
  /// A byte to choose a record of a real folder, and bytes to flip its bits with. The checksums are made right.
  Folder,
};

/// Takes the first byte, or 0 if there is none, as a choice among so many.
inline std::size_t take_choice(std::string_view& bytes, std::size_t choices) {
  if (bytes.empty()) return 0;
  const auto byte = static_cast<unsigned char>(bytes.front());
  bytes.remove_prefix(1);
  return byte % choices;
}

}  // namespace cleave::fuzz
