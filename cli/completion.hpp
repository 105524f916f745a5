#pragma once

// Completion for shells. The scripts in cli/shells pass the line that is being typed to `cleave __complete LINE`.

#include <string>
#include <string_view>

#include "cli/usage.hpp"

namespace cleave::cli {

/// The script for `bash`, `zsh` or `fish`.
std::string_view completion_script(std::string_view shell);

/// What may stand at the end of `line`, which starts with the word `cleave` and is quoted as for a shell.
///
/// The answer's first line says what the shell is to offer: `files`, `programs`, `folders`, `commands` or `words`. The
/// second is the start of the last word that stays as it is, such as `--in=rows=`. For `words`, each further line is
/// one that may follow that start, a tab and its meaning. One that ends in `=` takes no space after it.
std::string complete(const Usage& cleave, std::string_view line);

}  // namespace cleave::cli
