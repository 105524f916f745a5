#include "runtime/io/connectors/file/file_writer.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include <algorithm>
#include <array>
#include <optional>

#include "runtime/io/connectors/file/draft_file.hpp"
#include "runtime/io/crc.hpp"

namespace cleave::io {
namespace {

/// Whether a lock on the file costs no more than a system call, as it would not on a server's.
bool is_on_own_disk(const Descriptor& file) {
  constexpr std::array<std::uint32_t, 5> kinds{EXT4_SUPER_MAGIC, XFS_SUPER_MAGIC, BTRFS_SUPER_MAGIC, TMPFS_MAGIC,
                                               OVERLAYFS_SUPER_MAGIC};
  struct statfs status{};
  return ::fstatfs(file.get(), &status) == 0 &&
         std::ranges::count(kinds, static_cast<std::uint32_t>(status.f_type)) != 0;
}

/// The kernel lets one process at a time write a file, and the others spin meanwhile. Waiting for this lock, they
/// sleep.
class WritersTurn {
 public:
  explicit WritersTurn(const Descriptor& file) : file_(file) { set(F_WRLCK); }
  WritersTurn(const WritersTurn&) = delete;
  ~WritersTurn() { set(F_UNLCK); }

 private:
  /// A lock on the first byte would mark the file as in use.
  void set(short type) const {
    const struct flock second_byte{.l_type = type, .l_whence = SEEK_SET, .l_start = 1, .l_len = 1};
    ::fcntl(file_.get(), F_OFD_SETLKW, &second_byte);
  }

  const Descriptor& file_;
};

enum class Role : std::uint8_t { Launcher, Shard, ShardOnHost };

class FileWriter final : public DraftWriter {
 public:
  /// The launcher takes no turns, since it must never wait for a shard that is frozen.
  FileWriter(const DraftAddress& address, Descriptor file, Role role)
      : name_(address.name),
        file_(std::move(file)),
        kept_(address.kept),
        takes_turns_(role != Role::Launcher && is_on_own_disk(file_)),
        on_host_(role == Role::ShardOnHost),
        owes_witness_(on_host_) {}

  void write(std::uint64_t offset, std::string_view bytes) override {
    constexpr std::size_t worth_a_turn = std::size_t{64} << 10;
    std::optional<WritersTurn> turn;
    if (takes_turns_ && bytes.size() >= worth_a_turn) turn.emplace(file_);
    write_at(file_, name_, bytes, offset);
    turn.reset();
    writeback_.reach(file_, offset + bytes.size());
    unsynced_ = on_host_;
    const std::string_view witness = bytes.substr(0, std::exchange(owes_witness_, false) ? witness_bytes : 0);
    note(offset, witness);
    if (kept_) note(offset + witness.size(), bytes.substr(witness.size()));
  }

  std::vector<Receipt> flush() override {
    if (std::exchange(unsynced_, false)) sync_to_disk(file_, name_);
    return std::exchange(receipts_, {});
  }

 private:
  void note(std::uint64_t offset, std::string_view bytes) {
    if (!bytes.empty()) receipts_.push_back({offset, bytes.size(), std::to_string(crc_of(bytes))});
  }

  std::string name_;
  Descriptor file_;
  bool kept_;
  bool takes_turns_;
  bool on_host_;  ///< What it writes may wait in a cache that the launcher's sync does not reach.
  bool owes_witness_;
  bool unsynced_ = false;
  Writeback writeback_;
  std::vector<Receipt> receipts_;
};

}  // namespace

std::string token_of(const std::string& path) {
  struct stat status{};
  return ::stat(path.c_str(), &status) == 0 ? fmt::format("{}:{}", status.st_dev, status.st_ino) : "";
}

std::unique_ptr<DraftWriter> open_file_writer(const DraftAddress& address) {
  const bool on_host = address.token.empty();
  if (!on_host && token_of(address.place) != address.token) return nullptr;
  Descriptor file(::open(address.place.c_str(), O_WRONLY | O_CLOEXEC | (on_host ? O_NOFOLLOW : 0)));
  if (!file) return nullptr;
  return std::make_unique<FileWriter>(address, std::move(file), on_host ? Role::ShardOnHost : Role::Shard);
}

std::unique_ptr<DraftWriter> open_file_writer(const DraftAddress& address, const Descriptor& file) {
  Descriptor own(::fcntl(file.get(), F_DUPFD_CLOEXEC, 0));
  if (!own) fail_system(address.name, "write");
  return std::make_unique<FileWriter>(address, std::move(own), Role::Launcher);
}

}  // namespace cleave::io
