#include "planner/frontend/streams.hpp"

#include <span>
#include <utility>

#include "planner/frontend/constant_tables.hpp"
#include "planner/frontend/expressions.hpp"
#include "planner/frontend/locations.hpp"
#include "planner/frontend/operator_builder.hpp"
#include "planner/frontend/spans.hpp"
#include "planner/ir/analysis.hpp"

namespace cleave::frontend {
namespace {

using ir::NodeId;

/// Every node lists its columns, so from this width on, a node for each row-wise operator would cost quadratic time.
constexpr std::size_t wide_stream = 128;

/// Checks the first of the stages, and removes it. In a wide stream, a run of row-wise stages becomes one node.
NodeId check_stage(Streams streams, NodeId input, std::span<const syntax::Stage>& stages) {
  const auto take_first = [&]() -> const syntax::OperatorCheck& {
    return std::exchange(stages, stages.subspan(1)).front().check;
  };
  const auto is_row_wise = [&] { return !stages.empty() && std::holds_alternative<syntax::AddSteps>(stages[0].check); };
  OperatorBuilder builder(streams, input, stages.front().keyword);
  if (!is_row_wise()) return std::get<syntax::AddNodes>(take_first())(builder);
  std::vector<ir::RowStep> steps;
  do {
    std::get<syntax::AddSteps>(take_first())(builder, steps);
  } while (is_row_wise() && builder.row.size() >= wide_stream);
  return builder.add_map(input, std::move(steps), builder.row.columns());
}

NodeId check_source(Streams streams, const syntax::Name& name) {
  const NodeId* node = streams.names.find(name.text);
  if (!node) unknown(name.span, "stream", name.text, streams.names.names());
  const ir::Graph& graph = streams.scope.context.graph;
  NodeId stream = *node;
  // A named pipeline from above a loop over this stream means all of it.
  while (stream >= streams.end && std::holds_alternative<ir::SpanRows>(graph.nodes[stream].op)) {
    stream = whole_stream(graph, stream);
  }
  if (stream >= streams.end) {
    fail(name.span, fmt::format("the stream `{}` is declared below this pipeline", name.text), "move it above");
  }
  check_readable(streams.scope, stream, name);
  return stream;
}

NodeId check_source(Streams streams, const syntax::Range& range) {
  const auto bound = [&](const syntax::Expr& written) {
    return coerce(check_expression(streams.scope, written), {Scalar::I64}, "a bound");
  };
  ir::Graph& graph = streams.scope.context.graph;
  const ir::Range op{streams.scope.new_column(range.index.name, {Scalar::I64}), bound(range.index.begin),
                     bound(range.index.end)};
  return add_node(graph, op, {}, {op.value}, find_location(streams.scope.context, range.at), range.span);
}

NodeId check_source(Streams streams, const syntax::Table& table) { return add_table(streams.scope, table); }

}  // namespace

NodeId check_pipeline(Streams streams, const syntax::Pipeline& pipeline) {
  const NodeId source = std::visit([&](const auto& one) { return check_source(streams, one); }, pipeline.source);
  return check_stages(streams, source, pipeline.stages);
}

NodeId check_stages(Streams streams, NodeId input, std::span<const syntax::Stage> stages) {
  while (!stages.empty()) input = check_stage(streams, input, stages);
  return input;
}

void claim_nodes(ir::Graph& graph, const std::string& owner) {
  for (auto node = graph.nodes.rbegin(); node != graph.nodes.rend() && node->owner.empty(); ++node) node->owner = owner;
}

void name_stream(Streams streams, const syntax::Name& name, NodeId node) {
  claim_nodes(streams.scope.context.graph, name.text);
  streams.names.declare(name, node);
  if (std::string& own = streams.scope.context.graph.nodes[node].name; own.empty()) own = name.text;
}

void check_readable(const Scope& scope, NodeId node, const syntax::Name& name) {
  const ir::Graph& graph = scope.context.graph;
  for (const VariableId column : graph.nodes[node].columns) {
    const std::string& own = graph[column].name;
    if (scope.is_counter(own)) {
      fail(name.span, fmt::format("the column `{}` of `{}` has the name of a loop counter", own, name.text),
           "rename the counter or the column");
    }
    if (scope.arguments != nullptr && scope.arguments->find(own) != nullptr) {
      fail(name.span, fmt::format("the column `{}` of `{}` has the name of a parameter", own, name.text),
           "rename the parameter or the column");
    }
  }
}

NodeId add_node(ir::Graph& graph, ir::Operator op, std::vector<NodeId> inputs, ir::Columns columns,
                std::size_t location, SourceSpan span) {
  constexpr std::size_t max_columns = 65'536;
  if (columns.size() > max_columns) {
    fail(span, fmt::format("this stream has {} columns, and the most is {}", columns.size(), max_columns),
         "hold numbers in an array, as in `f64[1000]`");
  }
  ir::Node node{.op = std::move(op),
                .inputs = std::move(inputs),
                .columns = std::move(columns),
                .location = location,
                .span = span};
  node.ordered = ir::has_order(graph, node, ir::traits_of(node.op).order);
  graph.nodes.push_back(std::move(node));
  return graph.nodes.size() - 1;
}

}  // namespace cleave::frontend
