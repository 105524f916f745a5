#pragma once

#include <string>

namespace cleave::api {

/// The path of the program with this path, or this name on the PATH. Throws a RunError unless it is our version.
std::string find_worker_binary(const std::string& name);

}  // namespace cleave::api
