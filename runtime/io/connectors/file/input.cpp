#include "runtime/io/connectors/file/input.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>

#include "planner/ir/error.hpp"
#include "runtime/io/connectors/file/stamp.hpp"
#include "transport/wire.hpp"

namespace cleave::io {
namespace {

Descriptor open_to_read(const std::string& path, const std::string& name) {
  Descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file) fail_system(name, "read");
  return file;
}

/// Nothing unless the path names a regular file that has bytes and can be read. A named pipe is not even opened.
std::optional<Stamp> stamp_at(const std::string& path) try {
  struct stat status{};
  if (::stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode) || status.st_size == 0) return {};
  return stamp_of(open_to_read(path, path), path);
} catch (const RunError&) {
  return {};
}

class LocalFile final : public StoredFile {
 public:
  /// `version` is an encoded Stamp, or empty. With a `path`, that must still name the file that had the stamp.
  LocalFile(Descriptor file, std::string name, std::string version, std::string path)
      : file_(std::move(file)), name_(std::move(name)), version_(std::move(version)), path_(std::move(path)) {}

  std::size_t read(char* to, std::size_t size, std::uint64_t offset) const override {
    return read_at(file_, name_, to, size, offset);
  }

  void require_unchanged() const override {
    if (version_.empty()) return;
    const auto stamp = transport::decode<Stamp>(version_);
    if (path_.empty()) return io::require_unchanged(file_, name_, stamp);
    io::require_unchanged(open_to_read(path_, name_), name_, stamp);
  }

 private:
  Descriptor file_;
  std::string name_;
  std::string version_;
  std::string path_;
};

}  // namespace

OpenFile open_input_file(const Address& address, const std::string& path, const Event& end, const Event& stop) {
  const std::string name = name_of_input(path);
  const auto inherited = inherited_descriptor(path, STDIN_FILENO);
  // Without O_NONBLOCK, opening a named pipe would wait for its writer, and could not be stopped.
  Descriptor file(inherited ? ::fcntl(*inherited, F_DUPFD_CLOEXEC, 0)
                            : ::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY));
  struct stat status{};
  if (!file || ::fstat(file.get(), &status) != 0) fail_system(name, "read");

  OpenFile opened{name};
  // The kernel's own files hold text although their size is 0.
  const bool regular = S_ISREG(status.st_mode) && status.st_size != 0;
  if (regular) {
    if (!address.live()) opened.version = transport::encode(stamp_of(file, name));
    opened.stored =
        std::make_unique<LocalFile>(Descriptor(::fcntl(file.get(), F_DUPFD_CLOEXEC, 0)), name, opened.version, "");
  }
  opened.bytes = read_contents(read_descriptor(std::move(file), name, end, stop), address, path, name);
  if (regular && !inherited && is_stored_plainly(address, path)) {
    opened.plain_bytes = status.st_size;
    opened.path = std::filesystem::absolute(path);
  }
  return opened;
}

std::optional<WholeFile> find_input_file(const std::string& path) {
  const std::optional<Stamp> stamp = inherited_descriptor(path, STDIN_FILENO) ? std::nullopt : stamp_at(path);
  if (!stamp) return {};
  return WholeFile{path, std::filesystem::absolute(path), transport::encode(*stamp), stamp->size};
}

OpenFile open_found_file(const Address& address, const WholeFile& file, const Event& stop) {
  OpenFile opened{file.name};
  opened.stored = std::make_unique<LocalFile>(open_to_read(file.path, file.name), file.name, file.version, "");
  opened.bytes = read_contents(read_stored(*opened.stored, stop), address, file.name, file.name);
  if (is_stored_plainly(address, file.name)) opened.plain_bytes = file.bytes;
  return opened;
}

std::optional<std::string> prove_input_file(const std::string& path, const std::string& version) {
  const std::optional<Stamp> own = stamp_at(path);
  if (!own || !is_same_file(*own, transport::decode<Stamp>(version))) return {};
  return transport::encode(*own);
}

std::unique_ptr<StoredFile> open_input_range(const Split& split) {
  return std::make_unique<LocalFile>(open_to_read(split.path, split.name), split.name, split.version, split.path);
}

}  // namespace cleave::io
