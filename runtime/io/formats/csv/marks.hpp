#pragma once

#include <cstddef>
#include <cstdint>

namespace cleave::io {

/// The bytes that are marked, beside line breaks.
struct Marked {
  char separator;
  char quote;
};

/// The next function reads up to so many bytes past the end, and writes up to so many offsets past the last.
inline constexpr std::size_t mark_slack = 64;

/// Writes the offsets of the marks in `at`..`end`, and rubbish after them. Gives the end of the offsets. If the
/// separator is a space, tabs are marked too.
std::uint32_t* write_marks(const char* text, std::size_t at, std::size_t end, Marked marked, std::uint32_t* out);

}  // namespace cleave::io
