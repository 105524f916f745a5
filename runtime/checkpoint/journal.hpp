#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>

#include "runtime/io/source.hpp"

namespace cleave::checkpoint {

/// Makes an input that cannot be read twice repeatable: it keeps the real source open through every attempt, and logs
/// each split that it gives out. Nothing may come of one until it is written out.
class Journal {
 public:
  /// Its files are those in `folder` whose names start with `name`. With `resume` it takes up the ones that are there.
  Journal(const std::filesystem::path& folder, const std::string& name, const std::string& address,
          const std::vector<ir::Field>& fields, std::optional<std::size_t> rows, bool resume);
  ~Journal();

  /// The splits after the cursor: first the journal's, and then new ones. The source made before must be gone.
  std::unique_ptr<io::Source> read_from(const std::optional<io::Cursor>& cursor, io::Wake wake);
  /// Gives the system all that was given out, so that it outlasts this process. Returns how far the journal reaches.
  std::uint64_t write_out();
  /// Puts all that was given out on the disk. It may be called from another thread.
  void sync();
  /// The same, but only for what is written out.
  void sync_written();
  /// No attempt will start before this cursor again.
  void forget_before(const io::Cursor& cursor);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace cleave::checkpoint
