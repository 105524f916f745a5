#include "runtime/io/fields/folder_values.hpp"

#include <charconv>

namespace cleave::io {
namespace {

/// A `%` without two hexadecimal digits after it stands for itself.
std::string percent_decode(std::string_view text) {
  std::string decoded;
  for (std::size_t at = 0; at < text.size(); ++at) {
    unsigned char byte = 0;
    const bool escaped = text[at] == '%' && text.size() - at > 2 &&
                         std::from_chars(&text[at + 1], &text[at + 2] + 1, byte, 16).ptr == &text[at + 2] + 1;
    decoded += escaped ? static_cast<char>(byte) : text[at];
    if (escaped) at += 2;
  }
  return decoded;
}

}  // namespace

std::vector<FolderValue> folder_values(std::string_view path) {
  std::vector<FolderValue> values;
  for (std::size_t slash = 0; (slash = path.find('/')) != std::string_view::npos; path.remove_prefix(slash + 1)) {
    const std::string_view folder = path.substr(0, slash);
    const std::size_t equals = folder.find('=');
    if (equals == 0 || equals == std::string_view::npos) continue;
    const std::string_view value = folder.substr(equals + 1);
    values.push_back({percent_decode(folder.substr(0, equals)),
                      value == null_folder_value ? std::nullopt : std::optional(percent_decode(value))});
  }
  return values;
}

}  // namespace cleave::io
