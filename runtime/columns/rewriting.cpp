#include "runtime/columns/rewriting.hpp"

#include <re2/re2.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <span>

#include "runtime/columns/search.hpp"

namespace cleave::columns {

std::optional<ir::Fault> append_rewritten(std::string& out, std::string_view text, const RE2& regex,
                                          std::string_view rewrite) {
  if (std::string flaw; !regex.CheckRewriteString(rewrite, &flaw)) return ir::Fault::BadRewrite;
  std::array<re2::StringPiece, 10> all_groups;
  const auto groups = std::span(all_groups).first(1 + RE2::MaxSubmatch(rewrite));
  const auto is_whole = [&](re2::StringPiece group) {
    return group.empty() || is_whole_characters(text, {group.data(), group.size()});
  };
  std::size_t copied = 0;
  bool has_matched = false;
  for (std::size_t from = 0; from <= text.size() && out.size() <= UINT32_MAX &&
                             regex.Match(text, from, text.size(), RE2::UNANCHORED, groups.data(), groups.size());) {
    const auto start = static_cast<std::size_t>(groups[0].data() - text.data());
    // An empty match does not count where the last match ended, or inside a character.
    if (groups[0].empty() && ((has_matched && start == copied) || !is_boundary(text, start))) {
      from = start + 1;
      while (from < text.size() && !is_boundary(text, from)) ++from;
      continue;
    }
    if (!std::ranges::all_of(groups, is_whole)) return ir::Fault::CutCharacter;
    out += text.substr(copied, start - copied);
    regex.Rewrite(&out, rewrite, groups.data(), groups.size());
    from = copied = start + groups[0].size();
    has_matched = true;
  }
  out += text.substr(copied);
  return {};
}

}  // namespace cleave::columns
