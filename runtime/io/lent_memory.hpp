#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "runtime/io/byte_stream.hpp"
#include "runtime/io/split.hpp"

// Inputs and outputs in the launcher's memory. A split of such an input is a range of a file that is nowhere stored:
// some pieces of that memory, end to end. A shard copies them for itself if the system lets it, and is otherwise
// served them like a file that it does not see.
namespace cleave::io {

inline constexpr std::string_view frame_scheme = "frame://";
inline constexpr std::string_view table_scheme = "table://";

inline bool is_frame(std::string_view place) { return place.starts_with(frame_scheme); }
inline bool is_table(std::string_view place) { return place.starts_with(table_scheme); }

/// A split's `bytes` start with a vector of these.
struct LentPiece {
  std::uint64_t address = 0;
  std::uint64_t size = 0;
  void serialize(auto& archive) { archive(address, size); }
};

/// The `version` of a split whose pieces are in this process.
std::string lender_version();

/// Whether this process can read the memory of the one that gave the version.
bool can_borrow(const std::string& version);

/// In the launcher, or in a process that `can_borrow`.
std::unique_ptr<StoredFile> open_lent(const Split& split);

/// Copies pieces of this process.
void append_pieces(std::string& bytes, std::span<const LentPiece> pieces);

}  // namespace cleave::io
