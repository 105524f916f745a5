#pragma once

#include "planner/language/scope.hpp"

namespace cleave::language {

/// The streams that a pipeline can name, and the values that it sees besides its columns.
struct Streams {
  Scope& scope;
  Names<graph::NodeId>& names;
};

/// Adds the pipeline's nodes to the graph, and gives the last.
graph::NodeId check_pipeline(Streams streams, const syntax::Pipeline& pipeline);

graph::NodeId add_node(graph::Graph& graph, graph::Node node);

}  // namespace cleave::language
