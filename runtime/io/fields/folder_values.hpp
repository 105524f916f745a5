#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

// Folders named `name=value`, as Hive writes them.
namespace cleave::io {

/// The value that stands for null.
inline constexpr std::string_view null_folder_value = "__HIVE_DEFAULT_PARTITION__";

/// Both parts are percent-decoded.
struct FolderValue {
  std::string name;
  std::optional<std::string> value;
};

/// Those of the folders in a file's path, the outermost first.
std::vector<FolderValue> folder_values(std::string_view path);

}  // namespace cleave::io
