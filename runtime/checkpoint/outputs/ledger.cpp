#include "runtime/checkpoint/outputs/ledger.hpp"

#include <cstring>
#include <span>

#include "runtime/columns/routing.hpp"

namespace cleave::checkpoint {
namespace {

/// Never empty.
std::vector<std::uint64_t> words_of(const Log::Record& record) {
  std::vector<std::uint64_t> words(record.bytes.size() / sizeof(std::uint64_t));
  if (words.empty()) return {0};
  std::memcpy(words.data(), record.bytes.data(), words.size() * sizeof(std::uint64_t));
  return words;
}

}  // namespace

Ledger::Ledger(const std::filesystem::path& folder, const std::string& name, bool resume) : log_(folder, name, resume) {
  log_.roll_on_request();
}

void Ledger::go_back(const LedgerMark& mark, std::uint64_t kept) {
  owed_.clear();
  for (const std::uint64_t hash : mark.owed) ++owed_[hash];
  read_length_ = mark.from;
  for (unread_ = unread_end_ = log_.begin(); unread_end_ < log_.end();) {
    const Log::Record& record = log_.record_at(unread_end_);
    const std::uint64_t length = words_of(record).front();
    if (length > kept) break;
    unread_end_ = record.end();
    if (length <= mark.from) unread_ = unread_end_;
  }
  log_.cut_back(unread_end_);
  places_.erase(places_.upper_bound(mark.from), places_.end());
}

columns::Batch Ledger::without_owed(columns::Batch rows) {
  written_.resize(rows.rows);
  columns::route_hashes(rows.columns, written_);
  if (owed_.empty() && unread_ == unread_end_) return rows;
  std::vector<std::uint32_t> left;
  for (std::uint32_t row = 0; row < rows.rows; ++row) {
    if (cancel(written_[row])) continue;
    written_[left.size()] = written_[row];
    left.push_back(row);
  }
  written_.resize(left.size());
  return columns::gather(rows, left);
}

bool Ledger::cancel(std::uint64_t hash) {
  auto found = owed_.find(hash);
  for (; found == owed_.end(); found = owed_.find(hash)) {
    if (unread_ == unread_end_) return false;
    const Log::Record& record = log_.record_at(unread_);
    const std::vector<std::uint64_t> words = words_of(record);
    for (const std::uint64_t owed : std::span(words).subspan(1)) ++owed_[owed];
    read_length_ = words.front();
    unread_ = record.end();
  }
  if (--found->second == 0) owed_.erase(found);
  return true;
}

void Ledger::add(std::uint64_t length) {
  written_.insert(written_.begin(), length);
  log_.append({reinterpret_cast<const char*>(written_.data()), written_.size() * sizeof length});
  written_.clear();
}

void Ledger::forgive() {
  owed_ = {};
  unread_ = unread_end_;
}

LedgerMark Ledger::mark(std::uint64_t length) {
  // No row is added until all the owed records have been read.
  const bool all_read = unread_ == unread_end_;
  LedgerMark mark{all_read ? length : read_length_};
  for (const auto& [hash, count] : owed_) mark.owed.insert(mark.owed.end(), count, hash);
  places_[mark.from] = all_read ? log_.end() : unread_;
  return mark;
}

void Ledger::forget_before(const LedgerMark& oldest) {
  log_.roll();
  const auto place = places_.find(oldest.from);
  if (place == places_.end()) return;
  log_.forget_before(place->second);
  places_.erase(places_.begin(), place);
}

}  // namespace cleave::checkpoint
