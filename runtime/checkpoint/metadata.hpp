#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "runtime/io/source.hpp"
#include "runtime/worker/messages.hpp"

namespace cleave::checkpoint {

/// How far an input has been confirmed.
struct InputMark {
  /// Where a section of a split starts in its file, which is named unless it is that of the section before.
  struct Start {
    std::optional<std::string> file;
    std::int64_t line = 1;
    std::int64_t record = 1;
    bool counts_records = false;
    std::int64_t within = 0;  ///< Its first position, less that of its split.
    void serialize(auto& archive) {
      archive(tagged("file", file), tagged("line", line), tagged("record", record),
              tagged("counts_records", counts_records), tagged("within", within));
    }
  };
  /// A sender that has joined and not left.
  struct Sender {
    std::uint64_t number = 0;
    std::string name{};
    std::int64_t newest = worker::earliest_time;
    bool idle = false;
    void serialize(auto& archive) {
      archive(tagged("number", number), tagged("name", name), tagged("newest", newest), tagged("idle", idle));
    }
  };
  std::int64_t splits = 0;
  std::vector<Start> starts{};  ///< Of each of the latest confirmed sections, and then of the next unread one.
  std::int64_t newest = worker::earliest_time;  ///< The time that the input's watermark follows.
  std::optional<io::Cursor> cursor{};
  std::vector<Sender> senders{};
  std::int64_t furthest = worker::earliest_time;    ///< The newest time of any sender, if that is above `newest`.
  bool stamped = false;                             ///< `newest` is the least time that a later row can be given.
  std::int64_t next_stamp = worker::earliest_time;  ///< Above every stamp so far.
  void serialize(auto& archive) {
    archive(tagged("splits", splits), tagged("starts", starts), tagged("newest", newest), tagged("cursor", cursor),
            tagged("senders", senders), tagged("furthest", furthest), tagged("stamped", stamped),
            tagged("next_stamp", next_stamp));
  }
};

/// All that the coordinator saves in a checkpoint besides rows.
struct CheckpointMetadata {
  std::uint64_t generation = 0;  ///< How often the job's state had been restored.
  std::vector<InputMark> inputs{};
  std::vector<worker::LoopMark> loops{};
  std::uint64_t rows_read = 0;
  std::uint64_t bytes_read = 0;
  std::uint64_t bytes_written = 0;
  std::uint64_t late_rows = 0;
  std::uint64_t skipped_rows = 0;
  std::uint64_t failed_rows = 0;
  void serialize(auto& archive) {
    archive(tagged("generation", generation), tagged("inputs", inputs), tagged("loops", loops),
            tagged("rows_read", rows_read), tagged("bytes_read", bytes_read), tagged("bytes_written", bytes_written),
            tagged("late_rows", late_rows), tagged("skipped_rows", skipped_rows), tagged("failed_rows", failed_rows));
  }
};

}  // namespace cleave::checkpoint
