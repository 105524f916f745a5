#include "runtime/io/connectors/file/hidden_folder.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdio>
#include <utility>

#include "runtime/io/connectors/file/hidden_names.hpp"
#include "runtime/io/connectors/file/outlets.hpp"

namespace cleave::io {
namespace {

bool is_mount_point(const std::filesystem::path& path) {
  struct statx status{};
  return ::statx(AT_FDCWD, path.c_str(), 0, 0, &status) == 0 && (status.stx_attributes & STATX_ATTR_MOUNT_ROOT) != 0;
}

}  // namespace

HiddenFolder::HiddenFolder(std::string name, std::filesystem::path target, bool inside)
    : name_(std::move(name)), target_(std::move(target)), path_(unused_name(prefix_beside(target_))) {
  remove_abandoned(prefix_beside(target_));
  remove_abandoned(target_ / std::filesystem::path(prefix_beside(target_)).filename());
  make(inside);
  held_ = open_to_change(path_);
  mark_in_use(held_);
}

/// A worker that is yet to be ended may add its part meanwhile.
HiddenFolder::~HiddenFolder() {
  std::error_code error;
  do {
    std::filesystem::remove_all(path_, error);
  } while (error == std::errc::directory_not_empty);
}

void HiddenFolder::make(bool inside) {
  if (!inside && !is_mount_point(target_)) {
    if (::mkdir(path_.c_str(), ACCESSPERMS) == 0) {
      if (copy_permissions(target_, open_to_change(path_))) return;
      ::rmdir(path_.c_str());
    } else if (errno != EACCES && errno != EPERM && errno != EROFS) {
      fail_system(name_, "write");
    }
  }
  const int cause = errno;
  path_ = target_ / path_.filename();
  if (::mkdir(path_.c_str(), ACCESSPERMS) == 0) return;
  if (errno == ENOENT) errno = cause;
  fail_system(name_, "write");
}

void HiddenFolder::replace_target() {
  sync_to_disk(path_);
  if (::rename(path_.c_str(), target_.c_str()) == 0) return;
  if (errno != ENOTEMPTY && errno != EEXIST) fail_system(name_, "write");
  if (::renameat2(AT_FDCWD, path_.c_str(), AT_FDCWD, target_.c_str(), RENAME_EXCHANGE) == 0) return;
  if (errno != EINVAL) fail_system(name_, "write");
  // A network file system cannot exchange two names.
  const std::filesystem::path aside = unused_name(prefix_beside(target_, "old"));
  if (::rename(target_.c_str(), aside.c_str()) != 0) fail_system(name_, "write");
  if (::rename(path_.c_str(), target_.c_str()) != 0) {
    const int cause = errno;
    ::rename(aside.c_str(), target_.c_str());
    errno = cause;
    fail_system(name_, "write");
  }
  path_ = aside;
}

std::filesystem::path resolve_folder(const Address& address, const std::string& folder) {
  std::error_code error;
  std::filesystem::path path = std::filesystem::absolute(folder, error);
  if (!error) path = std::filesystem::weakly_canonical(path, error);
  if (error) address.refuse("cannot find the folder: " + error.message());
  return path.has_filename() ? path : path.parent_path();
}

Descriptor open_to_change(const std::filesystem::path& path) {
  return Descriptor(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NOFOLLOW));
}

}  // namespace cleave::io
