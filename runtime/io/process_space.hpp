#pragma once

#include <string>

namespace cleave::io {

/// Processes with the same text see each other under the same numbers. Empty if that cannot be told.
std::string process_space();

}  // namespace cleave::io
