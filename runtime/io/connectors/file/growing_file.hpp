#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>

#include "runtime/io/frame.hpp"
#include "runtime/io/system.hpp"

namespace cleave::io {

/// A live job's file that can be cut back to any size that it once had. So in a packed one each write is a member.
class GrowingFile {
 public:
  /// Leaves what the file holds. `cut_back` must come before any write. `before_start` is shown the bytes that are
  /// about to replace all of the file.
  GrowingFile(const SinkRequest& request, std::function<void(std::string_view)> before_start);

  /// Throws a RunError if the file is shorter, or does not start with bytes of this CRC-32. At a size of 0, what this
  /// process did not write stays until the first write.
  void cut_back(std::uint64_t size, std::optional<std::uint32_t> crc);
  /// Whole rows from an Encoder.
  void write(std::string rows);
  /// Adds what follows the last row.
  void end();
  [[nodiscard]] std::uint64_t size() const { return size_; }
  [[nodiscard]] std::uint32_t crc() const { return crc_; }
  /// Up to so many bytes from the start of the file, whoever wrote them.
  [[nodiscard]] std::string read_start(std::size_t bytes) const;
  [[nodiscard]] const std::string& path() const { return path_; }
  /// It may be called from another thread.
  void sync() const;

 private:
  void append(std::string text);
  void add_to_crc(std::string_view bytes);

  std::string path_;
  Frame frame_;
  Descriptor file_;
  std::function<void(std::string_view)> before_start_;
  std::uint64_t size_ = 0;
  std::uint32_t crc_ = 0;
};

}  // namespace cleave::io
