#include "runtime/io/connectors/file/outlets.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <climits>

#include "runtime/io/codecs/packed_streams.hpp"
#include "runtime/io/connector.hpp"
#include "runtime/io/connectors/file/hidden_names.hpp"
#include "runtime/io/connectors/file/locks.hpp"
#include "runtime/io/wait_notice.hpp"

namespace cleave::io {
namespace {

namespace fs = std::filesystem;

Descriptor open_without_waiting(const std::string& path) {
  return Descriptor(::open(path.c_str(), O_WRONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY));
}

/// A live job's file that is one packed stream, or is written at the end. A job that fails before its first row leaves
/// the old contents.
class LiveFileOutlet final : public Outlet {
 public:
  explicit LiveFileOutlet(const std::string& path) : name_(path), file_(open_live_file(path, O_WRONLY | O_APPEND)) {}

  void write(std::string_view bytes, const Event& stop) override {
    if (!std::exchange(emptied_, true)) resize_file(file_, name_, 0);
    write_all(file_, name_, bytes, stop);
  }

  void finish(const Event& /*stop*/) override {
    sync_to_disk(file_, name_);
    file_ = Descriptor();
  }

 private:
  std::string name_;
  Descriptor file_;
  bool emptied_ = false;
};

class InPlaceOutlet final : public Outlet {
 public:
  InPlaceOutlet(const std::string& path, std::function<void()> reader_left)
      : name_(path == "-" ? "<stdout>" : path), reader_left_(std::move(reader_left)) {
    if (const auto inherited = inherited_descriptor(path, STDOUT_FILENO)) {
      adopt(*inherited);
    } else if (std::error_code ignored; !fs::is_fifo(path, ignored)) {
      descriptor_ = open_without_waiting(path);
      if (!descriptor_) fail_system(name_, "write");
    }
  }

  void write(std::string_view bytes, const Event& stop) override {
    if (unread_) return;
    await_reader(stop);
    try {
      write_all(descriptor_, name_, bytes, stop, piece_);
    } catch (const ReaderLeft&) {
      if (!reader_left_) throw;
      unread_ = true;
      reader_left_();
    }
  }

  void finish(const Event& stop) override {
    await_reader(stop);
    descriptor_ = Descriptor();
  }

 private:
  /// O_NONBLOCK on a shared descriptor would reach other processes. So a pipe or terminal is opened anew, and failing
  /// that gets only as much at a time as a ready pipe is sure to take.
  void adopt(int inherited) {
    descriptor_ = Descriptor(::fcntl(inherited, F_DUPFD_CLOEXEC, 0));
    struct stat status{};
    if (!descriptor_ || ::fstat(descriptor_.get(), &status) != 0) fail_system(name_, "write");
    if (S_ISREG(status.st_mode) || (::fcntl(inherited, F_GETFL) & O_ACCMODE) == O_RDONLY) return;
    if (Descriptor own = open_without_waiting(descriptor_.path())) {
      descriptor_ = std::move(own);
    } else {
      piece_ = PIPE_BUF;
    }
  }

  /// A named pipe cannot be opened, or polled, before it has a reader.
  void await_reader(const Event& stop) {
    if (descriptor_) return;
    WaitNotice notice(name_ + ": the job is waiting for a reader to open this named pipe");
    while (true) {
      descriptor_ = open_without_waiting(name_);
      if (descriptor_) break;
      if (errno != ENXIO) fail_system(name_, "write");
      notice.waiting();
      wait_for(Descriptor(), 0, stop, std::chrono::steady_clock::now() + std::chrono::milliseconds(10));
    }
  }

  std::string name_;
  std::function<void()> reader_left_;
  Descriptor descriptor_;
  std::size_t piece_ = SIZE_MAX;
  bool unread_ = false;
};

}  // namespace

std::optional<fs::path> replaced_file(const std::string& path) {
  std::error_code error;
  const fs::file_status status = fs::status(path, error);
  if (inherited_descriptor(path, STDOUT_FILENO) || (fs::exists(status) && !fs::is_regular_file(status))) return {};
  constexpr int max_links = 40;
  fs::path target = fs::absolute(path, error);
  for (int links = 0; links < max_links && fs::is_symlink(target, error); ++links) {
    target = target.parent_path() / fs::read_symlink(target, error);
  }
  const fs::path canonical = fs::weakly_canonical(target, error);
  return error ? target : canonical;
}

std::unique_ptr<Outlet> open_outlet(const std::string& path, bool grows, const std::optional<Resumption>& resumption,
                                    std::function<void()> reader_left) {
  std::unique_ptr<Outlet> outlet;
  if (const auto target = replaced_file(path)) {
    outlet = grows ? std::make_unique<LiveFileOutlet>(path) : open_atomic_outlet(path, *target, resumption);
  } else {
    outlet = std::make_unique<InPlaceOutlet>(path, std::move(reader_left));
  }
  return pack_as_named(path, std::move(outlet), grows);
}

void fail_copied_folder(const std::string& name) {
  throw RunError(name +
                 ": error: what a host wrote has not reached the launcher, so that host has only a copy of this "
                 "folder; write to one that the hosts either share or do not see");
}

std::optional<int> shared_descriptor(const SinkRequest& request) {
  return request.plain ? std::nullopt : inherited_descriptor(target_of(request), STDOUT_FILENO);
}

bool writes_file(const SinkRequest& request) {
  if (connector_of(request.address).info().remote) return storage_of(request.address) != nullptr;
  return (request.plain || connector_of(request.address).info().scheme.empty()) && replaced_file(target_of(request));
}

std::vector<std::string> draft_prefixes(const std::vector<std::string>& addresses) {
  std::vector<std::string> prefixes;
  for (const std::string& address : addresses) {
    if (!connector_of(address).info().scheme.empty()) continue;
    if (const auto target = replaced_file(Address(address).target())) prefixes.push_back(prefix_beside(*target));
  }
  return prefixes;
}

}  // namespace cleave::io
