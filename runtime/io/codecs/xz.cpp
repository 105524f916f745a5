#include <lzma.h>

#include <new>
#include <utility>

#include "planner/ir/error.hpp"
#include "planner/ir/shared_library.hpp"
#include "runtime/io/codecs/codec.hpp"

namespace cleave::io {
namespace {

struct LzmaLibrary {
  SharedLibrary library{"liblzma.so.5", "liblzma5"};
  CLEAVE_LOADED(lzma_stream_decoder);
  CLEAVE_LOADED(lzma_easy_encoder);
  CLEAVE_LOADED(lzma_code);
  CLEAVE_LOADED(lzma_end);
};

const LzmaLibrary& lzma_library() {
  static const LzmaLibrary loaded;
  return loaded;
}

lzma_ret run_lzma(lzma_stream& stream, Flow& flow, lzma_action action) {
  stream.next_in = reinterpret_cast<const std::uint8_t*>(flow.in.data());
  stream.avail_in = flow.in.size();
  stream.next_out = reinterpret_cast<std::uint8_t*>(flow.out.data());
  stream.avail_out = flow.out.size();
  const lzma_ret status = lzma_library().lzma_code(&stream, action);
  flow.leave(stream.avail_in, stream.avail_out);
  if (status == LZMA_MEM_ERROR) throw std::bad_alloc();
  return status;
}

class XzUnpacker final : public Unpacker {
 public:
  ~XzUnpacker() override { lzma_.lzma_end(&stream_); }

  bool step(Flow& flow) override {
    constexpr std::uint64_t window_and_tables = (std::uint64_t{1} << max_window_bits) + (std::uint64_t{1} << 20);
    if (std::exchange(between_members_, false) &&
        lzma_.lzma_stream_decoder(&stream_, window_and_tables, 0) != LZMA_OK) {
      throw std::bad_alloc();
    }
    switch (run_lzma(stream_, flow, LZMA_RUN)) {
      case LZMA_OK:
      case LZMA_BUF_ERROR: return false;
      case LZMA_STREAM_END: between_members_ = true; return true;
      case LZMA_MEMLIMIT_ERROR: fail_large_window(xz_codec, "xz -dc");
      case LZMA_FORMAT_ERROR: fail_damaged(xz_codec, "incorrect header");
      case LZMA_OPTIONS_ERROR: fail_damaged(xz_codec, "unknown filter or option");
      default: fail_damaged(xz_codec, "invalid block or checksum");
    }
  }

 private:
  const LzmaLibrary& lzma_ = lzma_library();
  lzma_stream stream_{};
  bool between_members_ = true;
};

class XzPacker final : public Packer {
 public:
  XzPacker() {
    // The usual preset packs about 2 MB a second.
    constexpr std::uint32_t fast_preset = 1;
    if (lzma_.lzma_easy_encoder(&stream_, fast_preset, LZMA_CHECK_CRC64) != LZMA_OK) throw std::bad_alloc();
  }
  ~XzPacker() override { lzma_.lzma_end(&stream_); }

  bool step(Flow& flow, Flush flush) override {
    const lzma_ret status = run_lzma(stream_, flow,
                                     flush == Flush::None  ? LZMA_RUN
                                     : flush == Flush::End ? LZMA_FINISH
                                                           : LZMA_SYNC_FLUSH);
    ensure(status == LZMA_OK || status == LZMA_STREAM_END, "xz packs any text");
    return flush == Flush::None ? flow.in.empty() : status == LZMA_STREAM_END;
  }

 private:
  const LzmaLibrary& lzma_ = lzma_library();
  lzma_stream stream_{};
};

}  // namespace

const Codec xz_codec = make_codec<XzUnpacker, XzPacker>(".xz", "xz");

}  // namespace cleave::io
