#include "planner/graph/error.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdio>

namespace cleave {

void warn(std::string_view text) {
  const std::string line = fmt::format("warning: {}\n", text);
  std::fwrite(line.data(), 1, line.size(), stderr);
}

}  // namespace cleave

namespace cleave::graph {
namespace {

std::string line_of(std::string_view text, std::uint32_t line) {
  for (std::uint32_t passed = 1; passed < line; ++passed) {
    const std::size_t end = text.find('\n');
    if (end == std::string_view::npos) return {};
    text.remove_prefix(end + 1);
  }
  std::string found(text.substr(0, text.find_first_of("\r\n")));
  std::ranges::replace_if(found, [](unsigned char letter) { return letter < ' '; }, ' ');
  return found;
}

}  // namespace

std::string diagnostic(const SourceText& source, Place place, std::string_view cause, std::string_view cure) {
  const std::string carets =
      std::string(std::max(place.column, 1U) - 1, ' ') + std::string(std::max(place.width, 1U), '^');
  return fmt::format("{}:{}:{}: error: {}\n{}\n{}{}{}", source.path, place.line, place.column, cause,
                     line_of(source.text, place.line), carets, cure.empty() ? "" : " ", cure);
}

}  // namespace cleave::graph
