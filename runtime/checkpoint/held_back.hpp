#pragma once

#include <cstddef>

#include "planner/plan/plan.hpp"

namespace cleave::checkpoint {

/// Whether it may leave the rows of one stream untaken until another has ended.
bool may_hold_back(const plan::Stage& stage);

/// Whether rows may be left untaken until this input has ended.
bool is_awaited(const plan::Plan& plan, std::size_t input);

}  // namespace cleave::checkpoint
