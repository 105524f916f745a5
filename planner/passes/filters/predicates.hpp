#pragma once

#include <cstddef>
#include <map>
#include <span>
#include <vector>

#include "planner/ir/analysis.hpp"

// The algebra of the conditions of filters. A filter drops a row for null as it does for false.
namespace cleave::passes {

/// How many operations, variables and constants it is written with.
std::size_t count_parts(const ir::Expr& expression);

/// Whether it may be computed for rows that the program never shows it: it cannot fault, and has no loop or call,
/// which might not end or take long. One that is too long to be copied cheaply is not movable either.
bool is_movable(const ir::Expr& expression);

/// Ranks conditions by their work: numbers, then comparisons of texts, then searches and library functions.
int expense_of(const ir::Expr& expression);

/// Conditions that, as one filter after another, drop the same rows and fault on the same rows as this one.
std::vector<ir::Expr> conjuncts_of(const ir::Expr& condition);

/// Movable conditions that are true of every row that this one passes or faults on.
std::vector<ir::Expr> preconditions_of(const ir::Expr& condition);

/// The `And` or `Or` of one or more conditions.
ir::Expr connect(ir::Op op, std::span<const ir::Expr> conditions);

/// A condition on these columns alone that is true wherever the given one is, or null if none is found. The given one
/// is movable.
ir::Expr implied_for(const ir::Expr& condition, const ir::VariableSet& columns);

using Replacements = std::map<ir::VariableId, ir::Expr>;

/// A movable expression with others in place of some variables, which they may differ from in being optional. What
/// constants then decide is folded.
ir::Expr substitute(ir::Graph& graph, const ir::Expr& expression, const Replacements& replacements);

/// The same for one variable, but a value that is more than a little work is computed only once.
ir::Expr inline_value(ir::Graph& graph, const ir::Expr& expression, ir::VariableId variable, const ir::Expr& value);

bool is_null_constant(const ir::Expr& expression);
ir::Expr truth_value(bool value);

/// True is a proof.
bool is_never_true(const ir::Expr& condition);

}  // namespace cleave::passes
