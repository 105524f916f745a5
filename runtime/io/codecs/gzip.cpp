#include <isa-l/igzip_lib.h>
#include <zlib.h>

#include <algorithm>
#include <new>
#include <utility>

#include "planner/ir/shared_library.hpp"
#include "runtime/io/codecs/codec.hpp"

namespace cleave::io {
namespace {

/// It inflates more than twice as fast as zlib.
struct IsalLibrary {
  SharedLibrary library{"libisal.so.2", "libisal2"};
  CLEAVE_LOADED(isal_inflate_init);
  CLEAVE_LOADED(isal_read_gzip_header);
  CLEAVE_LOADED(isal_inflate);
};

const IsalLibrary& isal_library() {
  static const IsalLibrary loaded;
  return loaded;
}

std::string_view inflate_fault(int status) {
  switch (status) {
    case ISAL_INVALID_WRAPPER: return "incorrect header check";
    case ISAL_UNSUPPORTED_METHOD: return "unknown compression method";
    case ISAL_INCORRECT_CHECKSUM: return "incorrect checksum";
    case ISAL_INVALID_LOOKBACK: return "invalid distance";
    case ISAL_INVALID_SYMBOL: return "invalid code";
    default: return "invalid block";
  }
}

class GzipUnpacker final : public Unpacker {
 public:
  bool step(Flow& flow) override {
    if (std::exchange(between_members_, false)) {
      isal_.isal_inflate_init(&state_);
      header_ = {};
      in_header_ = true;
      magic_ = "\x1f\x8b";
    }
    // ISA-L waits for a whole header before it looks at any of it.
    const std::string_view start(flow.in.data(), std::min(flow.in.size(), magic_.size()));
    if (!magic_.starts_with(start)) fail_damaged(gzip_codec, inflate_fault(ISAL_INVALID_WRAPPER));
    magic_.remove_prefix(start.size());

    state_.next_in = reinterpret_cast<std::uint8_t*>(flow.in.data());
    state_.avail_in = static_cast<std::uint32_t>(flow.in.size());
    state_.next_out = reinterpret_cast<std::uint8_t*>(flow.out.data());
    state_.avail_out = static_cast<std::uint32_t>(flow.out.size());
    // Left to itself, `isal_inflate` forgets the flags of a header that arrives in pieces.
    int status = in_header_ ? isal_.isal_read_gzip_header(&state_, &header_) : ISAL_DECOMP_OK;
    if (status == ISAL_DECOMP_OK) {
      in_header_ = false;
      state_.crc_flag = ISAL_GZIP_NO_HDR_VER;
      status = isal_.isal_inflate(&state_);
    }
    flow.leave(state_.avail_in, state_.avail_out);
    if (status < 0) fail_damaged(gzip_codec, inflate_fault(status));
    between_members_ = state_.block_state == ISAL_BLOCK_FINISH;
    return between_members_;
  }

 private:
  const IsalLibrary& isal_ = isal_library();
  inflate_state state_{};
  isal_gzip_header header_{};
  std::string_view magic_;  ///< What has yet to come of a member's first bytes.
  bool between_members_ = true;
  bool in_header_ = true;
};

class GzipPacker final : public Packer {
 public:
  GzipPacker() {
    constexpr int gzip_wrapper = 16;
    if (deflateInit2(&zlib_, Z_BEST_SPEED, Z_DEFLATED, MAX_WBITS + gzip_wrapper, MAX_MEM_LEVEL, Z_DEFAULT_STRATEGY) !=
        Z_OK) {
      throw std::bad_alloc();
    }
  }
  ~GzipPacker() override { deflateEnd(&zlib_); }

  bool step(Flow& flow, Flush flush) override {
    zlib_.next_in = reinterpret_cast<Bytef*>(flow.in.data());
    zlib_.avail_in = static_cast<uInt>(flow.in.size());
    zlib_.next_out = reinterpret_cast<Bytef*>(flow.out.data());
    zlib_.avail_out = static_cast<uInt>(flow.out.size());
    deflate(&zlib_, flush == Flush::None ? Z_NO_FLUSH : flush == Flush::End ? Z_FINISH : Z_SYNC_FLUSH);
    flow.leave(zlib_.avail_in, zlib_.avail_out);
    return !flow.out.empty();
  }

 private:
  z_stream zlib_{};
};

}  // namespace

const Codec gzip_codec = make_codec<GzipUnpacker, GzipPacker>(".gz", "gzip");

}  // namespace cleave::io
