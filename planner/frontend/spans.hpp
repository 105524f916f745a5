#pragma once

#include <cstdint>

#include "planner/frontend/streams.hpp"
#include "planner/ir/span_rows.hpp"

namespace cleave::frontend {

/// What `over STREAM by COLUMN every LENGTH` makes outside its loop.
struct SortedSpans {
  ir::NodeId stream = 0;
  ir::NodeId sorted = 0;  ///< The rows that are in a span, sorted by its start.
  ir::SpanRows rows{};
  ir::Loop loop{};
  Scalar counter = Scalar::I64;
};

SortedSpans check_spans(Streams streams, const syntax::Spans& written, SourceSpan keyword);

/// The stream that a SpanRows takes its spans from, as the checker has left it.
ir::NodeId whole_stream(const ir::Graph& graph, ir::NodeId span_rows);

}  // namespace cleave::frontend
