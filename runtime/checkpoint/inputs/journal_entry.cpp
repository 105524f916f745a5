#include "runtime/checkpoint/inputs/journal_entry.hpp"

#include <type_traits>

#include "runtime/checkpoint/format1/migrate.hpp"
#include "runtime/checkpoint/stored.hpp"
#include "runtime/io/crc.hpp"

namespace cleave::checkpoint {
namespace {

/// Writes as a TaggedWriter does, but leaves out each member that has its type's default.
class SparseWriter {
 public:
  explicit SparseWriter(std::string& bytes) : out_(bytes), whole_(bytes) {}

  void operator()(const auto&... fields) { (write_member(fields), ...); }

  template <class Struct>
  void write(const Struct& value) {
    out_.marker(transport::cbor::Marker::OpenMap);
    const_cast<Struct&>(value).serialize(*this);
    out_.marker(transport::cbor::Marker::Break);
  }

 private:
  void write_member(const auto& field) {
    using Value = std::remove_cvref_t<decltype(field.value)>;
    if (field.value == Value{}) return;
    if constexpr (std::is_same_v<Value, io::Arrival>) {
      out_.string(transport::cbor::Major::Text, field.tag);
      write(field.value);
    } else {
      whole_(field);
    }
  }

  transport::cbor::Writer out_;
  transport::TaggedWriter whole_;
};

}  // namespace

std::uint64_t size_of(const io::Split& split) {
  return split.path.empty() ? split.bytes.size() : split.end - split.begin;
}

void Tally::add(const io::Split& split, std::uint64_t size) {
  const auto mix = [this](std::string_view text) { crc = io::crc_of(text, crc); };
  // A file's header is in none of its splits, and is known only by the layout that it gave. A version that
  // gives an old format new tags must leave them out here.
  if (split.first_line) {
    mix(format == 1 ? format1::summed_layout(split) : split.layout);
    mix(std::to_string(*split.first_line));
  }
  mix(std::string_view(split.bytes).substr(0, size));
  bytes += size;
}

std::string encode_entry(const JournalEntry& entry) {
  constexpr std::size_t usual_overhead = 256;
  std::string record;
  record.reserve(entry.split.bytes.size() + entry.split.layout.size() + usual_overhead);
  SparseWriter(record).write(entry);
  return record;
}

JournalEntry decode_entry(const std::string& journal, std::uint32_t version, std::string_view record) {
  return decode_stored(journal, version, record, format1::migrate_entry);
}

}  // namespace cleave::checkpoint
