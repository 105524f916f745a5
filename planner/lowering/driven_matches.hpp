#pragma once

#include <string_view>

#include "planner/plan/plan.hpp"

namespace cleave::planner {

/// How the title of a Pin starts.
inline std::string_view pin_verb(bool once) { return once ? "index once" : "read each round"; }

/// Has each `within` and `lookup … else drop` in a loop keep and index its left side, if that is pinned and its right
/// side is not. A round then reads only the left rows that the right ones match.
void drive_matches_from_right(plan::Plan& plan);

}  // namespace cleave::planner
