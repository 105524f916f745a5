#pragma once

#include <zstd.h>
#include <zstd_errors.h>

#include "planner/ir/shared_library.hpp"

namespace cleave::io {

/// The functions of libzstd that Cleave calls, for `.zst` files and for Parquet.
struct ZstdLibrary {
  SharedLibrary library{"libzstd.so.1", "libzstd1"};
  CLEAVE_LOADED(ZSTD_isError);
  CLEAVE_LOADED(ZSTD_getErrorCode);
  CLEAVE_LOADED(ZSTD_getErrorName);
  CLEAVE_LOADED(ZSTD_createDCtx);
  CLEAVE_LOADED(ZSTD_freeDCtx);
  CLEAVE_LOADED(ZSTD_DCtx_setParameter);
  CLEAVE_LOADED(ZSTD_decompressDCtx);
  CLEAVE_LOADED(ZSTD_decompressStream);
  CLEAVE_LOADED(ZSTD_createCCtx);
  CLEAVE_LOADED(ZSTD_freeCCtx);
  CLEAVE_LOADED(ZSTD_CCtx_setParameter);
  CLEAVE_LOADED(ZSTD_compressBound);
  CLEAVE_LOADED(ZSTD_compressCCtx);
  CLEAVE_LOADED(ZSTD_compressStream2);
};

/// Loads it on the first call.
inline const ZstdLibrary& zstd_library() {
  static const ZstdLibrary loaded;
  return loaded;
}

}  // namespace cleave::io
