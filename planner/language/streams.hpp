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

/// Declares a stream. Its node keeps the first name that it is given.
void name_stream(Streams streams, const syntax::Name& name, graph::NodeId node);

/// Fails at `name` if a column of that stream would hide a loop counter.
void check_readable(const Scope& scope, graph::NodeId node, const syntax::Name& name);

graph::NodeId add_node(graph::Graph& graph, graph::Node node);

}  // namespace cleave::language
