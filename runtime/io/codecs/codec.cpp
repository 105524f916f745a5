#include "runtime/io/codecs/codec.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "runtime/io/address.hpp"

namespace cleave::io {

const Codec* codec_of(std::string_view path) {
  const std::string extension = fold(path.substr(std::min(path.rfind('.'), path.size())));
  for (const Codec* const codec : {&gzip_codec, &zstd_codec, &bzip2_codec, &xz_codec}) {
    if (codec->extension == extension) return codec;
  }
  return nullptr;
}

void fail_damaged(const Codec& codec, std::string_view cause) {
  throw UnpackError(fmt::format("this is not {} data, or it is damaged: {}", codec.name, cause));
}

void fail_large_window(const Codec& codec, std::string_view command) {
  throw UnpackError(fmt::format("this {} data needs a window of more than {} MiB; pipe it through `{}`", codec.name,
                                1 << (max_window_bits - 20), command));
}

}  // namespace cleave::io
