#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "planner/ir/analysis.hpp"

namespace cleave::passes {

/// One movable condition, on its way from where it was written towards the inputs.
struct MovingFilter {
  ir::Expr condition;
  ir::SourceSpan span{};    ///< Of the step that it comes from.
  bool is_spare = false;    ///< A later filter drops the same rows, so it is kept only if it passes an operator.
  std::string_view why{};   ///< For `cleave plan`: why it may stand where it does.
  bool is_derived = false;  ///< The program has no such filter, and `why` says where it comes from.
  std::optional<ir::NodeId> passed{};  ///< The last operator that it passed, other than a Map.
  ir::VariableSet reads{};

  /// The same with another condition, and its `reads`.
  [[nodiscard]] MovingFilter with(ir::Expr other) const;
  [[nodiscard]] bool reads_only(const ir::VariableSet& columns) const;
};
using MovingFilters = std::vector<MovingFilter>;

bool has_condition(const MovingFilters& filters, const ir::Expr& condition);

/// Adds each conjunct of its condition, unless the list has that already.
void add_filter(MovingFilters& filters, const MovingFilter& filter);

/// The steps for those that are not spare, the cheapest first. Those that passed an operator are recorded as choices.
std::vector<ir::RowStep> settle_filters(ir::Graph& graph, MovingFilters filters);

}  // namespace cleave::passes
