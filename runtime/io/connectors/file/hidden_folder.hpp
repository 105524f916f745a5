#pragma once

#include <filesystem>
#include <string>

#include "runtime/io/address.hpp"
#include "runtime/io/system.hpp"

namespace cleave::io {

/// Where the files of an output gather until they are whole. It is beside their folder, unless a new folder cannot
/// stand in for the old one: that is a mount point, its owner cannot be kept, or its parent takes no new folders. Then
/// it is inside.
class HiddenFolder {
 public:
  /// Removes those that killed runs have left. Errors call the output `name`.
  HiddenFolder(std::string name, std::filesystem::path target, bool inside = false);
  HiddenFolder(const HiddenFolder&) = delete;
  HiddenFolder& operator=(const HiddenFolder&) = delete;
  /// Removes whatever has its name by then.
  ~HiddenFolder();

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  [[nodiscard]] bool is_inside() const { return path_.parent_path() == target_; }
  /// Unless it is inside: takes the target's place. The old folder, if there is one, ends up under the hidden name.
  void replace_target();

 private:
  void make(bool inside);

  std::string name_;
  std::filesystem::path target_;
  std::filesystem::path path_;
  Descriptor held_;
};

/// The absolute path of an output's folder, with links followed and no slash at its end. Throws a ProgramError.
std::filesystem::path resolve_folder(const Address& address, const std::string& folder);

/// A file or folder, for `copy_permissions`.
Descriptor open_to_change(const std::filesystem::path& path);

}  // namespace cleave::io
