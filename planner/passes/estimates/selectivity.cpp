// The share of rows that pass a filter: by trying it on a sample, or else from spans and distinct counts.

#include <algorithm>
#include <cstdint>
#include <utility>

#include "planner/passes/estimates/profile.hpp"

namespace cleave::passes {
namespace {

using namespace ir;

/// Guesses, for tests of which nothing is known.
constexpr double share_equal = 0.1;
constexpr double share_in_range = 1.0 / 3;
constexpr double share_with_pattern = 0.1;
constexpr double share_otherwise = 0.5;
constexpr double least_share = 1e-9;
/// With fewer rows left in a sample, a test is tried on all of it, as if it were independent of those before.
constexpr std::size_t telling_rows = 48;

class FilterJudge {
 public:
  FilterJudge(Profile& profile, const RowEvaluator& evaluate) : profile_(profile), evaluate_(evaluate) {}

  void apply(const Expr& condition) {
    if (condition->op == Op::And) {
      for (const Expr& part : condition->operands) apply(part);
      return;
    }
    const Columns reads = profile_.read_by(condition);
    const double share = std::clamp(share_of(condition, true), least_share, 1.0);
    if (reads.size() == 1) profile_.columns.at(reads[0]).allowed *= share;
    const std::optional<std::size_t> origin = profile_.origin_of(reads);
    const double kept = origin ? profile_.origins[*origin].kept : 1;
    profile_.thin(share);
    if (origin) profile_.origins[*origin].kept = kept * share;
  }

 private:
  /// With `narrows`, the profile learns that its rows have passed.
  double share_of(const Expr& test, bool narrows) {
    if (const std::optional<double> share = try_on_sample(test, narrows)) return *share;
    const std::vector<Expr>& operands = test->operands;
    switch (test->op) {
      case Op::And: return share_of(operands[0], false) * share_of(operands[1], false);
      case Op::Or: return 1 - (1 - share_of(operands[0], false)) * (1 - share_of(operands[1], false));
      case Op::Not: return 1 - share_of(operands[0], false);
      case Op::Equal: return share_that_is_equal(*test);
      case Op::NotEqual: return 1 - share_that_is_equal(*test);
      case Op::IsNull: return share_equal;
      case Op::Contains:
      case Op::StartsWith:
      case Op::EndsWith:
      case Op::Matches: return share_with_pattern;
      default: return is_comparison(test->op) ? share_within_bound(*test, narrows) : share_otherwise;
    }
  }

  std::optional<double> try_on_sample(const Expr& test, bool narrows) {
    const Columns reads = profile_.read_by(test);
    const std::optional<std::size_t> origin = profile_.origin_of(reads);
    if (!origin) return {};
    std::map<VariableId, std::shared_ptr<ColumnFacts>> columns;
    for (const VariableId column : reads) columns.emplace(column, profile_.columns.at(column).facts);
    if (reads.size() == 1 && columns.begin()->second->is_sampled_unevenly()) return {};
    const std::vector<Constant> results = sample_expression(test, columns, evaluate_);
    if (results.empty()) return {};

    auto& before = profile_.origins[*origin].passed;
    std::vector<bool> passed = before && before->size() == results.size() ? *before : std::vector(results.size(), true);
    const bool is_whole = static_cast<double>(results.size()) >= profile_.origins[*origin].rows;
    const bool tells = is_whole || std::cmp_greater_equal(std::count(passed.begin(), passed.end(), true), telling_rows);
    double tried = 0;
    double hits = 0;
    for (std::size_t row = 0; row < results.size(); ++row) {
      const bool holds = results[row] == Constant(std::int64_t{1});
      if (passed[row] || !tells) {
        ++tried;
        hits += holds ? 1 : 0;
      }
      passed[row] = passed[row] && holds;
    }
    if (narrows) before = std::make_shared<const std::vector<bool>>(std::move(passed));
    // What no row of the sample has may still be there.
    return std::max(hits, 0.5) / std::max(tried, 1.0);
  }

  /// The column whose cells are those of the value, or as good as.
  Profile::Column* column_in(const Expr& value) {
    const bool keeps_cells = value->op == Op::Retype || (value->op == Op::Convert && is_number(value->type.scalar) &&
                                                         is_number(value->operands[0]->type.scalar));
    if (keeps_cells) return column_in(value->operands[0]);
    if (value->op != Op::Variable) return nullptr;
    const auto found = profile_.columns.find(value->variables[0]);
    return found == profile_.columns.end() ? nullptr : &found->second;
  }

  double share_that_is_equal(const Expression& test) {
    double values = 0;
    for (const Expr& operand : test.operands) {
      if (const Profile::Column* const column = column_in(operand)) values = std::max(values, column->domain());
    }
    // A column that nothing is known of seems to have a value for each row.
    constexpr double most_believed = 1000;
    return values == 0 ? share_equal : 1 / std::min(values, most_believed);
  }

  /// Takes the values to lie evenly in their span.
  double share_within_bound(const Expression& test, bool narrows) {
    for (const std::size_t side : {0, 1}) {
      Profile::Column* const column = column_in(test.operands[side]);
      const Expr& other = test.operands[1 - side];
      if (column == nullptr || !is_closed(other)) continue;
      const std::vector<Constant> constant = sample_expression(other, {}, evaluate_);
      const std::optional<double> bound = constant.empty() ? std::nullopt : finite_number(constant[0]);
      const std::optional<ValueSpan> span = column->bounds();
      if (!bound || !span || span->least >= span->greatest) break;
      ValueSpan left = *span;
      const bool is_upper = (test.op == Op::Less || test.op == Op::LessEqual) == (side == 0);
      (is_upper ? left.greatest : left.least) = std::clamp(*bound, span->least, span->greatest);
      if (narrows) column->span = left;
      return std::max((left.greatest - left.least) / (span->greatest - span->least), 1 / column->domain());
    }
    return share_in_range;
  }

  Profile& profile_;
  const RowEvaluator& evaluate_;
};

}  // namespace

void apply_filter(Profile& profile, const Expr& condition, const RowEvaluator& evaluate) {
  FilterJudge(profile, evaluate).apply(condition);
}

}  // namespace cleave::passes
