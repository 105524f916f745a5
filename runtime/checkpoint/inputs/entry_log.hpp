#pragma once

#include <cstdint>
#include <string>
#include <unordered_map>

#include "runtime/checkpoint/inputs/journal_entry.hpp"
#include "runtime/checkpoint/log.hpp"

namespace cleave::checkpoint {

/// Keeps a journal's entries in its log. A request is often far shorter than the name and layout of its split, so those
/// are left out while they are `as_before`: as in the last rows of the same sender in the same segment.
class EntryLog {
 public:
  /// The log must outlive it. `path` is for messages.
  EntryLog(Log& log, std::string path) : log_(log), path_(std::move(path)) {}

  /// Before the first `append` to a log that was resumed. Returns the highest number that a sender has had, even in a
  /// segment that is gone.
  std::uint64_t take_up();
  /// The entry is as it was when this returns.
  void append(JournalEntry& entry);
  /// The whole entry at a position, which it moves to the next. Quick if calls go forward.
  JournalEntry read(std::uint64_t& position);

 private:
  struct Heading {
    std::string name;
    std::string layout;
  };

  /// What each sender's rows had last, in one segment and before a position.
  struct Headings {
    std::uint64_t segment = 0;
    std::uint64_t position = 0;
    std::unordered_map<std::uint64_t, Heading> by_sender{};
  };

  JournalEntry read_next();

  Log& log_;
  const std::string path_;
  Headings written_;
  Headings read_;
  std::uint64_t highest_sender_ = 0;
};

}  // namespace cleave::checkpoint
