#pragma once

// Advice for those who have not learnt the language yet. Each function gives an empty text if it has none.

#include <string>
#include <string_view>

namespace cleave::language {

/// How the declaration, operator or kernel step that starts with this keyword is written.
std::string form_of(std::string_view keyword);

/// What to write for another language's syntax, which shows by an unexpected token and its neighbours.
std::string cure_for_syntax(std::string_view before, std::string_view token, std::string_view after);

/// What to write for another language's name for a function, an operator or a type.
std::string cure_for_name(std::string_view kind, std::string_view name);

}  // namespace cleave::language
