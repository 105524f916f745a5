#include "runtime/checkpoint/log.hpp"

#include <fmt/format.h>

#include <charconv>

namespace cleave::checkpoint {
namespace {

constexpr std::uint64_t segment_bytes = std::uint64_t{8} << 20;

std::set<std::uint64_t> segments_in(LogFolder& folder, const std::string& prefix) {
  std::set<std::uint64_t> segments;
  for (const std::string& name : folder.names()) {
    std::uint64_t start = 0;
    if (name.starts_with(prefix)) std::from_chars(name.data() + prefix.size(), name.data() + name.size(), start);
    if (name == prefix + std::to_string(start)) segments.insert(start);
  }
  return segments;
}

/// Whether a whole record follows the bad one that the reader stands before. No crash leaves that behind.
bool is_followed(RecordReader reader, const io::Descriptor& file) try {
  std::uint64_t length = 0;
  io::read_at(file, reader.name(), reinterpret_cast<char*>(&length), sizeof length, reader.offset());
  if (length > std::uint64_t{1} << 40) return false;
  reader.seek(reader.offset() + record_header_bytes + length);
  return reader.next().has_value();
} catch (const Damaged&) {
  return false;
}

}  // namespace

Log::Log(const std::filesystem::path& folder, std::string name, bool resume)
    : folder_(open_log_folder(folder)), name_(std::move(name)), segments_(segments_in(*folder_, name_ + "-")) {
  while (!resume && !segments_.empty()) remove(*segments_.rbegin());
  if (segments_.empty()) {
    start_segment();
  } else {
    take_up_last_segment();
  }
}

Log::~Log() {
  try {
    write_out();
  } catch (const RunError&) {
    // As after a crash, which nothing that was committed or released depends on.
    return;
  }
}

void Log::take_up_last_segment() {
  const std::uint64_t segment = end_ = *segments_.rbegin();
  const io::Descriptor file = folder_->open(name_of(segment));
  if (char first = 0; io::read_at(file, path_of(segment), &first, 1, file_header_bytes) == 0) return start_segment();
  RecordReader reader = folder_->read(name_of(segment));
  const std::uint32_t version = reader.version();
  std::uint64_t keep = reader.offset();
  try {
    for (; const auto record = reader.next(); keep = reader.offset()) end_ += record->size();
  } catch (const Damaged&) {
    if (is_followed(std::move(reader), file)) throw;
  }
  reopen_segment(segment, keep, version);
}

std::string Log::name_of(std::uint64_t segment) const { return fmt::format("{}-{}", name_, segment); }

void Log::require(std::uint64_t first, std::uint64_t last) const {
  if (first < *segments_.begin()) throw Damaged(path_of(*segments_.begin()), "the file before this one is missing");
  if (last > end_) {
    throw Damaged(path_of(*segments_.rbegin()), "what the checkpoint needs from this file on is damaged or missing");
  }
}

const Log::Record& Log::record_at(std::uint64_t position) {
  require(position, position + 1);
  write_out();
  const std::uint64_t segment = segment_of(position);
  if (!reader_ || segment != read_segment_ || position < record_.start) {
    reader_.emplace(folder_->read(name_of(segment)));
    read_segment_ = segment;
    record_ = {segment, {}};
  }
  while (position >= record_.end()) {
    std::optional<std::string> bytes = reader_->next();
    if (!bytes) throw Damaged(reader_->name(), "the file is cut short, or the one after it is missing");
    record_ = {record_.end(), std::move(*bytes), reader_->version()};
  }
  return record_;
}

std::string_view Log::bytes_at(std::uint64_t position) {
  const Record& record = record_at(position);
  return std::string_view(record.bytes).substr(position - record.start);
}

void Log::append(std::string_view bytes) {
  if (bytes.empty()) return;
  if (rolls_itself_ || last_version_ != format_version) roll();
  const std::lock_guard lock(mutex_);
  writer_->append_later(bytes);
  end_ += bytes.size();
}

void Log::write_out() {
  const std::lock_guard lock(mutex_);
  writer_->write_out();
}

void Log::roll() {
  if (writer_->size() < segment_bytes && last_version_ == format_version) return;
  sync();
  start_segment();
}

void Log::cut_back(std::uint64_t position) {
  require(position, position);
  if (position == end_) return;
  const Record cut = record_at(position);
  const std::uint64_t keep = reader_->offset() - cut.bytes.size() - record_header_bytes;
  reader_.reset();
  while (*segments_.rbegin() != read_segment_) remove(*segments_.rbegin());
  reopen_segment(read_segment_, keep, cut.version);
  end_ = cut.start;
  append(std::string_view(cut.bytes).substr(0, position - cut.start));
}

void Log::start_over(std::uint64_t position) {
  reader_.reset();
  while (!segments_.empty()) remove(*segments_.rbegin());
  end_ = position;
  start_segment();
}

void Log::forget_before(std::uint64_t position) {
  while (segments_.size() > 1 && *std::next(segments_.begin()) <= position) remove(*segments_.begin());
}

void Log::flush() {
  write_out();
  folder_->flush(name_of(written_segment_));
}

void Log::sync() {
  write_out();
  sync_written();
}

void Log::sync_written() {
  if (!syncs_) return;
  std::unique_lock lock(mutex_);
  const std::shared_ptr<RecordWriter> writer = writer_;
  const std::string name = name_of(written_segment_);
  lock.unlock();
  folder_->sync(name, writer->file());
}

void Log::start_segment() {
  write_to(end_, {});
  last_version_ = format_version;
}

void Log::reopen_segment(std::uint64_t segment, std::uint64_t keep, std::uint32_t version) {
  write_to(segment, keep);
  last_version_ = version;
}

void Log::write_to(std::uint64_t segment, std::optional<std::uint64_t> keep) {
  auto writer = std::make_shared<RecordWriter>(path_of(segment), folder_->open(name_of(segment)), keep);
  if (syncs_) folder_->record(name_of(segment));
  segments_.insert(segment);
  const std::lock_guard lock(mutex_);
  writer_ = std::move(writer);
  written_segment_ = segment;
}

void Log::remove(std::uint64_t segment) {
  folder_->remove(name_of(segment));
  segments_.erase(segment);
}

}  // namespace cleave::checkpoint
