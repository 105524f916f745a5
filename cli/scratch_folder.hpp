#pragma once

#include <sys/types.h>

#include <filesystem>

#include "transport/descriptor.hpp"

namespace cleave::cli {

/// A private folder under TMPDIR that goes away however this process ends: a child waits for that, and removes it.
/// Make it before any thread is started.
class ScratchFolder {
 public:
  ScratchFolder();
  ~ScratchFolder();

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
  transport::Descriptor in_use_;  ///< A pipe, whose closing tells the child.
  pid_t remover_ = -1;
};

}  // namespace cleave::cli
