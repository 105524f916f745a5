#pragma once

#include <memory>
#include <string>

#include "runtime/io/byte_stream.hpp"
#include "runtime/io/codecs/codec.hpp"
#include "runtime/io/outlet.hpp"

namespace cleave::io {

/// The text of all the members. Damage is a RunError that starts with `name`.
std::unique_ptr<ByteStream> read_packed(const Codec& codec, std::unique_ptr<ByteStream> packed, std::string name);

/// Packs its bytes if the path names a codec. One that `grows` passes on at once all that it is given.
std::unique_ptr<Outlet> pack_as_named(std::string_view path, std::unique_ptr<Outlet> outlet, bool grows);

/// A whole member.
std::string pack_member(const Codec& codec, std::string text);

}  // namespace cleave::io
