#pragma once

#include <cstdint>
#include <filesystem>
#include <iterator>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "runtime/checkpoint/log_folder.hpp"

namespace cleave::checkpoint {

/// Records that are added at one end and forgotten at the other. A position counts the bytes of the records before it.
/// They lie in segments, the files `NAME-POSITION`, each of which is synced before the next is made.
/// A segment of an older format is read and cut back, but never added to.
class Log {
 public:
  /// Without `resume` it deletes the segments that are there. With it, it drops a torn last record, and throws Damaged
  /// if a whole record follows a bad one.
  Log(const std::filesystem::path& folder, std::string name, bool resume);
  /// Writes out what it can.
  ~Log();

  [[nodiscard]] std::uint64_t begin() const { return *segments_.begin(); }
  [[nodiscard]] std::uint64_t end() const { return end_; }
  /// Where the segment starts that has a position, or that would get it.
  [[nodiscard]] std::uint64_t segment_of(std::uint64_t position) const {
    return *std::prev(segments_.upper_bound(position));
  }
  /// Throws Damaged unless the log starts at or before `first` and reaches `last`.
  void require(std::uint64_t first, std::uint64_t last) const;

  struct Record {
    std::uint64_t start = 0;
    std::string bytes;
    std::uint32_t version = 0;  ///< Of its segment's format.
    [[nodiscard]] std::uint64_t end() const { return start + bytes.size(); }
  };
  /// The record that holds a position before the end. Valid until the next call, and quick if calls go forward.
  const Record& record_at(std::uint64_t position);
  /// That record's bytes from the position on.
  std::string_view bytes_at(std::uint64_t position);

  /// The record may stay in memory until it is read, written out, flushed or synced.
  void append(std::string_view bytes);
  /// Gives the records to the system. On a disk, they then outlast this process.
  void write_out();
  /// From now on only `roll` starts a segment, so that `append` never waits for a sync.
  void roll_on_request() { rolls_itself_ = false; }
  /// No later process will read it, so from now on nothing waits for the disk.
  void leave_unsynced() { syncs_ = false; }
  /// Deletes every record, and goes on from this position.
  void start_over(std::uint64_t position);
  /// Starts a segment if the last is full.
  void roll();
  void cut_back(std::uint64_t position);
  /// Deletes the segments that end at or before the position.
  void forget_before(std::uint64_t position);
  /// Waits until its records would outlast this process.
  void flush();
  /// It may be called from another thread.
  void sync();
  /// The same, but only for what is written out.
  void sync_written();

 private:
  [[nodiscard]] std::string name_of(std::uint64_t segment) const;
  [[nodiscard]] std::string path_of(std::uint64_t segment) const { return folder_->place_of(name_of(segment)); }
  void take_up_last_segment();
  void start_segment();
  /// Cuts off what follows `keep`, an offset in the segment's file, which is in that version of the format.
  void reopen_segment(std::uint64_t segment, std::uint64_t keep, std::uint32_t version);
  void write_to(std::uint64_t segment, std::optional<std::uint64_t> keep);
  void remove(std::uint64_t segment);

  const std::unique_ptr<LogFolder> folder_;
  const std::string name_;
  std::set<std::uint64_t> segments_;  ///< Where each starts. Never empty.
  std::uint64_t end_ = 0;
  std::uint32_t last_version_ = format_version;  ///< Of the last segment's format.
  bool rolls_itself_ = true;
  bool syncs_ = true;

  std::mutex mutex_;  ///< Guards the next two, and what the writer holds, against `sync`.
  std::shared_ptr<RecordWriter> writer_;
  std::uint64_t written_segment_ = 0;

  std::optional<RecordReader> reader_;  ///< Stands after `record_`.
  std::uint64_t read_segment_ = 0;
  Record record_;
};

}  // namespace cleave::checkpoint
