#pragma once

#include <cstddef>
#include <iosfwd>
#include <string>

namespace cleave::frontend {

/// Stops a data file that was given in a program's place from being read whole.
constexpr std::size_t max_program_bytes = std::size_t{16} << 20;

/// Throws a ProgramError.
std::string read_program(const std::string& path);
/// From a stream that stands for the file at `path`.
std::string read_program(std::istream& stream, const std::string& path);

/// Stops soon after `max_program_bytes`. Throws a std::system_error.
std::string read_text(const std::string& path);

}  // namespace cleave::frontend
