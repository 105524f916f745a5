#include "runtime/io/formats/parquet/codecs.hpp"

#include <brotli/decode.h>
#include <fmt/format.h>
#include <lz4.h>
#include <zlib.h>

#include <boost/endian/conversion.hpp>
#include <memory>
#include <new>

#include "planner/ir/error.hpp"
#include "planner/ir/shared_library.hpp"
#include "runtime/io/codecs/zstd_library.hpp"
#include "runtime/io/formats/parquet/damage.hpp"
#include "runtime/io/formats/parquet/snappy.hpp"

namespace cleave::io::parquet {
namespace {

struct Lz4Library {
  SharedLibrary library{"liblz4.so.1", "liblz4-1"};
  CLEAVE_LOADED(LZ4_decompress_safe);
};

struct BrotliLibrary {
  SharedLibrary library{"libbrotlidec.so.1", "libbrotli1"};
  CLEAVE_LOADED(BrotliDecoderDecompress);
};

template <class Library>
const Library& loaded() {
  static const Library library;
  return library;
}

/// A page may hold several members.
bool unpack_gzip(std::string_view packed, std::span<char> to) {
  constexpr int either_header = MAX_WBITS + 32;
  z_stream stream{};
  if (inflateInit2(&stream, either_header) != Z_OK) throw std::bad_alloc();
  stream.next_in = reinterpret_cast<Bytef*>(const_cast<char*>(packed.data()));
  stream.avail_in = static_cast<uInt>(packed.size());
  stream.next_out = reinterpret_cast<Bytef*>(to.data());
  stream.avail_out = static_cast<uInt>(to.size());
  int status = inflate(&stream, Z_FINISH);
  while (status == Z_STREAM_END && stream.avail_in != 0 && inflateReset(&stream) == Z_OK) {
    status = inflate(&stream, Z_FINISH);
  }
  inflateEnd(&stream);
  return status == Z_STREAM_END && stream.avail_out == 0;
}

bool unpack_zstd(std::string_view packed, std::span<char> to) {
  const auto& zstd = zstd_library();
  thread_local const std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context(zstd.ZSTD_createDCtx(),
                                                                                  zstd.ZSTD_freeDCtx);
  if (!context) throw std::bad_alloc();
  return zstd.ZSTD_decompressDCtx(context.get(), to.data(), to.size(), packed.data(), packed.size()) == to.size();
}

bool unpack_lz4(std::string_view packed, std::span<char> to) {
  const auto size = static_cast<int>(to.size());
  return loaded<Lz4Library>().LZ4_decompress_safe(packed.data(), to.data(), static_cast<int>(packed.size()), size) ==
         size;
}

/// Hadoop puts the unpacked and the packed size before each block.
bool unpack_hadoop_lz4(std::string_view packed, std::span<char> to) {
  while (packed.size() >= 8) {
    const auto* const sizes = reinterpret_cast<const unsigned char*>(packed.data());
    const std::size_t unpacked = boost::endian::load_big_u32(sizes);
    const std::size_t stored = boost::endian::load_big_u32(sizes + 4);
    packed.remove_prefix(8);
    if (stored > packed.size() || unpacked > to.size()) return false;
    if (!unpack_lz4(packed.substr(0, stored), to.first(unpacked))) return false;
    packed.remove_prefix(stored);
    to = to.subspan(unpacked);
  }
  return packed.empty() && to.empty();
}

bool unpack_brotli(std::string_view packed, std::span<char> to) {
  std::size_t size = to.size();
  const auto result = loaded<BrotliLibrary>().BrotliDecoderDecompress(
      packed.size(), reinterpret_cast<const std::uint8_t*>(packed.data()), &size,
      reinterpret_cast<std::uint8_t*>(to.data()));
  return result == BROTLI_DECODER_RESULT_SUCCESS && size == to.size();
}

bool unpack_page(Codec codec, std::string_view packed, std::span<char> to) {
  switch (codec) {
    case Codec::Uncompressed: return packed.size() == to.size() && packed.copy(to.data(), to.size()) == to.size();
    case Codec::Snappy: return unpack_snappy(packed, to);
    case Codec::Gzip: return unpack_gzip(packed, to);
    case Codec::Brotli: return unpack_brotli(packed, to);
    // Some writers gave this name to a bare block.
    case Codec::Lz4: return unpack_hadoop_lz4(packed, to) || unpack_lz4(packed, to);
    case Codec::Zstd: return unpack_zstd(packed, to);
    case Codec::Lz4Raw: return unpack_lz4(packed, to);
    case Codec::Lzo: break;
  }
  throw Unreadable(
      fmt::format("it is compressed with {}, which Cleave cannot unpack; write the file with zstd or snappy",
                  codec == Codec::Lzo ? "LZO" : fmt::format("codec {}", static_cast<int>(codec))));
}

}  // namespace

void decompress(Codec codec, std::string_view packed, std::span<char> to) {
  if (packed.empty() && to.empty()) return;
  if (!unpack_page(codec, packed, to)) {
    fail_damaged(fmt::format("a page does not unpack to the {} bytes that its header promises", to.size()));
  }
}

void compress_zstd(std::string_view bytes, int level, std::string& out) {
  const auto& zstd = zstd_library();
  thread_local const std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> context(zstd.ZSTD_createCCtx(),
                                                                                  zstd.ZSTD_freeCCtx);
  if (!context) throw std::bad_alloc();
  const std::size_t room = zstd.ZSTD_compressBound(bytes.size());
  const auto frame = std::make_unique_for_overwrite<char[]>(room);
  const std::size_t size = zstd.ZSTD_compressCCtx(context.get(), frame.get(), room, bytes.data(), bytes.size(), level);
  ensure(zstd.ZSTD_isError(size) == 0, "zstd compresses into the room that it asked for");
  out.append(frame.get(), size);
}

}  // namespace cleave::io::parquet
