#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>

#include "runtime/io/connector.hpp"
#include "runtime/io/fields/file_fields.hpp"
#include "runtime/io/split_queue.hpp"

namespace cleave::io {

/// No record is longer, so that a quote which never closes cannot fill the memory.
inline constexpr std::size_t longest_record = std::size_t{256} << 20;
inline constexpr std::string_view record_too_long =
    "this record is longer than 256 MiB; look for a quote that is never closed, or for missing line breaks";

/// A record takes at least a byte, so this keeps positions in their range.
inline constexpr std::uint64_t max_split_bytes = split_positions / 2;

/// Waits for more of a record that the feed holds the start of. Throws a RunError if it is too long already.
void await_rest_of_record(Feed& feed, const std::string& name);

/// One file or pipe as its format sees it, and where that puts the splits. Each `write` waits for room in the queue.
class SplitWriter {
 public:
  /// What is wanted of the file.
  enum class Goal : std::uint8_t {
    Splits,
    Ranges,  ///< Declined is thrown in place of the first split if the file cannot be read by range.
    Header,  ///< Declined is thrown as soon as the layout is settled.
  };
  struct Declined {};

  /// `from` has the file's number, and an offset that is 0 or that of an earlier split's `after`.
  SplitWriter(const SourceRequest& request, std::string path, OpenFile& file, Cursor from, SplitQueue& queue,
              Goal goal);

  const SourceRequest& request;
  const std::string path;
  const std::string& name;  ///< For messages.
  FileFields fields;
  Feed feed;

  /// The file, if the feed has its very bytes. Otherwise null.
  [[nodiscard]] const StoredFile* plain_file() const { return file_.plain_bytes != 0 ? file_.stored.get() : nullptr; }
  [[nodiscard]] std::uint64_t plain_bytes() const { return file_.plain_bytes; }
  /// Whether splits may be ranges, which the shards read for themselves.
  [[nodiscard]] bool allows_ranges() const;
  /// Before costly work on a split that holds bytes. Throws Declined.
  void begin_bytes() const;
  /// What suits a split of the plain file.
  [[nodiscard]] std::uint64_t usual_range_bytes() const;
  /// The offset from which splits are wanted: that of the feed, or a later one in a job that is resumed.
  [[nodiscard]] std::uint64_t first_offset(std::uint64_t end) const;

  /// Before any split. With `counts_records`, a row's position counts records and not lines.
  void set_layout(Layout layout, bool counts_records);

  /// A split of the feed's first bytes, which are consumed.
  void write_bytes(std::size_t bytes);
  /// A split of other bytes, after which the file goes on at an offset, or else not at all.
  void write_copy(std::string bytes, std::optional<std::uint64_t> after);
  /// Ranges of `step` bytes, from `first_offset` to `end`.
  void write_ranges(std::uint64_t end, std::uint64_t step);

  /// For a format whose cursors count rows: the row from which splits are wanted, in a file of so many.
  [[nodiscard]] std::uint64_t first_row(std::uint64_t rows) const {
    if (from_.offset > rows) fail_shortened(name);
    return from_.offset;
  }
  /// For such a format: a split with its `bytes`, and with its range if the file `allows_ranges`.
  void write_rows(Split split, std::uint64_t next_row) {
    split.after = {from_.place, next_row};
    if (std::exchange(first_, false)) split.first_line = 1;
    if (allows_ranges()) {
      split.path = file_.path;
      split.version = file_.version;
    } else {
      split.hashed = hash_up_to(next_row);
    }
    write(std::move(split));
  }

  /// Consumes what earlier splits held, and gives the last byte of that.
  std::optional<char> skip_to_cursor();

  /// The bytes of as many whole records as have arrived and suit one split.
  template <class EndOfRecord>
  std::size_t whole_records(EndOfRecord end_of_record) {
    const std::size_t limit = std::min<std::size_t>(feed.text().size(), usual_split_bytes);
    std::size_t at = 0;
    for (std::size_t left = std::max<std::size_t>(request.rows.value_or(SIZE_MAX), 1); left > 0 && at < limit; --left) {
      const std::optional<std::size_t> end = end_of_record(at);
      if (!end) break;
      if (*end - at > longest_record + (feed.text()[*end - 1] == '\n' ? 1 : 0)) {
        if (at == 0) fail_at(name, feed.line(), record_too_long);
        break;
      }
      at = *end;
    }
    return at;
  }

 private:
  void write(Split split);
  std::optional<HashedSpan> hash_up_to(std::optional<std::uint64_t> offset);

  const OpenFile& file_;
  Cursor from_;
  SplitQueue& queue_;
  std::string encoded_layout_;
  bool counts_records_ = false;
  bool first_;
  Goal goal_;
  std::uint64_t hashed_ = 0;  ///< So many of the stored bytes are in the spans of its splits.
};

}  // namespace cleave::io
