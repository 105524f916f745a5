#include "runtime/compiled/pattern.hpp"

#include <algorithm>

#include "runtime/columns/search.hpp"

namespace cleave::compiled {
namespace {

/// The runs of plain characters before the first group, class, escape or count. It finds none if there is a choice.
std::vector<std::string> required_parts(std::string_view source) {
  std::vector<std::string> parts;
  if (source.find('|') != std::string_view::npos) return parts;
  while (!source.empty()) {
    std::size_t size = std::min(source.find_first_of(".^$*+?()[{\\"), source.size());
    const char next = size < source.size() ? source[size] : '$';
    const std::string_view rest = source.substr(std::min(size + 1, source.size()));
    // The last character may be repeated no times, even from beyond an empty group of flags.
    if (next != '.' && next != '^' && next != '$' && size != 0) {
      --size;
      while (size != 0 && !columns::is_boundary(source, size)) --size;
    }
    if (size > 1) parts.emplace_back(source.substr(0, size));
    if (std::string_view(".^$*+?").find(next) == std::string_view::npos) break;
    source = rest;
  }
  return parts;
}

}  // namespace

Pattern::Pattern(std::string_view source)
    : regex_(re2::StringPiece(source), RE2::Quiet), parts_(required_parts(source)) {}

bool Pattern::may_match(std::string_view text) const {
  std::size_t from = 0;
  for (const std::string& part : parts_) {
    from = columns::find_part(text, part, from);
    if (from == std::string_view::npos) return false;
    from += part.size();
  }
  return true;
}

}  // namespace cleave::compiled
