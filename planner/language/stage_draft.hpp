#pragma once

#include <utility>
#include <vector>

#include "planner/language/aggregates.hpp"
#include "planner/language/row.hpp"
#include "planner/language/streams.hpp"

namespace cleave::language {

/// What the checker of one operator of a pipeline works on, and how it adds that operator's nodes.
class StageDraft {
 public:
  StageDraft(Streams streams, graph::NodeId input, const syntax::Name& keyword)
      : streams_(streams),
        graph_(streams.scope.context.graph),
        input_(input),
        ordered_(graph_.nodes[input].ordered),
        keyword_(keyword),
        row_(graph_, graph_.nodes[input].columns),
        scope_(streams.scope.with_row(row_.columns())),
        operands_(graph_) {}

 protected:
  graph::NodeId add(graph::Operator op, std::vector<graph::NodeId> inputs, graph::Columns columns, bool ordered) {
    const std::size_t location = graph_.nodes[inputs[0]].location;
    return add_node(graph_, {std::move(op), std::move(inputs), std::move(columns), ordered, location, keyword_.place});
  }

  graph::NodeId map(graph::NodeId input, std::vector<graph::RowStep> steps, graph::Columns columns) {
    return add(graph::Map{std::move(steps)}, {input}, std::move(columns), graph_.nodes[input].ordered);
  }

  /// An input, with the columns that were computed for the operator.
  graph::NodeId prepared(graph::NodeId input, const Operands& operands) {
    if (operands.steps().empty()) return input;
    return map(input, operands.steps(), concatenate(graph_.nodes[input].columns, operands.defined()));
  }
  graph::NodeId prepared() { return prepared(input_, operands_); }

  Streams streams_;
  graph::Graph& graph_;
  graph::NodeId input_;
  bool ordered_;
  const syntax::Name& keyword_;
  Row row_;  ///< Starts as the input's columns, and becomes the result's.
  Scope scope_;
  Operands operands_;  ///< For the first input.
};

}  // namespace cleave::language
