#include "planner/frontend/program_file.hpp"

#include <fmt/format.h>

#include <array>
#include <cerrno>
#include <fstream>
#include <system_error>

#include "planner/ir/error.hpp"

namespace cleave::frontend {
namespace {

std::string read_stream(std::istream& file) {
  std::string text;
  std::array<char, 4096> chunk{};
  while (file && text.size() <= max_program_bytes) {
    file.read(chunk.data(), chunk.size());
    text.append(chunk.data(), file.gcount());
  }
  if (!file && !file.eof()) throw std::system_error(errno, std::generic_category());
  return text;
}

}  // namespace

std::string read_text(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  return read_stream(file);
}

std::string read_program(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  return read_program(file, path);
}

std::string read_program(std::istream& stream, const std::string& path) try {
  std::string text = read_stream(stream);
  if (text.size() > max_program_bytes) {
    throw ProgramError(fmt::format("{}: error: this is too large for a program; give data with --in", path));
  }
  return text;
} catch (const std::system_error& error) {
  throw ProgramError(fmt::format("{}: error: cannot read the program: {}", path, error.code().message()));
}

}  // namespace cleave::frontend
