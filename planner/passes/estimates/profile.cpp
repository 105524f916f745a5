#include "planner/passes/estimates/profile.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "planner/ir/analysis.hpp"

namespace cleave::passes {
namespace {

using namespace ir;

/// For each origin, how many values those of the key's columns that it has can take together.
std::map<std::size_t, double> domains_by_origin(const Profile& profile, const Columns& key) {
  std::map<std::size_t, double> domains;
  std::set<std::pair<std::size_t, const ColumnFacts*>> met;
  for (const VariableId variable : key) {
    const Profile::Column& column = profile.columns.at(variable);
    if (!met.emplace(column.origin, column.facts.get()).second) continue;
    double& domain = domains.try_emplace(column.origin, 1).first->second;
    domain = std::min(domain * column.domain(), profile.origins[column.origin].rows);
  }
  return domains;
}

}  // namespace

double Profile::Column::domain() const { return std::max(1.0, facts->distinct() * allowed); }

double Profile::domain(const Columns& key) const {
  double all = 1;
  for (const auto& [origin, values] : domains_by_origin(*this, key)) all *= values;
  return all;
}

double Profile::distinct(const Columns& key) const {
  double all = 1;
  for (const auto& [origin, values] : domains_by_origin(*this, key)) {
    // A value is left unless all its rows are gone. The tests of the key itself have taken whole values.
    double allowed = 1;
    for (const VariableId column : key) {
      if (columns.at(column).origin == origin) allowed = std::min(allowed, columns.at(column).allowed);
    }
    const double each = std::max(1.0, origins[origin].rows * allowed / values);
    all *= std::max(1.0, values * (1 - std::pow(1 - std::min(1.0, origins[origin].kept / allowed), each)));
  }
  return std::clamp(all, 1.0, std::max(rows, 1.0));
}

void Profile::thin(double share) {
  const double before = rows;
  rows *= share;
  for (Origin& origin : origins) {
    // A row of the origin is left if any of its copies is.
    const double copies = std::max(1.0, before / std::max(origin.rows * origin.kept, 1.0));
    origin.kept *= 1 - std::pow(1 - std::min(share, 1.0), copies);
  }
}

void Profile::add_unknown(const Graph& graph, VariableId column) {
  origins.push_back({std::max(rows, 1.0)});
  columns.insert_or_assign(column, Column{std::make_shared<ColumnFacts>(graph[column].type, rows), origins.size() - 1});
}

std::optional<std::size_t> Profile::origin_of(const Columns& some) const {
  if (some.empty()) return {};
  const std::size_t origin = columns.at(some[0]).origin;
  const auto shares_it = [&](VariableId column) { return columns.at(column).origin == origin; };
  return std::ranges::all_of(some, shares_it) ? std::optional(origin) : std::nullopt;
}

Columns Profile::read_by(const Expr& expression) const {
  VariableSet reads;
  add_reads(expression, reads);
  std::erase_if(reads, [&](VariableId variable) { return !columns.contains(variable); });
  return {reads.begin(), reads.end()};
}

/// The side with fewer values is taken to have only values of the other. Several columns that were made together on
/// each side are taken to be one key, which the side with fewer rows defines.
double pairs_per_match(const Profile& left, const Profile& right, const Match& match) {
  double product = 1;
  double widest = 1;
  for (std::size_t at = 0; at < match.left.size(); ++at) {
    const double values = std::max(left.domain({match.left[at]}), right.domain({match.right[at]}));
    product *= values;
    widest = std::max(widest, values);
  }
  if (!left.origin_of(match.left) || !right.origin_of(match.right)) return product;
  return std::max(widest, std::min(left.domain(match.left), right.domain(match.right)));
}

std::vector<Constant> sample_expression(const Expr& expression,
                                        const std::map<VariableId, std::shared_ptr<ColumnFacts>>& columns,
                                        const RowEvaluator& evaluate) {
  const auto is_unsuitable = [](const Expression& part) {
    return is_loop_or_call(part) || part.type.is_array() || part.op == Op::Shared || part.op == Op::Counter ||
           part.op == Op::Pad;
  };
  if (!evaluate || has_part(expression, is_unsuitable)) return {};
  SampledColumns sampled;
  std::size_t rows = 1;
  for (const auto& [variable, facts] : columns) {
    const std::vector<Constant>& values = facts->values();
    if (values.empty() || (!sampled.empty() && values.size() != rows)) return {};
    rows = values.size();
    sampled.emplace(variable, &values);
  }
  return evaluate(expression, sampled, rows);
}

}  // namespace cleave::passes
