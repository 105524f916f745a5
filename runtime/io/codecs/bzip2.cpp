#include <bzlib.h>

#include <new>

#include "planner/ir/error.hpp"
#include "planner/ir/shared_library.hpp"
#include "runtime/io/codecs/codec.hpp"

namespace cleave::io {
namespace {

struct Bzip2Library {
  SharedLibrary library{"libbz2.so.1", "libbz2-1.0"};
  CLEAVE_LOADED(BZ2_bzDecompressInit);
  CLEAVE_LOADED(BZ2_bzDecompress);
  CLEAVE_LOADED(BZ2_bzDecompressEnd);
  CLEAVE_LOADED(BZ2_bzCompressInit);
  CLEAVE_LOADED(BZ2_bzCompress);
  CLEAVE_LOADED(BZ2_bzCompressEnd);
};

const Bzip2Library& bzip2_library() {
  static const Bzip2Library loaded;
  return loaded;
}

/// Gives the status of `call`, which works on the stream.
int run_bzip2(bz_stream& stream, Flow& flow, auto call) {
  stream.next_in = flow.in.data();
  stream.avail_in = static_cast<unsigned>(flow.in.size());
  stream.next_out = flow.out.data();
  stream.avail_out = static_cast<unsigned>(flow.out.size());
  const int status = call();
  flow.leave(stream.avail_in, stream.avail_out);
  if (status == BZ_MEM_ERROR) throw std::bad_alloc();
  return status;
}

/// In this and the next, the stream has a state only within a member.
class Bzip2Unpacker final : public Unpacker {
 public:
  ~Bzip2Unpacker() override { bzip2_.BZ2_bzDecompressEnd(&stream_); }

  bool step(Flow& flow) override {
    if (stream_.state == nullptr && bzip2_.BZ2_bzDecompressInit(&stream_, 0, 0) != BZ_OK) throw std::bad_alloc();
    const int status = run_bzip2(stream_, flow, [&] { return bzip2_.BZ2_bzDecompress(&stream_); });
    if (status < 0) {
      fail_damaged(bzip2_codec, status == BZ_DATA_ERROR_MAGIC ? "incorrect header" : "invalid block or checksum");
    }
    if (status == BZ_STREAM_END) bzip2_.BZ2_bzDecompressEnd(&stream_);
    return status == BZ_STREAM_END;
  }

 private:
  const Bzip2Library& bzip2_ = bzip2_library();
  bz_stream stream_{};
};

class Bzip2Packer final : public Packer {
 public:
  ~Bzip2Packer() override { bzip2_.BZ2_bzCompressEnd(&stream_); }

  bool step(Flow& flow, Flush flush) override {
    constexpr int largest_blocks = 9;
    if (stream_.state == nullptr && bzip2_.BZ2_bzCompressInit(&stream_, largest_blocks, 0, 0) != BZ_OK) {
      throw std::bad_alloc();
    }
    // A block need not end on a byte, so only the end of a member makes all of it readable.
    const int action = flush == Flush::None ? BZ_RUN : BZ_FINISH;
    const int status = run_bzip2(stream_, flow, [&] { return bzip2_.BZ2_bzCompress(&stream_, action); });
    ensure(status >= 0, "bzip2 packs any text");
    if (status == BZ_STREAM_END) bzip2_.BZ2_bzCompressEnd(&stream_);
    return flush == Flush::None ? flow.in.empty() : status == BZ_STREAM_END;
  }

 private:
  const Bzip2Library& bzip2_ = bzip2_library();
  bz_stream stream_{};
};

}  // namespace

const Codec bzip2_codec = make_codec<Bzip2Unpacker, Bzip2Packer>(".bz2", "bzip2");

}  // namespace cleave::io
