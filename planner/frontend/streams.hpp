#pragma once

#include <cstdint>
#include <span>

#include "planner/frontend/scope.hpp"

namespace cleave::frontend {

/// The streams that a pipeline can name, and the values that it sees besides its columns.
struct Streams {
  Scope& scope;
  Names<ir::NodeId>& names;
  ir::NodeId end = SIZE_MAX;  ///< Streams from this node on are declared below the named pipeline whose text this is.
};

/// Adds the pipeline's nodes to the graph, and gives the last.
ir::NodeId check_pipeline(Streams streams, const syntax::Pipeline& pipeline);

/// The same for operators that read `input`.
ir::NodeId check_stages(Streams streams, ir::NodeId input, std::span<const syntax::Stage> stages);

/// Makes this the `owner` of the nodes that were added since the last call.
void claim_nodes(ir::Graph& graph, const std::string& owner);

/// Declares a stream, and claims the nodes that lead to it. Its node keeps the first name that it is given.
void name_stream(Streams streams, const syntax::Name& name, ir::NodeId node);

/// Fails at `name` if a column of that stream would hide a loop counter, or a parameter of a named pipeline.
void check_readable(const Scope& scope, ir::NodeId node, const syntax::Name& name);

/// Whether the node is ordered follows from its operator's traits.
ir::NodeId add_node(ir::Graph& graph, ir::Operator op, std::vector<ir::NodeId> inputs, ir::Columns columns,
                    std::size_t location, SourceSpan span);

}  // namespace cleave::frontend
