#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "planner/plan/plan.hpp"

namespace cleave::planner {

/// What a round by changes can do with a stage of the first body.
enum class StageKind : std::uint8_t {
  Source,   ///< A Carry or a Pin.
  Sink,     ///< A Next or an Emit.
  Linear,   ///< What it makes of a row depends on no other, so it takes changes as it takes rows.
  Counted,  ///< The same, but it reads the counter, so that all its rows may change in every round.
  Keyed,    ///< It has a form that keeps an index between rounds.
  Whole,    ///< It must take all its rows again.
  Foreign,  ///< It keeps something of its own between rounds, so the loop can have no second body.
};

StageKind kind_of(const plan::Stage& stage);

/// Whether a stage is a combiner, none of which runs on changes.
bool is_dropped_combiner(const plan::Stage& stage);

/// Whether a stage is a group's combiner, or the exchange after one.
bool emits_accumulators(const std::vector<plan::Stage>& stages, plan::StageId id);

/// The stages that run in a loop's rounds: those in it, and the Emits that take their rows.
std::vector<plan::StageId> stages_of_loop(const plan::Plan& plan, std::size_t loop);

/// For each stage of the plan, whether it is in that body and works on changes.
std::vector<bool> find_differentiable(const plan::Plan& plan, const std::vector<plan::StageId>& body);

}  // namespace cleave::planner
