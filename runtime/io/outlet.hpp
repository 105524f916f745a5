#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "runtime/io/drafts/draft.hpp"
#include "runtime/io/format.hpp"
#include "runtime/io/system.hpp"
#include "runtime/io/unsealed.hpp"

namespace cleave::io {

/// Where a sink's bytes go. `write` and `finish` may wait, and throw Stopped once `stop` is raised.
class Outlet {
 public:
  virtual ~Outlet() = default;
  virtual void write(std::string_view bytes, const Event& stop) = 0;
  /// Waits until no byte that a reader should have by now would be lost with this process.
  virtual void flush(const Event& /*stop*/) {}
  /// Of a live job's partitioned output: what it has yet to write.
  [[nodiscard]] virtual std::optional<Unsealed> unsealed() const { return std::nullopt; }
  virtual void finish(const Event& stop) = 0;
  /// After `finish`: makes the output visible, if it is not yet.
  virtual void commit() {}
  /// Before `finish`: replaces the first bytes that were written. False, with nothing done, if this outlet never can.
  virtual bool rewrite_start(std::string_view /*bytes*/) { return false; }
  /// As for a Sink. Once it has given a draft, it gets only `finish` and `commit`.
  virtual Draft* share_draft(const Sharing& /*sharing*/) { return nullptr; }
};

/// Writes at most `piece` bytes each time that the descriptor is ready. Throws ReaderLeft if a pipe's reader has.
void write_all(const Descriptor& descriptor, std::string_view name, std::string_view bytes, const Event& stop,
               std::size_t piece = SIZE_MAX);

/// Raises `done` when it has finished. If there is a `turn`, it keeps its bytes in a temporary file until that is
/// raised.
std::unique_ptr<Outlet> take_turns(std::unique_ptr<Outlet> outlet, std::shared_ptr<const Event> turn,
                                   std::shared_ptr<const Event> done);

/// Unless the outlet can go back to its start, the bytes wait in a temporary file until the last has come.
std::unique_ptr<Outlet> put_heading(std::unique_ptr<Outlet> outlet, Heading heading);

}  // namespace cleave::io
