#pragma once

#include <string>

namespace cleave::io {

/// Whether the address names local files from which some columns can be taken without unpacking or parsing the rest. To
/// read those again costs less than to hold their rows. Never throws.
bool is_cheap_to_reread(const std::string& address);

}  // namespace cleave::io
