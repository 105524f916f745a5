#pragma once

#include <string>
#include <vector>

#include "planner/ir/analysis.hpp"

namespace cleave::passes {

/// Says where a watermark that would have released the node was lost or could be declared, and what to change. Empty if
/// nothing points to one. `marked` is what `follow_watermarks` gave.
std::string explain_missing_watermark(const ir::Graph& graph, const std::vector<ir::VariableSet>& marked,
                                      const ir::Node& node);

/// Whether a rewrite has left a live node without the watermark that released it. Both graphs have been followed.
bool loses_live_watermark(const ir::Graph& before, const ir::Graph& after);

/// Whether the node waits for the watermarks on the two columns of an interval or of a `>=`, which no key can replace.
bool matches_on_time(const ir::Node& node);

}  // namespace cleave::passes
