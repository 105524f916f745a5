#include <new>

#include "planner/ir/error.hpp"
#include "runtime/io/codecs/codec.hpp"
#include "runtime/io/codecs/zstd_library.hpp"

namespace cleave::io {
namespace {

class ZstdUnpacker final : public Unpacker {
 public:
  ZstdUnpacker() {
    if (context_ == nullptr) throw std::bad_alloc();
    zstd_.ZSTD_DCtx_setParameter(context_, ZSTD_d_windowLogMax, max_window_bits);
  }
  ~ZstdUnpacker() override { zstd_.ZSTD_freeDCtx(context_); }

  bool step(Flow& flow) override {
    ZSTD_inBuffer in{flow.in.data(), flow.in.size(), 0};
    ZSTD_outBuffer out{flow.out.data(), flow.out.size(), 0};
    const std::size_t status = zstd_.ZSTD_decompressStream(context_, &out, &in);
    flow.leave(in.size - in.pos, out.size - out.pos);
    switch (zstd_.ZSTD_getErrorCode(status)) {
      case ZSTD_error_no_error: return status == 0;
      case ZSTD_error_memory_allocation: throw std::bad_alloc();
      case ZSTD_error_frameParameter_windowTooLarge: fail_large_window(zstd_codec, "zstd -dc --long=31");
      default: fail_damaged(zstd_codec, zstd_.ZSTD_getErrorName(status));
    }
  }

 private:
  const ZstdLibrary& zstd_ = zstd_library();
  ZSTD_DCtx* context_ = zstd_.ZSTD_createDCtx();
};

class ZstdPacker final : public Packer {
 public:
  ZstdPacker() {
    if (context_ == nullptr) throw std::bad_alloc();
    zstd_.ZSTD_CCtx_setParameter(context_, ZSTD_c_checksumFlag, 1);
  }
  ~ZstdPacker() override { zstd_.ZSTD_freeCCtx(context_); }

  bool step(Flow& flow, Flush flush) override {
    ZSTD_inBuffer in{flow.in.data(), flow.in.size(), 0};
    ZSTD_outBuffer out{flow.out.data(), flow.out.size(), 0};
    const std::size_t left = zstd_.ZSTD_compressStream2(context_, &out, &in,
                                                        flush == Flush::None  ? ZSTD_e_continue
                                                        : flush == Flush::End ? ZSTD_e_end
                                                                              : ZSTD_e_flush);
    if (zstd_.ZSTD_getErrorCode(left) == ZSTD_error_memory_allocation) throw std::bad_alloc();
    ensure(zstd_.ZSTD_isError(left) == 0, "zstd packs any text");
    flow.leave(in.size - in.pos, out.size - out.pos);
    return flow.in.empty() && (flush == Flush::None || left == 0);
  }

 private:
  const ZstdLibrary& zstd_ = zstd_library();
  ZSTD_CCtx* context_ = zstd_.ZSTD_createCCtx();
};

}  // namespace

const Codec zstd_codec = make_codec<ZstdUnpacker, ZstdPacker>(".zst", "zstd");

}  // namespace cleave::io
