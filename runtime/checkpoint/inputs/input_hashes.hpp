#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "runtime/io/address.hpp"
#include "runtime/io/source.hpp"

namespace cleave::checkpoint {

/// The start of an input file, as far as a job has read it.
struct Prefix {
  std::uint64_t bytes = 0;
  /// The sum of the `io::hash_span` of its spans. Nothing if the file changed before it was hashed.
  std::optional<std::uint64_t> hash = 0;
  std::vector<std::uint64_t> cuts{};  ///< Where each span but the first begins.
  /// The file's inode number, size and times from before it was read. While it has them, it need not be read again.
  /// Empty if it had just been written, since a write within the same tick of the clock would not show.
  std::vector<std::int64_t> stamp{};
  void serialize(auto& archive) {
    archive(tagged("bytes", bytes), tagged("hash", hash), tagged("cuts", cuts), tagged("stamp", stamp));
  }
};

/// Keeps hashes of what one attempt has read of an input's files, so that the next can tell that they still hold it.
/// The shards hash what they read. Only what that leaves out, such as a header, is read here.
class InputHashes {
 public:
  /// Before the attempt reads anything.
  explicit InputHashes(const std::string& address);

  /// The first file that does not start with its prefix. If there is none, hashing goes on from these.
  std::optional<std::string> find_changed(const std::vector<Prefix>& prefixes);
  /// Takes what shards have hashed, in the order in which it was read.
  void add(const std::vector<io::HashedSpan>& spans);
  /// A prefix of each file that the cursor may have reached, in the byte order of their names.
  /// Throws io::Stopped if a stop is requested.
  std::vector<Prefix> advance_to(const io::Cursor& cursor, const std::stop_token& stop);

 private:
  struct File {
    std::string path;
    std::vector<std::int64_t> stamp{};  ///< Differs once it has been written or replaced.
    std::uint64_t size = 0;
    Prefix prefix{};
    std::uint64_t by_number = 0;  ///< What a cursor calls it if the files are read in number order.
  };

  static void extend(File& file, std::uint64_t bytes, const std::stop_token& stop);
  void take_spans(File& file, std::uint64_t number, const std::stop_token& stop);
  [[nodiscard]] bool has_byte_cursors(const std::string& path) const;

  io::Address address_;
  std::vector<File> files_;
  std::map<std::uint64_t, std::vector<io::HashedSpan>> spans_;  ///< By file: those that no prefix has yet.
};

}  // namespace cleave::checkpoint
