#include "runtime/io/connectors/file/folder.hpp"

#include <dirent.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <filesystem>
#include <memory>
#include <ranges>
#include <set>
#include <utility>

#include "planner/ir/error.hpp"
#include "runtime/io/address.hpp"
#include "runtime/io/system.hpp"

namespace cleave::io {
namespace {

bool is_hidden_name(std::string_view name) { return name.starts_with('.') || name.starts_with('_'); }

/// Any other file is read, and is an error if it is no data: passing over what is unknown could lose rows unnoticed.
bool is_companion(std::string_view name) {
  static constexpr auto names = std::to_array<std::string_view>(
      {"readme", "readme.txt", "license", "license.txt", "licence", "licence.txt", "copying", "notice", "notice.txt",
       "md5sums", "sha1sums", "sha256sums", "thumbs.db", "desktop.ini"});
  static constexpr auto extensions = std::to_array<std::string_view>(
      {"crc", "md5", "sha1", "sha256", "sha512", "sig", "md", "rst", "pdf", "png", "jpg", "py", "sh", "sql", "clv"});
  const std::string folded = fold(name);
  return std::ranges::count(names, folded) != 0 || std::ranges::count(extensions, extension_of(name)) != 0 ||
         folded.ends_with("_$folder$");
}

class FolderWalk {
 public:
  std::vector<std::string> run(const std::string& root) && {
    std::error_code ignored;
    for (auto above = std::filesystem::canonical(root, ignored); above.has_relative_path();) {
      above = above.parent_path();
      enter(above);
    }
    // Links come last, so that a folder has its own name if it has one here.
    walk(root);
    while (!links_.empty()) walk(links_.extract(links_.begin()).value());
    std::ranges::sort(files_);
    return std::move(files_);
  }

 private:
  /// False if it was entered before.
  bool enter(const std::string& folder) {
    struct stat status{};
    return ::stat(folder.c_str(), &status) != 0 || entered_.emplace(status.st_dev, status.st_ino).second;
  }

  void walk(const std::string& folder) {
    if (!enter(folder)) return;
    for (const FolderEntry& entry : entries_of(folder)) {
      refuse_table_log(folder, entry.name);
      if (is_hidden_name(entry.name)) continue;
      std::string path = folder + entry.name;
      struct stat status{};
      unsigned type = entry.type;
      if (type == DT_UNKNOWN) type = ::lstat(path.c_str(), &status) == 0 ? IFTODT(status.st_mode) : unsigned{DT_REG};
      if (type == DT_DIR) walk(path + '/');
      if (type == DT_LNK && ::stat(path.c_str(), &status) == 0) {
        type = IFTODT(status.st_mode);
        if (type == DT_DIR) links_.insert(path + '/');
      } else if (type == DT_LNK && errno != ELOOP) {
        type = DT_REG;  // Its data is missing, which reading it will report.
      }
      if (type == DT_REG && !is_companion(entry.name)) files_.push_back(std::move(path));
    }
  }

  std::set<std::pair<dev_t, ino_t>> entered_;
  std::set<std::string> links_;  ///< To folders, not yet followed.
  std::vector<std::string> files_;
};

}  // namespace

void refuse_table_log(const std::string& folder, std::string_view path) {
  for (const auto part : std::views::split(path, '/')) {
    const std::string_view name(part.begin(), part.end());
    if (name != "_delta_log" && name != ".hoodie") continue;
    throw RunError(folder +
                   ": error: this holds a Delta Lake or Hudi table, whose log says which files count, and Cleave does "
                   "not read that; export the table, or read every file, outdated ones too, with a glob");
  }
}

bool is_data_path(std::string_view path) {
  for (std::size_t slash = 0; (slash = path.find('/')) != std::string_view::npos; path.remove_prefix(slash + 1)) {
    if (is_hidden_name(path)) return false;
  }
  return !is_hidden_name(path) && !is_companion(path);
}

std::vector<std::string> files_in_folder(const std::string& folder) {
  return FolderWalk().run(folder.ends_with('/') ? folder : folder + '/');
}

std::vector<FolderEntry> entries_of(const std::string& folder) {
  using Listing = std::unique_ptr<DIR, decltype([](DIR* open) { ::closedir(open); })>;
  const Listing listing(::opendir(folder.empty() ? "." : folder.c_str()));
  std::vector<FolderEntry> entries;
  while (listing) {
    errno = 0;
    const dirent* const entry = ::readdir(listing.get());
    if (entry == nullptr) break;
    const std::string_view name = entry->d_name;
    if (name != "." && name != "..") entries.push_back({std::string(name), entry->d_type});
  }
  if (errno != 0) require_absent(folder);
  return entries;
}

void require_absent(const std::string& folder) {
  if (errno == ENOENT || errno == ENOTDIR || errno == ENAMETOOLONG) return;
  fail_system(folder.empty() ? "." : folder, "look for files in this folder");
}

void fail_empty_folder(const std::string& folder) {
  throw RunError(folder +
                 ": error: this folder holds no data file; to read one that is hidden or named like a note, name it, "
                 "or use a glob");
}

}  // namespace cleave::io
