#include "planner/frontend/spans.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <limits>

#include "planner/frontend/expressions.hpp"
#include "planner/frontend/locations.hpp"
#include "planner/frontend/row.hpp"
#include "planner/ir/time_order.hpp"

namespace cleave::frontend {
namespace {

std::int64_t length_of_span(Scope& scope, const syntax::Spans& written, bool of_time) {
  const Value value = check_expression(scope, written.every);
  if (!of_time && value.type().scalar == Scalar::Duration) {
    fail(value.span(), fmt::format("`{}` is an integer, so its spans cannot have a duration", written.column.text),
         "give a number, as in `every 10`");
  }
  constexpr std::string_view what = "the `every` of a loop";
  const std::int64_t length = of_time ? constant_duration(value, what) : constant_count(value, what);
  if (length == 0) fail(value.span(), fmt::format("{} is zero", what), "make it longer");
  return length;
}

Expr span_constant(Scalar scalar, std::int64_t value) {
  return ir::make({.op = Op::Constant, .type = {scalar}, .constant = value});
}

Expr start_of_span(const Expr& time, std::int64_t length, SourceSpan span) {
  if (length == 1) return time;
  if (time->type.scalar == Scalar::Time) {
    return apply(Op::Truncate, {Scalar::Time}, span, {time, span_constant(Scalar::Duration, length)});
  }
  const Expr rest = apply(Op::Modulo, {Scalar::I64}, span, {time, span_constant(Scalar::I64, length)});
  return apply(Op::Subtract, {Scalar::I64}, span, {time, rest});
}

}  // namespace

SortedSpans check_spans(Streams streams, const syntax::Spans& written, SourceSpan keyword) {
  ir::Graph& graph = streams.scope.context.graph;
  const ir::NodeId stream = check_pipeline(streams, {written.stream, {}});
  const ir::Node source = graph.nodes[stream];
  if (const ir::Location& at = graph.locations[source.location]; is_cluster(streams.scope.context, source.location)) {
    fail(written.stream.span,
         fmt::format("a loop goes over a stream at a process, but `{}` is at the cluster `{}`", written.stream.text,
                     at.name),
         "`send` it to a process first, and back to the cluster in the loop");
  }
  const VariableId column = Row(graph, source.columns)[written.column];
  const Type type = graph[column].type;
  if (type.is_array() || (type.scalar != Scalar::Time && !ir::is_integer(type.scalar))) {
    fail(written.column.span,
         fmt::format("a loop goes by a time or an integer, but `{}` is {}", written.column.text, ir::to_string(type)),
         "make one with `set` first");
  }
  const Scalar scalar = type.scalar == Scalar::Time ? Scalar::Time : Scalar::I64;
  const std::int64_t every = length_of_span(streams.scope, written, scalar == Scalar::Time);

  // As with a window, there is no span whose start or end does not fit in 64 bits. A null is in none either.
  const std::int64_t begin = std::numeric_limits<std::int64_t>::min() / every * every;
  const std::int64_t end = std::numeric_limits<std::int64_t>::max() / every * every;
  const SourceSpan span = written.column.span;
  const Expr time = convert({graph.read(column, span)}, scalar, span);
  const Expr start = start_of_span(time, every, span);
  const VariableId key = graph.add({"span of " + written.column.text, start->type});
  const ir::Map steps{{ir::Filter{apply(Op::GreaterEqual, {Scalar::Bool}, span, {time, span_constant(scalar, begin)})},
                       ir::Filter{apply(Op::Less, {Scalar::Bool}, span, {time, span_constant(scalar, end)})},
                       ir::Define{{key}, start}}};
  const ir::Columns columns = source.columns + ir::Columns{key};
  const ir::NodeId keyed = add_node(graph, steps, {stream}, columns, source.location, keyword);
  // Rows that ascend by the column are then known to do so in the body too.
  const bool ascends =
      source.ordered && std::ranges::count(ir::leading_columns(graph, stream), column, &ir::LeadingColumn::column) != 0;
  return {.stream = stream,
          .sorted = add_node(graph, ir::Sort{{{ascends ? column : key}}}, {keyed}, columns, source.location, keyword),
          .rows = {key, source.ordered},
          .loop = {.begin = span_constant(Scalar::I64, begin), .end = span_constant(Scalar::I64, end), .every = every},
          .counter = scalar};
}

ir::NodeId whole_stream(const ir::Graph& graph, ir::NodeId span_rows) {
  const ir::NodeId sorted = graph.nodes[span_rows].inputs[0];
  return graph.nodes[graph.nodes[sorted].inputs[0]].inputs[0];
}

}  // namespace cleave::frontend
