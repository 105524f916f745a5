#include "planner/passes/filters/moving_filter.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdint>
#include <map>
#include <string>
#include <tuple>
#include <utility>

#include "planner/ir/folding.hpp"
#include "planner/ir/source.hpp"
#include "planner/kernels/analysis/queries.hpp"
#include "planner/passes/filters/predicates.hpp"

namespace cleave::passes {
namespace {

using namespace ir;

void record_moves(Graph& graph, const MovingFilters& filters) {
  std::map<std::tuple<SourceSpan, NodeId, std::string_view>, VariableSet> moves;
  for (const MovingFilter& filter : filters) {
    if (filter.passed)
      moves[{filter.span, *filter.passed, filter.why}].insert(filter.reads.begin(), filter.reads.end());
  }
  for (const auto& [move, reads] : moves) {
    const auto& [span, passed, why] = move;
    const Node& node = graph.nodes[passed];
    const std::string columns = reads.empty() ? "constants" : names(graph, {reads.begin(), reads.end()});
    graph.choices.push_back({"push-filters", span,
                             fmt::format("a filter on {} runs before the `{}` on {}", columns,
                                         traits_of(node.op).keyword, name_line(graph.source, node.span.line)),
                             std::string(why)});
  }
}

}  // namespace

MovingFilter MovingFilter::with(Expr other) const {
  MovingFilter changed = *this;
  changed.reads = kernels::free_variables(other);
  changed.condition = std::move(other);
  return changed;
}

bool MovingFilter::reads_only(const VariableSet& columns) const {
  return std::ranges::all_of(reads, [&](VariableId read) { return columns.contains(read); });
}

bool has_condition(const MovingFilters& filters, const Expr& condition) {
  return std::ranges::any_of(filters, [&](const MovingFilter& one) { return kernels::same(one.condition, condition); });
}

void add_filter(MovingFilters& filters, const MovingFilter& filter) {
  for (const Expr& condition : conjuncts_of(filter.condition)) {
    if (constant_as<std::int64_t>(condition) == 1) continue;
    const auto is_equal = [&](const MovingFilter& other) { return kernels::same(other.condition, condition); };
    if (const auto equal = std::ranges::find_if(filters, is_equal); equal == filters.end()) {
      filters.push_back(filter.with(condition));
    } else if (!filter.is_spare && (equal->is_spare || equal->is_derived)) {
      *equal = filter.with(condition);
    }
  }
}

std::vector<RowStep> settle_filters(Graph& graph, MovingFilters filters) {
  std::erase_if(filters, [](const MovingFilter& filter) { return filter.is_spare; });
  record_moves(graph, filters);
  std::multimap<int, Expr> by_expense;
  for (const MovingFilter& filter : filters) by_expense.emplace(expense_of(filter.condition), filter.condition);
  std::vector<RowStep> steps;
  steps.reserve(filters.size());
  for (const auto& [expense, condition] : by_expense) steps.emplace_back(Filter{condition});
  return steps;
}

}  // namespace cleave::passes
