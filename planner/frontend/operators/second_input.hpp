#pragma once

#include <optional>
#include <vector>

#include "planner/frontend/operator_builder.hpp"
#include "planner/frontend/operators/time_match.hpp"

// How the columns of an operator's second input meet those of its first: in a match, or in a union.
namespace cleave::frontend {

class PipelineParser;

/// `left == right`, or one expression for both.
struct KeyPair {
  syntax::Expr left;
  syntax::Expr right;
};

struct MatchItems {
  std::vector<KeyPair> pairs{};
  std::optional<TimeItem> time{};
};

/// `on MATCH`.
MatchItems parse_on(PipelineParser& in);

/// The column that an expression is, unless it is computed.
std::optional<VariableId> plain_column(const Scope& scope, const Row& row, const syntax::Expression& key);

/// The second input of an operator that matches rows.
struct RightSide {
  ir::NodeId node = 0;
  ir::Match match{};    ///< The left ones may be among the builder's `operands`.
  ir::Columns columns;  ///< As the program has them.
  ir::Columns keys{};   ///< Those of them that stand alone in a pair, but for the column of `time`.
  ir::Match plain{};    ///< The pairs in which both sides are columns, as they were before they were widened.
  std::optional<TimePair> time{};
};

/// Adds the nodes of the right side, which must be at the location of the left.
ir::NodeId second_input(OperatorBuilder& builder, const syntax::Pipeline& pipeline);

RightSide match_sides(OperatorBuilder& builder, const syntax::Pipeline& pipeline, const MatchItems& items);

/// Adds the Union of two streams that have the same names, in the order of the left one.
ir::NodeId unite(OperatorBuilder& builder, ir::NodeId left, ir::NodeId right);

}  // namespace cleave::frontend
