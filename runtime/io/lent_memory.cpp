#include "runtime/io/lent_memory.hpp"

#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>
#include <cstring>
#include <random>
#include <utility>
#include <vector>

#include "runtime/io/process_space.hpp"
#include "runtime/io/system.hpp"
#include "transport/wire.hpp"

namespace cleave::io {
namespace {

using Token = std::array<std::uint32_t, 4>;

struct Lender {
  std::string space;
  pid_t pid = 0;
  std::uint64_t token_address = 0;
  Token token{};  ///< Tells the lender from a later process with its number.
  void serialize(auto& archive) { archive(space, pid, token_address, token[0], token[1], token[2], token[3]); }
};

/// It is never freed, since a job may outlast `main`. Its `pid` is not set, since the process may fork.
const Lender& this_lender() {
  static const Lender* const lender = [] {
    auto* const made = new Lender{process_space()};
    std::random_device random;
    for (std::uint32_t& word : made->token) word = random();
    made->token_address = reinterpret_cast<std::uintptr_t>(made->token.data());
    return made;
  }();
  return *lender;
}

// NOLINTNEXTLINE(performance-no-int-to-ptr): the address has come in a message.
char* pointer_to(std::uint64_t address) { return reinterpret_cast<char*>(address); }

class LentFile final : public StoredFile {
 public:
  explicit LentFile(const Split& split) : name_(split.name), pid_(transport::decode<Lender>(split.version).pid) {
    std::string_view bytes = split.bytes;
    pieces_ = transport::decode_front<std::vector<LentPiece>>(bytes);
    std::uint64_t end = 0;
    for (const LentPiece& piece : pieces_) ends_.push_back(end += piece.size);
  }

  std::size_t read(char* to, std::size_t size, std::uint64_t offset) const override {
    std::size_t done = 0;
    for (std::vector<iovec> parts; !(parts = parts_at(offset + done, size - done)).empty();) {
      done += pid_ == ::getpid() ? copy_here(parts, to + done) : copy_from_lender(parts, {to + done, size - done});
    }
    return done;
  }

  void require_unchanged() const override {}

 private:
  /// As many as one call takes.
  [[nodiscard]] std::vector<iovec> parts_at(std::uint64_t offset, std::size_t size) const {
    std::vector<iovec> parts;
    std::size_t at = std::ranges::upper_bound(ends_, offset) - ends_.begin();
    for (; at < ends_.size() && size != 0 && parts.size() < IOV_MAX; ++at) {
      const std::size_t rest = ends_[at] - offset;
      parts.push_back({pointer_to(pieces_[at].address + pieces_[at].size - rest), std::min(rest, size)});
      offset += parts.back().iov_len;
      size -= parts.back().iov_len;
    }
    return parts;
  }

  static std::size_t copy_here(const std::vector<iovec>& parts, char* to) {
    std::size_t done = 0;
    for (const iovec& part : parts)
      std::memcpy(to + std::exchange(done, done + part.iov_len), part.iov_base, part.iov_len);
    return done;
  }

  [[nodiscard]] std::size_t copy_from_lender(const std::vector<iovec>& parts, iovec to) const {
    const ssize_t got = ::process_vm_readv(pid_, &to, 1, parts.data(), parts.size(), 0);
    if (got <= 0) fail_system(name_, "read the frame's memory");
    return static_cast<std::size_t>(got);
  }

  std::string name_;
  pid_t pid_;
  std::vector<LentPiece> pieces_;
  std::vector<std::uint64_t> ends_;
};

}  // namespace

std::string lender_version() {
  Lender lender = this_lender();
  lender.pid = ::getpid();
  return transport::encode(lender);
}

bool can_borrow(const std::string& version) {
  const auto lender = transport::decode<Lender>(version);
  if (lender.space.empty() || lender.space != process_space()) return false;
  Token token{};
  const iovec to{token.data(), sizeof token};
  const iovec from{pointer_to(lender.token_address), sizeof token};
  return ::process_vm_readv(lender.pid, &to, 1, &from, 1, 0) == sizeof token && token == lender.token;
}

std::unique_ptr<StoredFile> open_lent(const Split& split) { return std::make_unique<LentFile>(split); }

void append_pieces(std::string& bytes, std::span<const LentPiece> pieces) {
  std::size_t size = bytes.size();
  for (const LentPiece& piece : pieces) size += piece.size;
  bytes.reserve(size);
  for (const LentPiece& piece : pieces) bytes.append(pointer_to(piece.address), piece.size);
}

}  // namespace cleave::io
