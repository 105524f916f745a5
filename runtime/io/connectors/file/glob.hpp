#pragma once

#include <cstdint>
#include <string>
#include <vector>

// Which files an input names, and in what order.
namespace cleave::io {

/// A cursor's number counts the files in the order in which they are read. This is added to it if that order is
/// `in_number_order`, and not that of their names' bytes.
inline constexpr std::uint64_t cursor_by_number = std::uint64_t{1} << 62;

bool is_folder(const std::string& target);
/// Whether an address's place may be a glob or a folder, here or on a server. It lists nothing.
bool may_name_several(const std::string& target);

/// The files at an address's place, in the byte order of their names. A file or folder whose name looks like a glob
/// stands for itself. Throws a RunError for a folder that may hold matches and cannot be read.
std::vector<std::string> files_at(const std::string& target);

/// The order in which people number files: `day2` before `day10`. Names of one fixed width, such as hexadecimal
/// counters, stay as they are. `files` is in byte order.
std::vector<std::string> in_number_order(std::vector<std::string> files);

}  // namespace cleave::io
