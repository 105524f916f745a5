#include "planner/codegen/cache.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

#include <algorithm>
#include <cstdlib>
#include <vector>

#include "planner/plan/file.hpp"

// An entry is the object and then its digest, so one that a crash cut short is a miss. Its time of modification is that
// of its last use.
namespace cleave::codegen {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t digest_size = 32;
constexpr std::string_view entry_suffix = ".so";

std::string digest(std::string_view bytes) {
  const XXH128_hash_t hash = XXH3_128bits(bytes.data(), bytes.size());
  return fmt::format("{:016x}{:016x}", hash.high64, hash.low64);
}

fs::path path_in_variable(const char* name) {
  const char* const value = std::getenv(name);
  return value ? value : "";
}

/// Drafts count too, since a crash may leave one.
bool is_entry_name(std::string_view name) { return name.find(entry_suffix) == digest_size; }

}  // namespace

std::optional<ObjectCache> ObjectCache::of_user() {
  fs::path base = path_in_variable("XDG_CACHE_HOME");
  if (!base.is_absolute()) base = path_in_variable("HOME") / ".cache";
  if (!base.is_absolute()) return std::nullopt;
  std::error_code ignored;
  fs::create_directories(base, ignored);
  const fs::path folder = base / "cleave";
  mkdir(folder.c_str(), S_IRWXU);
  struct stat status{};
  const bool is_private =
      stat(folder.c_str(), &status) == 0 && status.st_uid == geteuid() && (status.st_mode & (S_IWGRP | S_IWOTH)) == 0;
  if (!is_private) return std::nullopt;
  return ObjectCache(folder);
}

fs::path ObjectCache::entry_of(std::string_view key) const { return folder_ / digest(key).append(entry_suffix); }

std::optional<std::string> ObjectCache::load(std::string_view key) const {
  const plan::File file(open(entry_of(key).c_str(), O_RDONLY | O_CLOEXEC));
  std::string object = file.read();
  if (object.size() <= digest_size) return std::nullopt;
  const std::string expected = object.substr(object.size() - digest_size);
  object.resize(object.size() - digest_size);
  if (digest(object) != expected) return std::nullopt;
  futimens(file.descriptor(), nullptr);
  return object;
}

void ObjectCache::store(std::string_view key, const std::string& object) const {
  const std::string bytes = object + digest(object);
  if (bytes.size() > capacity_) return;
  shrink_to(capacity_ - bytes.size());
  const fs::path entry = entry_of(key);
  std::string draft = entry.string() + ".XXXXXX";
  const plan::File file(mkostemp(draft.data(), O_CLOEXEC));
  if (file.descriptor() < 0) return;
  if (!file.write(bytes) || rename(draft.c_str(), entry.c_str()) != 0) unlink(draft.c_str());
}

void ObjectCache::shrink_to(std::uintmax_t bytes) const {
  struct Entry {
    std::pair<std::time_t, long> used;
    std::uintmax_t size = 0;
    fs::path path;
  };
  std::vector<Entry> entries;
  std::uintmax_t total = 0;
  std::error_code error;
  for (fs::directory_iterator at(folder_, error); at != fs::directory_iterator(); at.increment(error)) {
    struct stat status{};
    if (!is_entry_name(at->path().filename().native()) || lstat(at->path().c_str(), &status) != 0) continue;
    entries.push_back({{status.st_mtim.tv_sec, status.st_mtim.tv_nsec}, std::uintmax_t(status.st_size), at->path()});
    total += entries.back().size;
  }
  std::ranges::sort(entries, {}, &Entry::used);
  for (const Entry& entry : entries) {
    if (total <= bytes) break;
    unlink(entry.path.c_str());
    total -= entry.size;
  }
}

}  // namespace cleave::codegen
