#pragma once

#include <cstdint>
#include <string>

#include "runtime/io/frame.hpp"
#include "runtime/io/system.hpp"

namespace cleave::io {

/// A live job's file that can be cut back to any size that it once had. So in a `.gz` each write is a gzip member.
class GrowingFile {
 public:
  /// Leaves what the file holds until `cut_back`, which must come before any write.
  explicit GrowingFile(const SinkRequest& request);

  /// Throws a RunError if the file is shorter.
  void cut_back(std::uint64_t size);
  /// Whole rows from a Formatter.
  void write(std::string rows);
  /// Adds what follows the last row.
  void end();
  [[nodiscard]] std::uint64_t size() const { return size_; }
  /// It may be called from another thread.
  void sync() const;

 private:
  void append(std::string text);

  std::string path_;
  Frame frame_;
  Descriptor file_;
  std::uint64_t size_ = 0;
};

}  // namespace cleave::io
