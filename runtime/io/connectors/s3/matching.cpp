#include "runtime/io/connectors/s3/matching.hpp"

#include <fnmatch.h>

#include <algorithm>

#include "runtime/io/connectors/file/folder.hpp"
#include "runtime/io/connectors/s3/account.hpp"
#include "runtime/io/connectors/s3/objects.hpp"

namespace cleave::io::s3 {
namespace {

http::RemoteFiles files_among(const std::string& bucket, const std::vector<Listed>& objects, const auto& wanted) {
  http::RemoteFiles files;
  for (const Listed& object : objects) {
    // Consoles make such objects to stand for folders.
    if (object.key.ends_with('/') || !wanted(object.key)) continue;
    const Location location{bucket, object.key};
    if (object.etag.empty()) throw RunError(location.text() + ": error: the server lists this object without an ETag");
    files[location.text()] = {account().endpoint.url_of(location),
                              {.size = object.size, .etag = object.etag, .ranges = true}};
  }
  return files;
}

http::RemoteFiles find_in_folder(const Location& folder) {
  return files_among(folder.bucket, list_objects(folder, false), [&](const std::string& key) {
    if (!key.starts_with(folder.key)) return false;
    const std::string_view path = std::string_view(key).substr(folder.key.size());
    refuse_table_log(folder.text(), path);
    return is_data_path(path);
  });
}

http::RemoteFiles find_by_glob(const Location& glob, std::size_t wildcard) {
  const bool one_level = glob.key.find('/', wildcard) == std::string::npos && !glob.key.ends_with("**");
  const std::vector<Listed> objects = list_objects({glob.bucket, glob.key.substr(0, wildcard)}, one_level);
  const bool exact = std::ranges::count(objects, glob.key, &Listed::key) != 0;
  return files_among(glob.bucket, objects,
                     [&](const std::string& key) { return exact ? key == glob.key : matches_glob(glob.key, key); });
}

/// Reading an object takes no right to list its bucket, so the folder is tried second.
http::RemoteFiles find_by_key(const Location& object) try {
  const http::Request request = request_for(object, "GET", "read");
  return {{object.text(), {request.url, http::find_version(request)}}};
} catch (const http::Failure& failure) {
  if (failure.fault.code != "NoSuchKey") throw;
  http::RemoteFiles files = find_in_folder({object.bucket, object.key + "/"});
  if (files.empty()) throw RunError(object.text() + ": error: there is no such object");
  return files;
}

}  // namespace

bool matches_glob(std::string_view pattern, std::string_view key) {
  const std::size_t pattern_slash = pattern.find('/');
  const std::size_t key_slash = key.find('/');
  const bool last_part = pattern_slash == std::string_view::npos;
  const bool last_name = key_slash == std::string_view::npos;
  const std::string part(pattern.substr(0, pattern_slash));
  const std::string name(key.substr(0, key_slash));
  const bool fits = part == name || ::fnmatch(part.c_str(), name.c_str(), FNM_PERIOD) == 0;
  if (part == "**") {
    return matches_glob(last_part ? "*" : pattern.substr(pattern_slash + 1), key) ||
           (fits && !last_name && matches_glob(pattern, key.substr(key_slash + 1)));
  }
  if (last_part || last_name) return fits && last_part && last_name;
  return fits && matches_glob(pattern.substr(pattern_slash + 1), key.substr(key_slash + 1));
}

http::RemoteFiles find_objects(const std::string& target) {
  const Location location = Location::parse(target);
  const std::size_t wildcard = location.key.find_first_of("*?[\\");
  const bool folder = location.key.empty() || location.key.ends_with('/');
  if (!folder && wildcard == std::string::npos) return find_by_key(location);
  http::RemoteFiles files = folder ? find_in_folder(location) : find_by_glob(location, wildcard);
  if (files.empty()) throw RunError(target + ": error: no object matches");
  return files;
}

}  // namespace cleave::io::s3
