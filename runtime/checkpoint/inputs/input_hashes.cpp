#include "runtime/checkpoint/inputs/input_hashes.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <ctime>
#include <filesystem>
#include <utility>

#include "planner/ir/error.hpp"
#include "runtime/io/connectors/file/glob.hpp"
#include "runtime/io/connectors/file/input.hpp"
#include "runtime/io/hashed_span.hpp"

namespace cleave::checkpoint {
namespace {

/// The first line of a file ends within so many bytes, or its line breaks are left as they are.
constexpr std::size_t longest_first_line = std::size_t{1} << 20;
/// No file system that a job would read from has coarser times.
constexpr std::time_t coarsest_tick_seconds = 2;

io::Descriptor open_to_hash(const std::string& path) {
  io::Descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  if (!file) io::fail_system(path, "read");
  return file;
}

/// It opens the file, since NFS may otherwise answer from a cache.
struct stat status_of(const std::string& path) {
  struct stat status{};
  if (::fstat(open_to_hash(path).get(), &status) != 0) io::fail_system(path, "read");
  return status;
}

std::vector<std::int64_t> stamp_of(const struct stat& status) {
  return {static_cast<std::int64_t>(status.st_ino),
          status.st_size,
          status.st_mtim.tv_sec,
          status.st_mtim.tv_nsec,
          status.st_ctim.tv_sec,
          status.st_ctim.tv_nsec};
}

/// A change of owner, mode or links leaves this part as it is.
bool was_written(const std::vector<std::int64_t>& before, const std::vector<std::int64_t>& now) {
  constexpr std::ptrdiff_t fields_of_change = 2;
  return !std::equal(before.begin(), before.end() - fields_of_change, now.begin());
}

std::uint64_t hash_of(const std::string& path, std::uint64_t begin, std::uint64_t end,
                      const std::stop_token& stop = {}) {
  return io::hash_span(*io::open_input_range({.name = path, .path = path}), begin, end, stop);
}

bool starts_with(const std::string& path, const Prefix& prefix) {
  std::uint64_t sum = 0;
  std::uint64_t begin = 0;
  for (const std::uint64_t cut : prefix.cuts) {
    if (cut < begin || cut > prefix.bytes) return false;
    sum += hash_of(path, std::exchange(begin, cut), cut);
  }
  return sum + hash_of(path, begin, prefix.bytes) == prefix.hash;
}

void append(Prefix& prefix, std::uint64_t end, std::uint64_t hash) {
  if (prefix.bytes != 0) prefix.cuts.push_back(prefix.bytes);
  prefix.bytes = end;
  if (prefix.hash) *prefix.hash += hash;
}

}  // namespace

InputHashes::InputHashes(const std::string& address) : address_(address) {
  // The job's identity has the version of each file on a server, and no other is ever read.
  if (io::connector_of(address).info().remote) return;
  const std::vector<std::string> paths = io::files_at(address_.target());
  for (const std::string& path : paths) {
    const struct stat status = status_of(path);
    File& file = files_.emplace_back(File{path, stamp_of(status), static_cast<std::uint64_t>(status.st_size)});
    if (std::time(nullptr) - status.st_ctim.tv_sec > coarsest_tick_seconds) file.prefix.stamp = file.stamp;
  }
  std::uint64_t number = io::cursor_by_number;
  for (const std::string& path : io::in_number_order(paths)) {
    files_[std::ranges::lower_bound(paths, path) - paths.begin()].by_number = number++;
  }
}

std::optional<std::string> InputHashes::find_changed(const std::vector<Prefix>& prefixes) {
  if (prefixes.size() > files_.size()) return address_.target();
  for (std::size_t index = 0; index < prefixes.size(); ++index) {
    File& file = files_[index];
    const Prefix& saved = prefixes[index];
    if (!saved.hash || saved.bytes > file.size) return file.path;
    if (saved.stamp != file.stamp && !starts_with(file.path, saved)) return file.path;
    file.prefix = {saved.bytes, saved.hash, saved.cuts, file.prefix.stamp};
  }
  return {};
}

void InputHashes::add(const std::vector<io::HashedSpan>& spans) {
  for (const io::HashedSpan& span : spans) spans_[span.file].push_back(span);
}

std::vector<Prefix> InputHashes::advance_to(const io::Cursor& cursor, const std::stop_token& stop) {
  std::vector<Prefix> prefixes;
  for (std::size_t index = 0; index < files_.size() && index <= cursor.number(); ++index) {
    File& file = files_[index];
    const std::uint64_t turn = cursor.number() >= io::cursor_by_number ? file.by_number : index;
    std::uint64_t reached = turn < cursor.number() ? file.size : 0;
    if (turn == cursor.number()) reached = std::min(cursor.offset, file.size);
    try {
      take_spans(file, turn, stop);
      if (reached > file.prefix.bytes) {
        extend(file, reached == file.size || has_byte_cursors(file.path) ? reached : file.size, stop);
      }
    } catch (const RunError&) {
      // The job may have no more need of a file that is gone.
      if (std::error_code ignored; std::filesystem::exists(file.path, ignored)) throw;
      file.prefix.hash.reset();
    }
    prefixes.push_back(file.prefix);
  }
  return prefixes;
}

void InputHashes::take_spans(File& file, std::uint64_t number, const std::stop_token& stop) {
  const auto spans = spans_.extract(number);
  if (spans.empty()) return;
  for (const io::HashedSpan& span : spans.mapped()) {
    if (span.end <= span.begin) continue;
    extend(file, span.begin, stop);
    if (span.begin == file.prefix.bytes) append(file.prefix, span.end, span.hash);
  }
}

void InputHashes::extend(File& file, std::uint64_t bytes, const std::stop_token& stop) {
  if (!file.prefix.hash || bytes <= file.prefix.bytes) return;
  append(file.prefix, bytes, hash_of(file.path, file.prefix.bytes, bytes, stop));
  if (was_written(file.stamp, stamp_of(status_of(file.path)))) file.prefix.hash.reset();
}

/// Whether a cursor's offset is one into the file as it is stored. It is not if the file is unpacked or decoded, if its
/// line ends are converted, or if it is no text, and so may be read in another order.
bool InputHashes::has_byte_cursors(const std::string& path) const {
  const io::Event never;
  if (!io::format_of(address_, path).info().is_text) return false;
  if (io::open_input_file(address_, path, never, never).plain_bytes == 0) return false;
  std::string start(longest_first_line, '\0');
  start.resize(io::read_at(open_to_hash(path), path, start.data(), start.size(), 0));
  const std::size_t line_end = start.find_first_of("\r\n");
  return line_end == std::string::npos || start[line_end] == '\n' || start.compare(line_end, 2, "\r\n") == 0;
}

}  // namespace cleave::checkpoint
