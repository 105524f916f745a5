#include "runtime/reference/spans.hpp"

#include "planner/ir/analysis.hpp"

namespace cleave::reference {

SpanCursor::SpanCursor(const ir::Graph& graph, ir::NodeId span_rows, const Stream& sorted)
    : sorted_(sorted),
      column_(ir::indices_in(graph.nodes[graph.nodes[span_rows].inputs[0]].columns,
                             {std::get<ir::SpanRows>(graph.nodes[span_rows].op).start})[0]) {}

std::optional<std::int64_t> SpanCursor::next() const {
  return taken_ < sorted_.rows.size() ? std::optional(sorted_.rows[taken_].values[column_].integer()) : std::nullopt;
}

Stream SpanCursor::take(std::int64_t start) {
  Stream span{.origin = sorted_.origin};
  while (next() == start) span.rows.push_back(sorted_.rows[taken_++]);
  return span;
}

}  // namespace cleave::reference
