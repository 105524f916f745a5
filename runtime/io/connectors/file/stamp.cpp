#include "runtime/io/connectors/file/stamp.hpp"

#include <sys/stat.h>
#include <sys/utsname.h>

#include <algorithm>
#include <array>

#include "planner/ir/error.hpp"

namespace cleave::io {
namespace {

/// Of the bytes at both ends of the file's first `size`.
std::uint64_t hash_of_ends(const Descriptor& file, const std::string& name, std::uint64_t size) {
  constexpr std::size_t end_bytes = 1024;
  std::array<char, 2 * end_bytes> ends{};
  read_at(file, name, ends.data(), size <= ends.size() ? size : end_bytes, 0);
  if (size > ends.size()) read_at(file, name, ends.data() + end_bytes, end_bytes, size - end_bytes);
  return std::hash<std::string_view>()({ends.data(), std::min<std::uint64_t>(size, ends.size())});
}

std::int64_t nanoseconds_of(const timespec& time) {
  return time.tv_sec % (INT64_C(1) << 32) * 1'000'000'000 + time.tv_nsec;
}

Stamp stamp_without_ends(const Descriptor& file, const std::string& name) {
  static const std::uint64_t host = [] {
    utsname system{};
    ::uname(&system);
    return std::hash<std::string_view>()(system.nodename);
  }();
  struct stat status{};
  if (::fstat(file.get(), &status) != 0) fail_system(name, "read");
  return {.size = static_cast<std::uint64_t>(status.st_size),
          .volume = host ^ status.st_dev,
          .inode = status.st_ino,
          .modified = nanoseconds_of(status.st_mtim),
          .changed = nanoseconds_of(status.st_ctim)};
}

}  // namespace

Stamp stamp_of(const Descriptor& file, const std::string& name) {
  Stamp stamp = stamp_without_ends(file, name);
  stamp.ends = hash_of_ends(file, name, stamp.size);
  return stamp;
}

bool is_same_file(const Stamp& one, const Stamp& other) {
  return one.size == other.size && one.ends == other.ends && one.inode == other.inode &&
         one.modified == other.modified && one.changed == other.changed;
}

void require_unchanged(const Descriptor& file, const std::string& name, const Stamp& stamp) {
  const Stamp now = stamp_without_ends(file, name);
  if (now.size < stamp.size) fail_shortened(name);
  const bool touched = now.inode != stamp.inode || (now.size == stamp.size && now.modified != stamp.modified);
  if ((touched && now.volume == stamp.volume) || hash_of_ends(file, name, stamp.size) != stamp.ends) {
    throw RunError(name + ": error: the file was replaced or changed while it was being read; run the job again");
  }
}

}  // namespace cleave::io
