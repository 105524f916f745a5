#pragma once

#include "planner/language/scope.hpp"

namespace cleave::language {

/// Follows each input's watermark downstream, and sets `streams` in every Window and Sort that one releases.
void follow_watermarks(Context& context);

}  // namespace cleave::language
