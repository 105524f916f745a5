#include "runtime/checkpoint/outputs/rotated_rows.hpp"

#include <fcntl.h>

#include <algorithm>
#include <filesystem>
#include <functional>
#include <map>

#include "planner/ir/error.hpp"
#include "runtime/io/connectors/file/growing_file.hpp"

namespace cleave::checkpoint {

/// Only the newest few are looked at, since each must be read, and an old one may be of a job that had the same rows.
std::optional<RotatedRows> RotatedRows::find(const std::string& path, std::uint64_t size, std::uint32_t crc) try {
  namespace fs = std::filesystem;
  constexpr std::size_t most_candidates = 3;
  const fs::path output = fs::absolute(path);
  std::multimap<fs::file_time_type, fs::path, std::greater<>> candidates;
  for (const fs::directory_entry& entry : fs::directory_iterator(output.parent_path())) {
    const std::string name = entry.path().filename();
    const bool is_alike = name != output.filename() && name.starts_with(output.stem().native()) &&
                          name.find(output.extension().native()) != std::string::npos;
    if (!is_alike || !entry.is_regular_file() || entry.file_size() < size) continue;
    candidates.emplace(entry.last_write_time(), entry.path());
    if (candidates.size() > most_candidates) candidates.erase(std::prev(candidates.end()));
  }
  for (const auto& [time, name] : candidates) {
    if (fs::file_size(name) == size) break;
    io::Descriptor file(::open(name.c_str(), O_RDONLY | O_CLOEXEC));
    if (!file || io::crc_of_start(file, name, size) != crc) continue;
    io::sync_to_disk(file, name.native());
    return RotatedRows(name, std::move(file), size);
  }
  return {};
} catch (const std::filesystem::filesystem_error&) {
  return {};
} catch (const RunError&) {
  return {};
}

std::optional<RotatedRows> RotatedRows::between(const std::string& path, std::uint64_t begin, std::uint64_t end) {
  io::Descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file) return {};
  return RotatedRows(path, std::move(file), begin, end);
}

bool RotatedRows::take_from(std::string& rows) {
  std::string known(std::min<std::uint64_t>(rows.size(), end_ - offset_), '\0');
  known.resize(io::read_at(file_, name_, known.data(), known.size(), offset_));
  if (!rows.starts_with(known)) return false;
  const std::size_t whole = known.rfind('\n') + 1;
  offset_ += whole;
  rows.erase(0, whole);
  return rows.empty();
}

}  // namespace cleave::checkpoint
