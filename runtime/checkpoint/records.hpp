#pragma once

#include <cstdint>
#include <filesystem>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "planner/ir/error.hpp"
#include "runtime/io/file_store.hpp"
#include "runtime/io/system.hpp"

// The binary files of a checkpoint folder: a header with the format's version, and then checksummed records.
namespace cleave::checkpoint {

inline constexpr std::uint32_t format_version = 2;
/// Where a file's first record starts.
inline constexpr std::uint64_t file_header_bytes = 16;
/// What stands before each record's contents: their length and checksum.
inline constexpr std::uint64_t record_header_bytes = 16;

/// A file is torn, corrupt or missing.
struct Damaged : RunError {
  Damaged(const std::string& name, const std::string& cause);
  std::string reason;  ///< The name and the cause, to stand inside another message.
};

/// Throws a RunError, and not Damaged, if the version is one that only a later Cleave can read.
void refuse_newer_format(const std::string& name, std::uint64_t version);

/// The same for a record that names a field, an action or a value which only a later Cleave has.
[[noreturn]] void refuse_unknown_tag(const std::string& name, std::string_view tag);

/// XXH3, 64 bits.
std::uint64_t checksum(std::string_view bytes, std::uint64_t seed = 0);

/// The bytes of a whole file of these records.
std::string frame_records(const std::vector<std::string>& records);

/// No length is believed unless the file is that long.
class RecordReader {
 public:
  /// Both throw Damaged for a bad header, and as `refuse_newer_format` does. The file may grow while it is read.
  explicit RecordReader(const std::filesystem::path& path);
  RecordReader(std::string name, io::Descriptor file);
  /// Reads a file's contents from memory, which must outlive it.
  RecordReader(std::string name, std::string_view bytes);
  /// Reads a file of a store, which must outlive it.
  RecordReader(const io::FileStore& store, const std::string& name);

  /// Nothing at the end of the file. Throws Damaged for a torn or corrupt record, and then stays in front of it.
  std::optional<std::string> next();
  /// The same, but the end of the file is Damaged too.
  std::string expect_next();
  /// Where the next record starts.
  [[nodiscard]] std::uint64_t offset() const { return offset_; }
  /// To an earlier `offset`, or a writer's `size`.
  void seek(std::uint64_t offset) { offset_ = offset; }
  [[nodiscard]] const std::string& name() const { return name_; }
  /// The format that the file is in.
  [[nodiscard]] std::uint32_t version() const { return version_; }

 private:
  void check_header();
  [[nodiscard]] std::uint64_t size() const;
  /// Fewer bytes only at the end of the file.
  [[nodiscard]] std::string read(std::uint64_t offset, std::uint64_t count);

  std::string name_;
  io::Descriptor file_;
  std::string_view memory_;
  const io::FileStore* store_ = nullptr;
  io::FileStore::Entry entry_;
  std::string window_;  ///< The bytes that were last read from the store, since each read may be a request.
  std::uint64_t window_offset_ = 0;
  std::uint32_t version_ = 0;
  std::uint64_t offset_ = file_header_bytes;
};

/// Writes straight to a file that only its owner can read. Every failure is a RunError that names the file.
class RecordWriter {
 public:
  /// Starts the file anew, or else cuts it to `keep`, which is a reader's `offset`, and goes on from there.
  explicit RecordWriter(const std::filesystem::path& path, std::optional<std::uint64_t> keep = {});
  RecordWriter(std::string name, io::Descriptor file, std::optional<std::uint64_t> keep);

  /// One record, of both pieces in turn. If it throws, the file ends where it did.
  void append(std::string_view contents, std::string_view more = {});
  /// The same, but a small one may stay in memory until `write_out`, so that many take one call of the system.
  void append_later(std::string_view contents);
  void write_out();
  /// Of what is written out. It may be called from another thread. A new file also needs its folder synced.
  void sync() const;
  [[nodiscard]] std::uint64_t size() const { return size_; }
  [[nodiscard]] const io::Descriptor& file() const { return file_; }

 private:
  void write_pieces(std::initializer_list<std::string_view> pieces, std::uint64_t offset) const;

  std::string name_;
  io::Descriptor file_;
  std::uint64_t size_;
  std::string unwritten_;  ///< The last bytes of that size.
};

/// Opens a file to read and write, and makes it, for its owner alone, if it is not there. Follows no link.
io::Descriptor open_private(const std::filesystem::path& path);

/// Does nothing if the file is not there.
void remove_file(const std::filesystem::path& path);

/// The names of all that the folder holds.
std::vector<std::string> names_in(const std::filesystem::path& folder);

}  // namespace cleave::checkpoint
