#pragma once

#include "planner/plan/plan.hpp"

// Matches whose two sides advance together, by their watermarks.
namespace cleave::plan {

/// Whether a stage takes both of its inputs as they come, since watermarks say when it has seen enough of each.
bool takes_sides_in_step(const Stage& stage);

/// Whether the frontiers or watermarks of a stage's shards may stay apart until more input comes. They may behind any
/// stage at which they depend on the rows that each shard holds.
bool advances_unevenly(const Plan& plan, StageId stage);

}  // namespace cleave::plan
