#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "planner/plan/plan.hpp"

namespace cleave::checkpoint::upgrade {

/// What an old plan tells of its operators.
enum class Naming : std::uint8_t {
  Exact,
  Fused,    ///< It was stored without an outline, and a `scan` has the name of the last step that was fused with it.
  ByPlace,  ///< The same, but it was made of the new plan's own text.
};

/// For each stage of the old plan, the one that stands for it in the new, if one does. An operator is found by its
/// name. Any other stage is found by the stage that it reads, so that rows which wait for it miss no step and repeat
/// none.
std::vector<std::optional<plan::StageId>> find_counterparts(const plan::Plan& before, const plan::Plan& after,
                                                            Naming naming);

}  // namespace cleave::checkpoint::upgrade
