#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "runtime/io/system.hpp"

namespace cleave::io {

/// Where a sink's bytes go. `write` and `finish` may wait, and throw Stopped once `stop` is raised.
class Outlet {
 public:
  virtual ~Outlet() = default;
  virtual void write(std::string_view bytes, const Event& stop) = 0;
  virtual void finish(const Event& stop) = 0;
  /// After `finish`: makes the output visible, if it is not yet.
  virtual void commit() {}
};

/// The path of the regular file that writing to this one would make or replace, links followed.
std::optional<std::filesystem::path> replaced_file(const std::string& path);

/// A file that appears at `commit`, or else a pipe, device or inherited descriptor, which is written in place.
/// So is a file that `grows`.
std::unique_ptr<Outlet> open_outlet(const std::string& path, bool grows);

/// Raises `done` when it has finished. If there is a `turn`, it keeps its bytes in a temporary file until that is
/// raised.
std::unique_ptr<Outlet> take_turns(std::unique_ptr<Outlet> outlet, std::shared_ptr<const Event> turn,
                                   std::shared_ptr<const Event> done);

}  // namespace cleave::io
