#include "runtime/io/connectors/https/remote_storage.hpp"

#include <poll.h>

#include <algorithm>

#include "runtime/io/codecs/codec.hpp"
#include "runtime/io/connectors/file/file_source.hpp"
#include "runtime/io/connectors/file/glob.hpp"
#include "runtime/io/connectors/https/stored_files.hpp"
#include "runtime/io/split_writer.hpp"
#include "transport/wire.hpp"

namespace cleave::io::http {
namespace {

/// A request costs as much time as a few MiB of its answer, but a small file must still have splits for many shards.
std::uint64_t range_bytes_for(std::uint64_t size) {
  constexpr std::uint64_t fewest_splits = 32;
  return std::clamp(size / fewest_splits, usual_split_bytes, max_split_bytes);
}

/// A file from its start. If little of it may be wanted, it is asked for in windows that grow.
class FileStream final : public ByteStream {
 public:
  FileStream(Request request, Version version, bool in_windows, const Event& end, const Event& stop)
      : request_(std::move(request)), version_(std::move(version)), in_windows_(in_windows), end_(end), stop_(stop) {}

  std::optional<std::size_t> read(std::span<char> to, Deadline deadline) override {
    if (poll_now(end_.descriptor(), POLLIN) != 0) throw Ended();
    if (!download_ || at_ == window_end_) {
      if (in_windows_) window_end_ = std::max(first_window_bytes, at_ * window_growth);
      download_.emplace(request_, version_, at_, window_end_, &stop_);
    }
    const std::optional<std::size_t> got = download_->read(to, deadline);
    at_ += got.value_or(0);
    return got;
  }

 private:
  static constexpr std::uint64_t first_window_bytes = 64 << 10;
  static constexpr std::uint64_t window_growth = 16;

  Request request_;
  Version version_;
  bool in_windows_;
  const Event& end_;
  const Event& stop_;
  std::uint64_t at_ = 0;
  std::optional<std::uint64_t> window_end_;
  std::optional<Download> download_;
};

}  // namespace

const RemoteFiles& RemoteStorage::files_of(const Address& address) const {
  const std::lock_guard lock(mutex_);
  const auto [entry, fresh] = answers_.try_emplace(address.private_target());
  Answer& answer = entry->second;
  try {
    if (fresh) answer.files = find_files(address);
  } catch (...) {
    answer.failure = std::current_exception();
  }
  if (answer.failure) std::rethrow_exception(answer.failure);
  return answer.files;
}

const Format& RemoteStorage::choose_format(const Address& address, std::string_view path) const {
  return choose_file_format(address, path);
}

std::vector<std::string> RemoteStorage::list(const Address& address) const {
  std::vector<std::string> paths;
  for (const auto& [path, file] : files_of(address)) paths.push_back(path);
  return in_number_order(std::move(paths));
}

std::optional<StoredSize> RemoteStorage::measure(const Address& address) const {
  StoredSize all;
  for (const auto& [path, file] : files_of(address)) {
    if (!file.version.pinned()) return {};
    all.bytes += file.version.size.value_or(0);
    all.packed = all.packed || codec_of(path) != nullptr || !file.version.size;
  }
  return all;
}

std::optional<FileVersion> RemoteStorage::version_of(const Address& address, const std::string& path) const {
  const RemoteFile& file = files_of(address).at(path);
  const Version& version = file.version;
  return FileVersion{version.size == 0 ? "" : version.etag + version.modified, version.size.value_or(0),
                     transport::encode(file)};
}

OpenFile RemoteStorage::open(const Address& address, const std::string& path, const Event& end,
                             const Event& stop) const {
  return open_file(address, path, files_of(address).at(path), true, end, stop);
}

OpenFile RemoteStorage::open_version(const Address& address, const std::string& path, const std::string& handle,
                                     const Event& end, const Event& stop) const {
  return open_file(address, path, transport::decode<RemoteFile>(handle), false, end, stop);
}

OpenFile RemoteStorage::open_file(const Address& address, const std::string& path, const RemoteFile& file,
                                  bool may_leave_rest, const Event& end, const Event& stop) const {
  const Request request{service(), file.url, path};
  const bool plain = file.version.ranges && is_stored_plainly(address, path);
  OpenFile opened{path};
  opened.bytes = read_contents(std::make_unique<FileStream>(request, file.version, plain && may_leave_rest, end, stop),
                               address, path, path);
  if (!plain) return opened;
  opened.stored = open_for_probing(request, file.version, stop);
  opened.plain_bytes = file.version.size.value_or(0);
  opened.path = path;
  opened.version = transport::encode(file);
  opened.range_bytes = range_bytes_for(opened.plain_bytes);
  return opened;
}

std::unique_ptr<StoredFile> RemoteStorage::open_range(const Split& split) const {
  auto file = transport::decode<RemoteFile>(split.version);
  return open_for_ranges({service(), std::move(file.url), split.name}, std::move(file.version));
}

std::unique_ptr<Source> RemoteStorage::open_source(const SourceRequest& request, Wake wake) const {
  return open_file_source(*this, request, list(request.address), std::move(wake));
}

}  // namespace cleave::io::http
