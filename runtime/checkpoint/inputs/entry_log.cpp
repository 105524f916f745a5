#include "runtime/checkpoint/inputs/entry_log.hpp"

#include <algorithm>
#include <utility>

namespace cleave::checkpoint {
namespace {

bool has_heading(const JournalEntry& entry) {
  return entry.kind == JournalEntry::Kind::Split && entry.split.has_rows();
}

}  // namespace

std::uint64_t EntryLog::take_up() {
  for (std::uint64_t position = log_.end() == 0 ? 0 : log_.segment_of(log_.end() - 1); position < log_.end();)
    read(position);
  return highest_sender_;
}

void EntryLog::append(JournalEntry& entry) {
  log_.roll();
  const std::uint64_t segment = log_.segment_of(log_.end());
  if (written_.segment != segment || written_.position != log_.end()) written_ = {segment};
  io::Split& split = entry.split;
  Heading left_out;
  const auto swap = [&] {
    split.name.swap(left_out.name);
    split.layout.swap(left_out.layout);
  };
  if (has_heading(entry)) {
    const auto [last, is_first] = written_.by_sender.try_emplace(split.arrival.sender);
    entry.as_before = !is_first && last->second.name == split.name && last->second.layout == split.layout;
    if (!entry.as_before) last->second = {split.name, split.layout};
  }
  if (entry.as_before) swap();
  entry.highest_sender = segment == log_.end() ? highest_sender_ : 0;
  const std::string record = encode_entry(entry);
  entry.highest_sender = 0;
  highest_sender_ = std::max(highest_sender_, split.arrival.sender);
  if (std::exchange(entry.as_before, false)) swap();
  log_.append(record);
  written_.position = log_.end();
}

JournalEntry EntryLog::read(std::uint64_t& position) {
  log_.require(position, position + 1);
  const std::uint64_t segment = log_.segment_of(position);
  if (read_.segment != segment || read_.position > position) read_ = {segment, segment};
  JournalEntry entry = read_next();
  while (read_.position <= position) entry = read_next();
  position = read_.position;
  return entry;
}

JournalEntry EntryLog::read_next() {
  const Log::Record& record = log_.record_at(read_.position);
  JournalEntry entry = decode_entry(path_, record.version, record.bytes);
  io::Split& split = entry.split;
  highest_sender_ = std::max({highest_sender_, std::exchange(entry.highest_sender, 0), split.arrival.sender});
  if (std::exchange(entry.as_before, false)) {
    const auto last = read_.by_sender.find(split.arrival.sender);
    if (last == read_.by_sender.end()) throw Damaged(path_, "an entry follows one that is missing");
    split.name = last->second.name;
    split.layout = last->second.layout;
  } else if (has_heading(entry)) {
    read_.by_sender[split.arrival.sender] = {split.name, split.layout};
  }
  read_.position = record.end();
  return entry;
}

}  // namespace cleave::checkpoint
