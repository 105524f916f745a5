#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>

#include "runtime/io/system.hpp"

namespace cleave::checkpoint {

/// The rows that an output file had gained since a checkpoint when it was rotated. A job that goes back to that
/// checkpoint makes them again, and need not write them to the new file too. The old one is only read.
class RotatedRows {
 public:
  /// Looks beside `path` for a file with a name like it, that starts with `size` bytes of this CRC-32 and goes on.
  static std::optional<RotatedRows> find(const std::string& path, std::uint64_t size, std::uint32_t crc);
  /// Those in a range of the output itself, which cannot be cut off since other text follows them.
  static std::optional<RotatedRows> between(const std::string& path, std::uint64_t begin, std::uint64_t end);

  /// Takes from the start of these whole lines those that come next in the old file. False if no more will.
  bool take_from(std::string& rows);

 private:
  RotatedRows(std::string name, io::Descriptor file, std::uint64_t offset, std::uint64_t end = UINT64_MAX)
      : name_(std::move(name)), file_(std::move(file)), offset_(offset), end_(end) {}

  std::string name_;
  io::Descriptor file_;
  std::uint64_t offset_;
  std::uint64_t end_;
};

}  // namespace cleave::checkpoint
