#include "runtime/checkpoint/protection.hpp"

#include <filesystem>
#include <optional>
#include <system_error>

#include "planner/ir/error.hpp"
#include "runtime/checkpoint/log_folder.hpp"
#include "runtime/checkpoint/store_folder.hpp"
#include "runtime/io/address.hpp"
#include "runtime/io/connectors/file/outlets.hpp"

namespace cleave::checkpoint {
namespace {

bool belongs_to_checkpoints(const std::string& target, const std::string& folder) {
  namespace fs = std::filesystem;
  const bool remote = is_remote(target);
  const std::optional<fs::path> file = remote ? fs::path(target) : io::replaced_file(target);
  if (!file || !Folder::is_own_name(file->filename())) return false;
  if (remote) return *file == fs::path(folder) / file->filename();
  std::error_code ignored;
  return fs::exists(file->parent_path() / Folder::job_name, ignored) ||
         (!folder.empty() && file == io::replaced_file(fs::path(folder) / file->filename()));
}

}  // namespace

void protect_checkpoints(const std::string& folder, const std::vector<std::string>& written) {
  for (const std::string& address : written) {
    if (address.empty()) continue;
    const std::string target = io::Address(address).target();
    if (!belongs_to_checkpoints(target, folder)) continue;
    throw ProgramError(target + ": error: this name belongs to the checkpoints in its folder; write to another file");
  }
}

}  // namespace cleave::checkpoint
