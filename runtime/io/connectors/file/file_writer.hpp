#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "runtime/io/drafts/draft.hpp"
#include "runtime/io/system.hpp"

// How a process writes its part of a file that others write too.
namespace cleave::io {

/// A writer on a host gives a receipt for at most so many of its first bytes, for the launcher to read them back.
/// The tag of a file's Receipt is the CRC-32 of its bytes, in decimal.
inline constexpr std::size_t witness_bytes = 64;

/// The token of an address whose place is a descriptor of the launcher's: it tells the file from any other. An address
/// whose place is a name has none, since that name cannot be guessed.
std::string token_of(const std::string& path);

/// As `open_draft`. It gives receipts for all its bytes only if the draft is kept.
std::unique_ptr<DraftWriter> open_file_writer(const DraftAddress& address);

/// For the launcher, which syncs the file itself.
std::unique_ptr<DraftWriter> open_file_writer(const DraftAddress& address, const Descriptor& file);

}  // namespace cleave::io
