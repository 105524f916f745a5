#include "runtime/checkpoint/log_folder.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <deque>
#include <mutex>

#include "runtime/io/background.hpp"
#include "runtime/io/connector.hpp"

namespace cleave::checkpoint {
namespace {

class LocalLogFolder final : public LogFolder {
 public:
  using LogFolder::LogFolder;

  std::vector<std::string> names() override { return names_in(path_); }
  RecordReader read(const std::string& name) override { return RecordReader(path_ / name); }
  io::Descriptor open(const std::string& name) override { return open_private(path_ / name); }
  void record(const std::string& /*name*/) override { io::sync_to_disk(path_); }
  void flush(const std::string& /*name*/) override {}
  void sync(const std::string& name, const io::Descriptor& file) override {
    if (::fdatasync(file.get()) != 0 && errno != EINVAL) io::fail_system(place_of(name), "write");
  }

  /// It is the last close of a file that frees its pages and blocks, which takes long enough to delay replies.
  void remove(const std::string& name) override {
    constexpr std::size_t max_open = 64;
    auto file = std::make_shared<io::Descriptor>(::open(place_of(name).c_str(), O_PATH | O_NOFOLLOW | O_CLOEXEC));
    remove_file(path_ / name);
    if (closer_.unfinished() < max_open) closer_.post([last = std::move(file)] {});
  }

 private:
  io::Background closer_{[] {}};
};

class RemoteLogFolder final : public LogFolder {
 public:
  using LogFolder::LogFolder;

  std::vector<std::string> names() override {
    std::vector<std::string> all;
    for (io::FileStore::Entry& entry : store_->list()) all.push_back(std::move(entry.name));
    return all;
  }

  RecordReader read(const std::string& name) override {
    if (io::Descriptor own = descriptor_of(name)) return {place_of(name), std::move(own)};
    Copy copy = fetch(name);
    if (!copy.stored) throw Damaged(place_of(name), "the file is missing");
    return {place_of(name), std::move(copy.temporary.file)};
  }

  io::Descriptor open(const std::string& name) override {
    // A spool is read soon after it is written, which these spare a download.
    constexpr std::size_t kept_copies = 8;
    if (io::Descriptor own = descriptor_of(name)) return own;
    {
      const std::lock_guard lock(upload_mutex_);
      copies_.push_back(fetch(name));
      if (copies_.size() > kept_copies) copies_.pop_front();
    }
    return descriptor_of(name);
  }

  void record(const std::string& name) override { flush(name); }

  /// A record that is being added meanwhile is uploaded torn, as a crash would leave it on a disk.
  void flush(const std::string& name) override {
    const std::lock_guard lock(upload_mutex_);
    const auto copy = std::ranges::find(copies_, name, &Copy::name);
    if (copy == copies_.end()) return;
    std::string bytes;
    io::read_pieces(copy->temporary.file, copy->temporary.name, 0, UINT64_MAX,
                    [&](std::string_view piece) { bytes += piece; });
    const std::uint64_t sum = checksum(bytes);
    if (copy->stored == sum) return;
    store_->replace(name, bytes);
    copy->stored = sum;
  }

  void sync(const std::string& name, const io::Descriptor& /*file*/) override { flush(name); }

  void remove(const std::string& name) override {
    const std::lock_guard lock(upload_mutex_);
    std::erase_if(copies_, [&](const Copy& copy) { return copy.name == name; });
    store_->remove({name});
  }

 private:
  struct Copy {
    std::string name;
    io::Temporary temporary;
    std::optional<std::uint64_t> stored{};  ///< The checksum of what the server has.
  };

  [[nodiscard]] Copy fetch(const std::string& name) const {
    Copy copy{name, io::open_temporary()};
    if (const std::optional<std::string> bytes = store_->read(name, 0, UINT64_MAX)) {
      io::write_at(copy.temporary.file, copy.temporary.name, *bytes, 0);
      copy.stored = checksum(*bytes);
    }
    return copy;
  }

  /// None unless it is one of the copies. Only the owner's thread changes which those are, so it needs no lock.
  [[nodiscard]] io::Descriptor descriptor_of(const std::string& name) const {
    const auto copy = std::ranges::find(copies_, name, &Copy::name);
    if (copy == copies_.end()) return {};
    io::Descriptor file(::fcntl(copy->temporary.file.get(), F_DUPFD_CLOEXEC, 0));
    if (!file) io::fail_system(copy->temporary.name, "read");
    return file;
  }

  const std::unique_ptr<io::FileStore> store_ = io::open_file_store(path_);
  std::mutex upload_mutex_;  ///< Keeps an older upload of a file from overtaking a newer one, or its removal.
  std::deque<Copy> copies_;  ///< Of the files that were opened last.
};

}  // namespace

bool is_remote(const std::filesystem::path& folder) { return io::connector_of(folder.native()).info().remote; }

std::unique_ptr<LogFolder> open_log_folder(const std::filesystem::path& path) {
  if (is_remote(path)) return std::make_unique<RemoteLogFolder>(path);
  return std::make_unique<LocalLogFolder>(path);
}

}  // namespace cleave::checkpoint
