#pragma once

#include <string>
#include <string_view>

namespace cleave::ir {

/// What may stand between a `%` and its letter. None of it changes what the code reads.
inline constexpr std::string_view time_code_flags = "_-^#:EO0123456789";

/// Why a format for `time=` or `time(s, format)` is refused, and its hint; empty if it is sound. strptime accepts many
/// formats of which it ignores a part, and would then give a wrong time without a word.
std::string time_format_flaw(std::string_view format);

}  // namespace cleave::ir
