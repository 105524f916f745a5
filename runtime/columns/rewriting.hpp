#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "planner/ir/fault.hpp"

namespace re2 {
class RE2;
}

namespace cleave::columns {

/// `replace_matches`. It is RE2's `GlobalReplace`, except that it never cuts a character, and gives up once the result
/// is longer than a text can be. The fault is BadRewrite or CutCharacter.
std::optional<ir::Fault> append_rewritten(std::string& out, std::string_view text, const re2::RE2& regex,
                                          std::string_view rewrite);

}  // namespace cleave::columns
