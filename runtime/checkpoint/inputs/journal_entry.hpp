#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "runtime/checkpoint/records.hpp"
#include "runtime/io/source.hpp"

namespace cleave::checkpoint {

std::uint64_t size_of(const io::Split& split);

/// The length and checksum of the start of an input, however it is cut into splits.
struct Tally {
  /// The format whose rule the checksum follows. It is a running one, so a journal keeps the rule that it began with.
  std::uint32_t format = format_version;
  std::uint64_t bytes = 0;
  std::uint32_t crc = 0;
  void serialize(auto& archive) { archive(tagged("format", format), tagged("bytes", bytes), tagged("crc", crc)); }
  bool operator==(const Tally&) const = default;

  /// Adds the split's first `size` bytes.
  void add(const io::Split& split, std::uint64_t size);
};

/// One record of a journal. A member that has the default of its type is not stored, so that must be its own default.
struct JournalEntry {
  enum class Kind : std::uint8_t { Split, End, Failure };
  Kind kind = Kind::Split;
  Tally tally{};  ///< Of the splits up to and including this one, if the input starts over when the job is resumed.
  io::Split split{};
  std::string failure{};
  std::string place{};               ///< Of an input from a broker: that of the cursor after the splits so far.
  bool as_before = false;            ///< Its name and layout are left out, as an EntryLog does.
  std::uint64_t highest_sender = 0;  ///< Of the entries before it, if it is the first of its segment.

  void serialize(auto& archive) {
    archive(tagged("kind", kind), tagged("tally", tally), tagged("failure", failure), tagged("name", split.name),
            tagged("layout", split.layout), tagged("bytes", split.bytes), tagged("path", split.path),
            tagged("begin", split.begin), tagged("end", split.end), tagged("first_line", split.first_line),
            tagged("counts_records", split.counts_records), tagged("arrival", split.arrival), tagged("place", place),
            tagged("as_before", as_before), tagged("highest_sender", highest_sender));
  }
};

constexpr std::string_view stored_name(JournalEntry::Kind kind) {
  switch (kind) {
    case JournalEntry::Kind::Split: return "split";
    case JournalEntry::Kind::End: return "end";
    case JournalEntry::Kind::Failure: return "failure";
  }
  return {};
}

std::string encode_entry(const JournalEntry& entry);
/// Of a record in that version of the format. Throws Damaged, naming the journal, if it is no entry.
JournalEntry decode_entry(const std::string& journal, std::uint32_t version, std::string_view record);

}  // namespace cleave::checkpoint
