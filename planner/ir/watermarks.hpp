#pragma once

#include <cstddef>
#include <vector>

#include "planner/ir/analysis.hpp"
#include "planner/ir/graph.hpp"

namespace cleave::ir {

/// A node's traits, with nothing in `released_by` but the choice that `follow_watermarks` has made, if it made one.
Traits released_traits(const Node& node);

/// A column of a port, whose watermark gives a bound when it is put through the steps.
struct WatermarkSource {
  std::size_t port = 0;
  VariableId column{};
  WatermarkSteps steps{};
};

/// The watermark of an emitted column is the least of these, if there are any and each has one. The traits are as
/// `released_traits` gives them.
std::vector<WatermarkSource> watermark_sources(const Traits& traits, VariableId column);

/// Follows each input's watermark through the graph, and sets `Node::streams` where it releases an operator. Gives the
/// columns that each node emits with a watermark. Once the graph `is_placed`, a sort that was planned to wait for its
/// end still does.
std::vector<VariableSet> follow_watermarks(Graph& graph, bool is_placed = false);

}  // namespace cleave::ir
