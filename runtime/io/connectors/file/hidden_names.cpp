#include "runtime/io/connectors/file/hidden_names.hpp"

#include <fcntl.h>
#include <fmt/format.h>

#include "runtime/io/crc.hpp"
#include "runtime/io/random_digits.hpp"

namespace cleave::io {
namespace {

struct flock first_byte(short type) { return {.l_type = type, .l_whence = SEEK_SET, .l_start = 0, .l_len = 1}; }

}  // namespace

std::string prefix_beside(const std::filesystem::path& target, std::string_view key) {
  return target.parent_path() / fmt::format("{}{}-", hidden_prefix, key);
}

std::string prefix_beside(const std::filesystem::path& target) {
  return prefix_beside(target, fmt::format("{:08x}", crc_of(target.filename().native())));
}

std::string unused_name(const std::string& prefix) { return prefix + random_digits(); }

std::vector<std::string> paths_under(const std::string& prefix, std::size_t most) {
  std::vector<std::string> paths;
  std::error_code error;
  std::filesystem::directory_iterator entry(std::filesystem::path(prefix).parent_path(), error);
  for (; !error && entry != std::filesystem::directory_iterator() && most != 0; entry.increment(error), --most) {
    if (entry->path().native().starts_with(prefix)) paths.push_back(entry->path());
  }
  return paths;
}

void mark_in_use(const Descriptor& draft) {
  const struct flock mark = first_byte(F_RDLCK);
  ::fcntl(draft.get(), F_OFD_SETLK, &mark);
}

void remove_abandoned(const std::string& prefix) {
  // Listing a huge folder would cost more than a small job does.
  constexpr std::size_t most_entries = 10'000;
  for (const std::string& path : paths_under(prefix, most_entries)) {
    const Descriptor draft(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK));
    struct flock holder = first_byte(F_WRLCK);
    if (!draft || ::fcntl(draft.get(), F_OFD_GETLK, &holder) != 0 || holder.l_type != F_UNLCK) continue;
    std::error_code ignored;
    std::filesystem::remove_all(path, ignored);
  }
}

}  // namespace cleave::io
