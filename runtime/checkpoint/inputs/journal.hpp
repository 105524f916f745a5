#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>

#include "runtime/checkpoint/last_run.hpp"
#include "runtime/io/source.hpp"

namespace cleave::checkpoint {

struct JournalOptions {
  bool reopens = false;  ///< The input's end is not journalled, so that a resumed job reads on.
  ReplayRules rules{};
  /// What follows this position is forgotten, since the input will be fed again and may have been mended.
  std::optional<std::uint64_t> mended_after{};
};

/// Makes an input that cannot be read twice repeatable: it keeps the real source open through every attempt, and logs
/// each split that it gives out. Nothing may come of one until it is written out.
class Journal {
 public:
  /// Its files are those in `folder` whose names start with `name`. With `resume` it takes up the ones that are there.
  Journal(const std::filesystem::path& folder, const std::string& name, const std::string& address,
          const std::vector<ir::Field>& fields, std::optional<std::size_t> rows, bool resume,
          JournalOptions options = {});
  ~Journal();

  /// The splits after the cursor: first the journal's, and then new ones. The source made before must be gone.
  /// With `until`, it gives only the journal's, up to that position, and stopping it leaves the input open.
  std::unique_ptr<io::Source> read_from(const std::optional<io::Cursor>& cursor, io::Wake wake,
                                        std::optional<std::uint64_t> until = {});
  /// Those of its options, closed at the end that the journal had when it was opened.
  [[nodiscard]] const ReplayRules& rules() const;
  /// As in its options, unless an end had been journalled already.
  [[nodiscard]] bool reopens() const;
  /// Once no source of it is left: stops the input. `wake` is called when it is worth calling `take_arrived`.
  void stop(io::Wake wake);
  /// Journals what has arrived. True once that is all, or if a resumed job would be fed it again.
  bool take_arrived();
  /// A Clock mark is given out without being logged, so that the journal of an idle job does not grow. This logs the
  /// last one, as must be done before any row that it may have caused is released. False if there was none.
  bool keep_clock();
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
