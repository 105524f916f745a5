#pragma once

#include <optional>

#include "planner/ir/graph.hpp"

namespace cleave::ir {

/// The SpanRows of a loop. Nothing unless it is a loop over spans.
std::optional<NodeId> span_rows_of(const Graph& graph, LoopId loop);

/// The SpanRows of the loop that this Emit or Leave comes out of. Nothing for any other node or loop.
std::optional<NodeId> span_rows_behind(const Graph& graph, const Node& node);

/// The column that has a watermark, if this is an Emit of a loop over spans that a watermark releases.
std::optional<VariableId> watermarked_counter(const Graph& graph, const Node& node);

}  // namespace cleave::ir
