#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string_view>

#include "runtime/io/byte_stream.hpp"

namespace cleave::io {

/// Bytes that are read as a file. They must outlive it.
class FileInMemory final : public StoredFile {
 public:
  explicit FileInMemory(std::string_view bytes) : bytes_(bytes) {}

  std::size_t read(char* to, std::size_t size, std::uint64_t offset) const override {
    return bytes_.copy(to, size, std::min<std::uint64_t>(offset, bytes_.size()));
  }
  void require_unchanged() const override {}

 private:
  std::string_view bytes_;
};

}  // namespace cleave::io
