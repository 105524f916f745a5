#pragma once

#include <string>
#include <string_view>
#include <vector>

// Which files of a folder are its data.
namespace cleave::io {

/// For a file's path from the folder on. False below a hidden name, and for notes, checksums and the like.
bool is_data_path(std::string_view path);

/// Throws a RunError if this path below the folder is the log of a table, whose folder also holds outdated files.
void refuse_table_log(const std::string& folder, std::string_view path);

/// At any depth, in the byte order of their paths. Links are followed, but no folder is entered twice, nor one above
/// this one. Throws a RunError for a folder that cannot be read.
std::vector<std::string> files_in_folder(const std::string& folder);

struct FolderEntry {
  std::string name;
  unsigned char type;  ///< As `d_type`, so it may be `DT_UNKNOWN`.
};

/// `folder` is empty or ends in a slash. One that does not exist has none.
std::vector<FolderEntry> entries_of(const std::string& folder);

/// After a failed look into a folder: throws a RunError, unless that only shows that there is no such file or folder.
void require_absent(const std::string& folder);

[[noreturn]] void fail_empty_folder(const std::string& folder);

}  // namespace cleave::io
