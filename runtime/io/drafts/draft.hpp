#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

// A draft is an output that is not yet whole, and that several processes write at once, each at its own offsets.
namespace cleave::io {

/// How a draft is divided between its writers: all the bytes of one unit are written by one process.
struct Units {
  std::uint64_t bytes = 1;          ///< Of the first unit.
  std::uint64_t doubles_every = 0;  ///< After so many units their size doubles. 0 is never.
  bool whole = false;               ///< Each write is exactly one unit. Only the draft's last may be short.
  void serialize(auto& archive) { archive(bytes, doubles_every, whole); }

  struct Unit {
    std::uint64_t number = 0;  ///< From 0.
    std::uint64_t begin = 0;
    std::uint64_t end = 0;
  };
  /// The unit that holds this offset.
  [[nodiscard]] Unit at(std::uint64_t offset) const;
};

/// What another process needs to write into a draft. It holds no secret.
struct DraftAddress {
  std::string name{};   ///< The output's, for messages.
  std::string place{};  ///< Its scheme chooses the connector.
  std::string token{};  ///< The connector's own, such as the id of an upload.
  Units units{};
  bool kept = false;  ///< Checkpoints will keep it.
  void serialize(auto& archive) { archive(name, place, token, units, kept); }
};

/// A writer's word that some bytes are stored.
struct Receipt {
  std::uint64_t offset = 0;
  std::uint64_t size = 0;
  std::string tag{};  ///< The connector's own, such as an ETag.
  void serialize(auto& archive) { archive(offset, size, tag); }
};

/// One process's way into a draft. Its calls may wait, come from any one thread at a time, and throw a RunError.
class DraftWriter {
 public:
  virtual ~DraftWriter() = default;
  /// No byte is written twice, and writes come in any order.
  virtual void write(std::uint64_t offset, std::string_view bytes) = 0;
  /// Waits until what it has written would outlast its machine, or needs only `Draft::sync` for that. Gives the
  /// receipts of the writes since the last call.
  virtual std::vector<Receipt> flush() = 0;
};

/// On NFS only one client may write each page, and the largest pages are of this size.
inline constexpr Units largest_pages{.bytes = std::uint64_t{64} << 10};

/// How a sink is to be shared.
struct Sharing {
  /// Set if writers may be on other machines: the units of a file that they share.
  std::optional<Units> pages{};
  /// For a sink with a Resumption: what `Draft::keep` gave for the checkpoint that the job goes on from, if any.
  std::string kept{};
};

/// The launcher's hold on a draft. Its outlet owns it, and still finishes and commits it. It gets every byte of the
/// output from its writers, header and footer included.
class Draft {
 public:
  virtual ~Draft() = default;
  [[nodiscard]] virtual DraftAddress address() const = 0;
  /// For the launcher itself. Never null.
  [[nodiscard]] virtual std::unique_ptr<DraftWriter> open_writer() = 0;
  /// What one `flush` of one writer gave.
  virtual void take(std::vector<Receipt> receipts) = 0;
  /// Every receipt has been taken, and the output has this size, which may be 0. The sink is closed next.
  virtual void end(std::uint64_t size) = 0;
  /// For a checkpoint: what it takes to go on with the bytes whose receipts it has. Never empty. From now on the draft
  /// outlasts its outlet, unless that is committed.
  [[nodiscard]] virtual std::string keep() = 0;
  /// Puts those bytes on the disk. It may be called from another thread.
  virtual void sync() {}
  /// The bytes that the launcher has copied to make it, and once it has ended, those that a commit will copy.
  [[nodiscard]] virtual std::uint64_t copied_bytes() const { return 0; }
};

/// Null if this process cannot write the draft, as on a host that does not share its folder.
std::unique_ptr<DraftWriter> open_draft(const DraftAddress& address);

}  // namespace cleave::io
