#include "runtime/checkpoint/records.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cerrno>
#include <cstring>

#define XXH_INLINE_ALL
#include <xxhash.h>

namespace cleave::checkpoint {
namespace {

static_assert(std::endian::native == std::endian::little, "numbers are stored as they stand in memory");

constexpr std::string_view file_magic = "CLEAVECK";

template <class Number>
std::string bytes_of(Number number) {
  return {reinterpret_cast<const char*>(&number), sizeof number};
}

template <class Number>
Number number_at(std::string_view bytes, std::size_t offset) {
  Number number{};
  std::memcpy(&number, bytes.data() + offset, sizeof number);
  return number;
}

/// It has a checksum of its own, so that a flipped bit is not taken for a later version.
std::string file_header(std::uint32_t version) {
  const std::string front = std::string(file_magic) + bytes_of(version);
  return front + bytes_of(static_cast<std::uint32_t>(checksum(front)));
}

}  // namespace

Damaged::Damaged(const std::string& name, const std::string& cause)
    : RunError(fmt::format("{}: error: {}", name, cause)), reason(fmt::format("{}: {}", name, cause)) {}

void refuse_newer_format(const std::string& name, std::uint64_t version) {
  if (version <= format_version) return;
  throw RunError(
      fmt::format("{}: error: the checkpoint is in format {}, and this Cleave reads format {}; resume with the Cleave "
                  "that wrote it",
                  name, version, format_version));
}

void refuse_unknown_tag(const std::string& name, std::string_view tag) {
  constexpr std::size_t max_shown = 64;
  throw RunError(fmt::format(
      "{}: error: the checkpoint holds {:?}, which this Cleave does not know; resume with the Cleave that wrote it",
      name, tag.substr(0, max_shown)));
}

std::uint64_t checksum(std::string_view bytes, std::uint64_t seed) {
  return XXH3_64bits_withSeed(bytes.data(), bytes.size(), seed);
}

std::string frame_records(const std::vector<std::string>& records) {
  std::string file = file_header(format_version);
  for (const std::string& record : records) {
    file += bytes_of<std::uint64_t>(record.size()) + bytes_of(checksum(record, file.size()));
    file += record;
  }
  return file;
}

RecordReader::RecordReader(const std::filesystem::path& path)
    : name_(path.string()), file_(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)) {
  if (!file_ && errno == ENOENT) throw Damaged(name_, "the file is missing");
  if (!file_) io::fail_system(name_, "read");
  check_header();
}

RecordReader::RecordReader(std::string name, io::Descriptor file) : name_(std::move(name)), file_(std::move(file)) {
  check_header();
}

RecordReader::RecordReader(std::string name, std::string_view bytes) : name_(std::move(name)), memory_(bytes) {
  check_header();
}

RecordReader::RecordReader(const io::FileStore& store, const std::string& name)
    : name_(store.place_of(name)), store_(&store) {
  const std::vector<io::FileStore::Entry> entries = store.list();
  const auto found = std::ranges::find(entries, name, &io::FileStore::Entry::name);
  if (found == entries.end()) throw Damaged(name_, "the file is missing");
  entry_ = *found;
  check_header();
}

void RecordReader::check_header() {
  const std::string header = read(0, file_header_bytes);
  if (header.size() < file_header_bytes) throw Damaged(name_, "the file ends inside its header");
  version_ = number_at<std::uint32_t>(header, file_magic.size());
  if (version_ == 0 || header != file_header(version_)) throw Damaged(name_, "the file's header is corrupt");
  refuse_newer_format(name_, version_);
}

std::uint64_t RecordReader::size() const {
  if (store_ != nullptr) return entry_.bytes;
  if (!file_) return memory_.size();
  struct stat status{};
  if (::fstat(file_.get(), &status) != 0) io::fail_system(name_, "read");
  return status.st_size;
}

std::string RecordReader::read(std::uint64_t offset, std::uint64_t count) {
  constexpr std::uint64_t least_window = std::uint64_t{1} << 20;
  if (store_ != nullptr) {
    if (offset < window_offset_ || offset + count > window_offset_ + window_.size()) {
      window_ = store_->read(entry_.name, offset, std::max(count, least_window)).value_or("");
      window_offset_ = offset;
    }
    return window_.substr(offset - window_offset_, count);
  }
  if (!file_) return std::string(memory_.substr(std::min<std::uint64_t>(offset, memory_.size()), count));
  std::string bytes(count, '\0');
  bytes.resize(io::read_at(file_, name_, bytes.data(), bytes.size(), offset));
  return bytes;
}

std::optional<std::string> RecordReader::next() {
  const std::uint64_t end = size();
  if (offset_ == end) return {};
  const auto torn = [&] { return Damaged(name_, fmt::format("the file ends inside the record at byte {}", offset_)); };
  const std::string header = read(offset_, record_header_bytes);
  const std::uint64_t begin = offset_ + record_header_bytes;
  if (header.size() < record_header_bytes || begin > end) throw torn();
  const auto length = number_at<std::uint64_t>(header, 0);
  if (length > end - begin) throw torn();
  std::string contents = read(begin, length);
  if (contents.size() != length || checksum(contents, offset_) != number_at<std::uint64_t>(header, sizeof length)) {
    throw Damaged(name_, fmt::format("the record at byte {} does not match its checksum", offset_));
  }
  offset_ = begin + length;
  return contents;
}

std::string RecordReader::expect_next() {
  std::optional<std::string> record = next();
  if (!record) throw Damaged(name_, "the file ends before its last record");
  return std::move(*record);
}

RecordWriter::RecordWriter(const std::filesystem::path& path, std::optional<std::uint64_t> keep)
    : RecordWriter(path.string(), open_private(path), keep) {}

RecordWriter::RecordWriter(std::string name, io::Descriptor file, std::optional<std::uint64_t> keep)
    : name_(std::move(name)), file_(std::move(file)), size_(keep.value_or(file_header_bytes)) {
  io::resize_file(file_, name_, keep.value_or(0));
  if (!keep) io::write_at(file_, name_, file_header(format_version), 0);
}

void RecordWriter::append(std::string_view contents, std::string_view more) {
  write_out();
  // Seeded with its offset, a record's checksum holds in no other place.
  XXH3_state_t state;
  XXH3_INITSTATE(&state);
  XXH3_64bits_reset_withSeed(&state, size_);
  XXH3_64bits_update(&state, contents.data(), contents.size());
  XXH3_64bits_update(&state, more.data(), more.size());
  const std::uint64_t length = contents.size() + more.size();
  const std::string header = bytes_of(length) + bytes_of<std::uint64_t>(XXH3_64bits_digest(&state));
  write_pieces({header, contents, more}, size_);
  size_ += header.size() + length;
}

void RecordWriter::append_later(std::string_view contents) {
  constexpr std::size_t worth_a_write = std::size_t{64} << 10;
  if (contents.size() >= worth_a_write) return append(contents);
  if (unwritten_.size() >= worth_a_write) write_out();
  const std::array<std::uint64_t, 2> header{contents.size(), checksum(contents, size_)};
  static_assert(sizeof header == record_header_bytes);
  unwritten_.append(reinterpret_cast<const char*>(header.data()), sizeof header).append(contents);
  size_ += sizeof header + contents.size();
}

void RecordWriter::write_out() {
  write_pieces({unwritten_}, size_ - unwritten_.size());
  unwritten_.clear();
}

void RecordWriter::write_pieces(std::initializer_list<std::string_view> pieces, std::uint64_t offset) const try {
  std::uint64_t end = offset;
  for (const std::string_view piece : pieces) {
    io::write_at(file_, name_, piece, end);
    end += piece.size();
  }
} catch (const RunError&) {
  io::resize_file(file_, name_, offset);
  throw;
}

void RecordWriter::sync() const { io::sync_to_disk(file_, name_); }

io::Descriptor open_private(const std::filesystem::path& path) {
  io::Descriptor file(::open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, S_IRUSR | S_IWUSR));
  if (!file) io::fail_system(path.string(), "write");
  return file;
}

void remove_file(const std::filesystem::path& path) {
  if (::unlink(path.c_str()) != 0 && errno != ENOENT) io::fail_system(path.string(), "remove");
}

std::vector<std::string> names_in(const std::filesystem::path& folder) try {
  std::vector<std::string> all;
  for (const auto& entry : std::filesystem::directory_iterator(folder)) all.push_back(entry.path().filename().string());
  return all;
} catch (const std::filesystem::filesystem_error& error) {
  errno = error.code().value();
  io::fail_system(folder.string(), "read");
}

}  // namespace cleave::checkpoint
