#pragma once

#include <vector>

#include "planner/passes/joins/join_graph.hpp"

namespace cleave::passes {

/// Appends the nodes that make a JoinGraph's rows.
class JoinAssembly {
 public:
  /// Gives each relation its own filters and computed keys at once. `root` is the node that the graph was taken from.
  JoinAssembly(ir::Graph& graph, const JoinGraph& joins, ir::NodeId root);

  struct Stream {
    ir::NodeId node = 0;
    ir::Renames columns{};  ///< From attributes.
  };

  /// One relation, ready to be joined.
  [[nodiscard]] const Stream& prepared(std::size_t relation) const { return prepared_[relation]; }

  /// Gives a node whose columns stand for the root's, in order. It is called at most once.
  ir::NodeId assemble(const JoinTree& tree);

 private:
  Stream build(const JoinTree& tree, Relations set);
  Stream join(Stream left, Relations left_set, const Stream& right, Relations right_set);
  Stream test(Stream left, Relations left_set, const JoinGraph::Relation& relation);
  /// Those of the class that must each be matched: all of one relation's, but one of several, which have met already.
  [[nodiscard]] ir::Columns unmatched_members(const ir::Columns& equal, Relations set) const;
  /// Adds the steps that compute the attributes which the stream lacks.
  void compute(const ir::Columns& attributes, Stream& stream, std::vector<ir::RowStep>& steps);
  /// Adds the filters that the set can decide and neither of its parts could, and then the attributes.
  Stream complete(Stream stream, Relations set, Relations left_set, const ir::Columns& attributes);
  Stream add(ir::Operator op, std::vector<ir::NodeId> inputs, ir::Renames columns, ir::SourceSpan span);

  ir::Graph& graph_;
  const JoinGraph& joins_;
  ir::Node root_;
  std::vector<Stream> prepared_;
};

}  // namespace cleave::passes
