#pragma once

#include "planner/ir/shared_library.hpp"

namespace cleave::io {

using cleave::SharedLibrary;

}  // namespace cleave::io
