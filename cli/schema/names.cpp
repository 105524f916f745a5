#include "cli/schema/names.hpp"

#include <fmt/format.h>

#include "planner/frontend/lexer.hpp"
#include "runtime/io/address.hpp"

namespace cleave::schema {
namespace {

/// Whether the text is one token, and stands for just this name.
bool lexes_as(std::string_view text, frontend::Token::Kind kind, std::string_view name) try {
  const std::vector<frontend::Token> tokens = frontend::tokenize(text);
  return tokens.size() == 2 && tokens.front().kind == kind && tokens.front().text == name;
} catch (const frontend::Diagnostic&) {
  return false;
}

bool is_bare(std::string_view name) { return lexes_as(name, frontend::Token::Kind::Word, name); }

}  // namespace

std::optional<std::string> format_name(std::string_view name) {
  if (is_bare(name)) return std::string(name);
  std::string quoted = fmt::format("`{}`", name);
  if (!lexes_as(quoted, frontend::Token::Kind::Quoted, name)) return {};
  return quoted;
}

Naming program_naming() {
  return {is_bare, [](std::string_view name) { return format_name(name).has_value(); }};
}

std::string input_name(std::string_view target) {
  if (target.ends_with('/')) target.remove_suffix(1);
  target.remove_prefix(target.rfind('/') + 1);
  std::string name;
  for (const char letter : io::fold(target.substr(0, target.find_first_of(".*?[")))) {
    if (letter < 0 || is_bare(std::string("_") + letter)) {
      name += letter;
    } else if (!name.empty() && !name.ends_with('_')) {
      name += '_';
    }
  }
  if (name.ends_with('_')) name.pop_back();
  return is_bare(name) ? name : "rows";
}

}  // namespace cleave::schema
