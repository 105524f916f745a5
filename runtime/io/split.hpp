#pragma once

#include <cstdint>
#include <cstdlib>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "planner/ir/tagged.hpp"
#include "runtime/columns/batch.hpp"
#include "runtime/io/packing.hpp"

// The pieces into which an input is cut, and what parsing one gives.
namespace cleave::io {

/// A split's rows have positions below this.
inline constexpr std::int64_t split_positions = std::int64_t{1} << 24;

/// A place between two records of an input. Checkpoints store it, so it does not depend on how splits are cut.
struct Cursor {
  std::string place{};       ///< Only the source that made it knows what it means, such as which of its files.
  std::uint64_t offset = 0;  ///< Into that file's contents, once they are unpacked and decoded.
  void serialize(auto& archive) { archive(tagged("place", place), tagged("offset", offset)); }

  /// For a source whose places are numbers.
  static Cursor numbered(std::uint64_t number, std::uint64_t offset = 0) { return {std::to_string(number), offset}; }
  [[nodiscard]] std::uint64_t number() const { return std::strtoull(place.c_str(), nullptr, 10); }
};

/// A decoder reads so far past the end of a range, where its last record most likely ends.
inline constexpr std::size_t range_overhang = std::size_t{4} << 10;

/// Some of the bytes that a file stores, by which a resumed job can tell that it still holds them.
struct HashedSpan {
  std::uint64_t file = 0;  ///< The number that cursors have for it.
  std::uint64_t begin = 0;
  std::uint64_t end = 0;
  std::uint64_t hash = 0;  ///< As `hash_span` gives it.
  void serialize(auto& archive) { archive(file, begin, end, hash); }
};

/// A stored file as the launcher found it, without reading it.
struct WholeFile {
  std::string name;         ///< As it was listed.
  std::string path;         ///< As in a Split, like the next.
  std::string version;      ///< It may hold keys.
  std::uint64_t bytes = 0;  ///< As it is stored, or 0 if that is not known.
  Cursor from{};            ///< Where its reading starts.
  void serialize(auto& archive) { archive(name, path, version, bytes, from); }
};

/// Files that a shard opens, unpacks and cuts into pieces: several small ones, or one that has no ranges.
struct Bundle {
  std::vector<WholeFile> files;
  std::uint64_t piece_bytes = 0;  ///< What suits one piece.
  bool is_small = false;          ///< It is likely to give just one.
  std::string zone{};             ///< The rules that the launcher has for the input's `zone=`.
  void serialize(auto& archive) { archive(files, piece_bytes, is_small, zone); }
};

/// What a split of a live input tells. All but `Rows` hold no bytes and no layout, and a Parser finds nothing in them.
enum class Tidings : std::uint8_t {
  Rows,
  Joined,     ///< Its sender, which has this `name`, holds back the input's watermark from here on.
  Left,       ///< Its sender is gone.
  Idle,       ///< Its sender holds nothing back until its next rows.
  Forgotten,  ///< The senders so far were those of an earlier run. Their going moves no watermark.
  Clock,      ///< The input is quiet, and the time that follows the clock is now at least `time`.
};

constexpr std::string_view stored_name(Tidings tidings) {
  switch (tidings) {
    case Tidings::Rows: return "rows";
    case Tidings::Joined: return "joined";
    case Tidings::Left: return "left";
    case Tidings::Idle: return "idle";
    case Tidings::Forgotten: return "forgotten";
    case Tidings::Clock: return "clock";
  }
  return {};
}

/// Who sent a split of a live input, and when.
struct Arrival {
  Tidings tidings = Tidings::Rows;
  std::uint64_t sender = 0;  ///< A connection or a partition. An input that has no such things has only sender 0.
  std::optional<std::int64_t> time{};  ///< In microseconds, if the input has `stamp=` or `clock=`.
  std::optional<std::size_t> stamp{};  ///< Under the first: the place of its field.
  std::optional<std::int64_t> lead{};  ///< Under the second: how far its rows may be ahead of `time`.
  bool operator==(const Arrival&) const = default;
  void serialize(auto& archive) {
    archive(tagged("tidings", tidings), tagged("sender", sender), tagged("time", time), tagged("stamp", stamp),
            tagged("lead", lead));
  }
};

/// A piece of an input that one shard parses: either bytes that hold whole records, or the records of a stored file
/// that start in begin..end, the first of which the decoder may have to guess.
struct Split {
  std::string name;    ///< Of its file, for messages.
  std::string layout;  ///< An encoded Layout, which names the format. Only that format knows the rest.
  std::string bytes;   ///< With a `path`, at most what the format must know of that range.
  std::string path;    ///< Where a shard finds the file, through its connector. Empty if its records are in `bytes`.
  std::uint64_t begin = 0;
  std::uint64_t end = 0;
  /// Set in the first split of a file, whose `begin` is no guess: the line on which it starts, from 1.
  std::optional<std::int64_t> first_line;
  bool counts_records = false;  ///< Positions count records, not lines, as in a JSON array.
  Cursor after{};               ///< Where the input goes on. With a `path`, the offset is the parser's `Extent::stop`.
  std::string version{};  ///< By this the connector tells whether the file at `path` has changed, unless it is empty.
  std::optional<HashedSpan> hashed{};  ///< What its `bytes` were made of, unless an earlier split says.
  /// If it has one, it has nothing else, and stands for the splits of those files. No parser sees it.
  std::optional<Bundle> bundle{};
  /// If its `bytes` are packed: about as many as its records would take as text. Only a Cutter needs it.
  std::uint64_t unpacked_bytes = 0;
  Arrival arrival{};

  [[nodiscard]] bool has_rows() const { return arrival.tidings == Tidings::Rows; }
  void serialize(auto& archive) {
    archive(name, layout, bytes, path, begin, end, first_line, counts_records, after, version, hashed, arrival);
  }
};

struct BadRow {
  std::int64_t position = 0;  ///< As for the split's rows.
  std::int64_t line = 0;      ///< Lines after the one on which the split's first record starts.
  std::string reason;         ///< Field, text, cause and hint: all of the message but `FILE:LINE: error: `.
  bool fatal = false;         ///< Stops the run even under `bad=skip`, since the rows after it cannot be told apart.
  std::string text{};         ///< The record as the input spells it, once `Parser::copy_texts` has fetched that.
  void serialize(auto& archive) { archive(position, line, reason, fatal, text); }
};

/// A line that is no bad row, but of which the user should know.
struct Notice {
  std::int64_t position = 0;  ///< As for a BadRow.
  std::int64_t line = 0;
  std::string text;  ///< It quotes no data, so an input has few different ones.
  void serialize(auto& archive) { archive(position, line, text); }
};

/// What a split adds to the warnings of its input.
struct Remarks {
  std::vector<Notice> notices{};             ///< In order, the first of each text.
  std::vector<std::size_t> absent_fields{};  ///< In order, those for which none of its records has a key.
  void serialize(auto& archive) { archive(notices, absent_fields); }
};

/// How a split joins its neighbours. A file's split is right if its `start` is the `stop` of the one before.
struct Extent {
  std::uint64_t start = 0;
  std::uint64_t stop = 0;    ///< Where the first record at or after the split's end starts; at least `start`.
  std::int64_t lines = 0;    ///< Line breaks in start..stop.
  std::int64_t records = 0;  ///< Good and bad.
  void serialize(auto& archive) { archive(start, stop, lines, records); }
};

struct ParsedSplit {
  /// None is empty. A row's i64 position is `base` plus the lines, or records, before it in the split.
  std::vector<columns::Batch> batches;
  /// In order. Parsing stops at the first unless bad rows are skipped; the extent is then of no use.
  std::vector<BadRow> bad_rows;
  Extent extent;
  Remarks remarks{};
  bool stopped = false;             ///< At its last bad row.
  std::uint64_t left_out = 0;       ///< Good rows that were read, and found not to be wanted.
  std::vector<Packing> packings{};  ///< One for each batch, if the parser allows packing.
};

}  // namespace cleave::io
