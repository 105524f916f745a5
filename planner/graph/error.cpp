#include "planner/graph/error.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdio>
#include <utility>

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

/// Cuts a long line down to the part around the place, and moves the place with it.
std::string excerpt(std::string_view line, Place& place) {
  constexpr std::uint32_t margin = 100;
  const auto take = [&](std::size_t points) {
    std::size_t end = 0;
    while (end < line.size() && ((line[end] & 0xC0) == 0x80 || points-- > 0)) ++end;
    return std::exchange(line, line.substr(end)).substr(0, end);
  };
  const std::string_view gap = "...";
  const bool cut = place.column > 2 * margin;
  if (cut) take(place.column - margin);
  if (cut) place.column = margin + gap.size();
  place.width = std::min(place.width, margin);
  const std::string_view shown = take(place.column + 2 * margin);
  return fmt::format("{}{}{}", cut ? gap : "", shown, line.empty() ? "" : gap);
}

}  // namespace

std::string diagnostic(const SourceText& source, Place place, std::string_view cause, std::string_view cure) {
  Place shown = place;
  const std::string line = excerpt(line_of(source.text, place.line), shown);
  const std::string carets =
      std::string(std::max(shown.column, 1U) - 1, ' ') + std::string(std::max(shown.width, 1U), '^');
  return fmt::format("{}:{}:{}: error: {}\n{}\n{}{}{}", source.path, place.line, place.column, cause, line, carets,
                     cure.empty() ? "" : " ", cure);
}

}  // namespace cleave::graph
