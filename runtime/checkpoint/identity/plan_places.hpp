#pragma once

#include <vector>

#include "runtime/checkpoint/identity/stored_plan.hpp"

// The places in its program that a stored plan names, which move when comments or layout change.
namespace cleave::checkpoint {

/// Whether the plans do the same, wherever their programs say so.
bool same_but_for_places(StoredPlan one, StoredPlan other);

/// `from` are the places of the words of the plan's program, and `to` those of the same words in another text.
void move_places(StoredPlan& plan, const std::vector<ir::SourceSpan>& from, const std::vector<ir::SourceSpan>& to);

}  // namespace cleave::checkpoint
