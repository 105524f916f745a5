#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>

// The ways of compressing a whole file. Such a file is one or more members, and holds their texts one after the other.
namespace cleave::io {

/// The input and the room that a step has yet to use.
struct Flow {
  std::span<char> in;
  std::span<char> out;

  /// Moves past what a library has used, given what it has left.
  void leave(std::size_t in_left, std::size_t out_left) {
    in = in.last(in_left);
    out = out.last(out_left);
  }
};

/// Why data cannot be unpacked: all of the message but `FILE: error: `.
struct UnpackError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// A codec must remember so much of the text at most, so that a small file cannot ask for much memory.
inline constexpr int max_window_bits = 27;

class Unpacker {
 public:
  Unpacker() = default;
  Unpacker(const Unpacker&) = delete;
  Unpacker& operator=(const Unpacker&) = delete;
  virtual ~Unpacker() = default;
  /// Goes on until the input or the room is used up, or the member ends, which gives true. The next step then starts
  /// another. Throws an UnpackError, with the flow moved past any text that came before the fault.
  virtual bool step(Flow& flow) = 0;
};

/// How far a packer is to go once it has all the input.
enum class Flush : std::uint8_t {
  None,
  Readable,  ///< A reader can unpack all the text so far.
  End,
};

class Packer {
 public:
  Packer() = default;
  Packer(const Packer&) = delete;
  Packer& operator=(const Packer&) = delete;
  virtual ~Packer() = default;
  /// True if all is done. Otherwise it is called again, with the rest of the input and new room.
  virtual bool step(Flow& flow, Flush flush) = 0;
};

/// Its library is loaded by the first unpacker or packer.
struct Codec {
  std::string_view extension;  ///< With its dot.
  std::string_view name;
  std::unique_ptr<Unpacker> (*unpacker)();
  std::unique_ptr<Packer> (*packer)();
};

template <class ItsUnpacker, class ItsPacker>
constexpr Codec make_codec(std::string_view extension, std::string_view name) {
  return {extension, name, []() -> std::unique_ptr<Unpacker> { return std::make_unique<ItsUnpacker>(); },
          []() -> std::unique_ptr<Packer> { return std::make_unique<ItsPacker>(); }};
}

extern const Codec gzip_codec;
extern const Codec zstd_codec;
extern const Codec bzip2_codec;
extern const Codec xz_codec;

/// The one that the path's last extension names, or null.
const Codec* codec_of(std::string_view path);

[[noreturn]] void fail_damaged(const Codec& codec, std::string_view cause);
/// `command` is one that unpacks it anyway.
[[noreturn]] void fail_large_window(const Codec& codec, std::string_view command);

}  // namespace cleave::io
