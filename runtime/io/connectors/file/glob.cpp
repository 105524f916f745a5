#include "runtime/io/connectors/file/glob.hpp"

#include <dirent.h>
#include <fnmatch.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <set>

#include "runtime/io/connector.hpp"
#include "runtime/io/connectors/file/folder.hpp"
#include "runtime/io/system.hpp"

namespace cleave::io {
namespace {

bool has_wildcard(std::string_view text) { return text.find_first_of("*?[\\") != std::string_view::npos; }

/// glob(3) has no `**`, and cannot be told that a part of its pattern is a plain name.
void find_matches(const std::string& folder, std::string_view pattern, std::set<std::string>& files) {
  const std::size_t slash = pattern.find('/');
  const bool last = slash == std::string_view::npos;
  const std::string part(pattern.substr(0, slash));
  const std::string_view rest = last ? "" : pattern.substr(slash + 1);
  const auto follow = [&](const std::string& path, unsigned char type) {
    if (!last) return find_matches(path + '/', rest, files);
    if (std::error_code ignored; type == DT_REG || !std::filesystem::is_directory(path, ignored)) files.insert(path);
  };
  const auto status_of = [&](const std::string& name) -> std::optional<struct stat> {
    struct stat status{};
    if (::lstat((folder + name).c_str(), &status) == 0) return status;
    require_absent(folder);
    return {};
  };
  if (part.empty() || status_of(part)) return follow(folder + part, DT_UNKNOWN);
  if (!has_wildcard(part)) return;
  if (part == "**") find_matches(folder, last ? "*" : rest, files);
  for (const auto& [name, type] : entries_of(folder)) {
    if (::fnmatch(part.c_str(), name.c_str(), FNM_PERIOD) != 0) continue;
    if (part != "**") {
      follow(folder + name, type);
    } else if (const auto status = status_of(name); status && S_ISDIR(status->st_mode)) {
      find_matches(folder + name + '/', pattern, files);
    }
  }
}

/// Sorts by bytes as the name does by numbers: each run of digits has its length before it, and no leading zeros.
std::string number_order_key(std::string_view name) {
  constexpr std::string_view digits = "0123456789";
  std::string key;
  while (!name.empty()) {
    std::string_view number = name.substr(0, name.find_first_not_of(digits));
    if (number.empty()) key += name.front();
    name.remove_prefix(std::max<std::size_t>(number.size(), 1));
    if (number.empty()) continue;
    number.remove_prefix(std::min(number.find_first_not_of('0'), number.size()));
    key += {'0', static_cast<char>(number.size())};
    key += number;
  }
  return key;
}

/// Whether the names differ only in having one letter or digit for another.
bool have_one_shape(std::string_view left, std::string_view right) {
  return std::ranges::equal(left, right, [](unsigned char one, unsigned char other) {
    return one == other || (std::isalnum(one) != 0 && std::isalnum(other) != 0);
  });
}

}  // namespace

bool is_folder(const std::string& target) {
  std::error_code ignored;
  return !inherited_descriptor(target, STDIN_FILENO) && std::filesystem::is_directory(target, ignored);
}

bool may_name_several(const std::string& target) {
  // Only its server knows whether a key is that of an object or of a folder.
  if (connector_of(target).info().remote && !names_format(target)) return true;
  return has_wildcard(target) || is_folder(target);
}

std::vector<std::string> files_at(const std::string& target) {
  if (is_folder(target)) return files_in_folder(target);
  if (inherited_descriptor(target, STDIN_FILENO) || ::access(target.c_str(), F_OK) == 0) return {target};
  std::set<std::string> files;
  if (has_wildcard(target)) find_matches("", target, files);
  return {files.begin(), files.end()};
}

std::vector<std::string> in_number_order(std::vector<std::string> files) {
  if (std::ranges::all_of(files, [&](const std::string& file) { return have_one_shape(file, files.front()); })) {
    return files;
  }
  std::vector<std::pair<std::string, std::string>> keyed;
  keyed.reserve(files.size());
  for (std::string& file : files) keyed.emplace_back(number_order_key(file), std::move(file));
  std::ranges::sort(keyed);
  std::ranges::transform(keyed, files.begin(), [](auto& entry) { return std::move(entry.second); });
  return files;
}

}  // namespace cleave::io
