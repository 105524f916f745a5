#pragma once

#include <cstddef>
#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "planner/ir/graph.hpp"
#include "planner/passes/estimates/column_facts.hpp"
#include "planner/passes/estimates/statistics.hpp"

namespace cleave::passes {

/// What is believed of a stream.
struct Profile {
  /// Rows that were made together, such as those of an input, and what is left of them in this stream. Columns of
  /// different origins are taken to be independent.
  struct Origin {
    double rows = 1;
    double kept = 1;  ///< The share of them.
    /// Which rows of the sample have passed the filters. Null while all have.
    std::shared_ptr<const std::vector<bool>> passed{};
    std::size_t computed = 0;  ///< How many columns were computed from its own.
  };

  struct Column {
    std::shared_ptr<ColumnFacts> facts;
    std::size_t origin = 0;
    double allowed = 1;                   ///< The share of its values that tests of it alone have left.
    std::optional<ir::ValueSpan> span{};  ///< If such tests have narrowed it.

    [[nodiscard]] double domain() const;
    [[nodiscard]] std::optional<ir::ValueSpan> bounds() const { return span ? span : facts->span(); }
  };

  double rows = 1;
  bool known = true;
  std::vector<Origin> origins{};
  std::map<ir::VariableId, Column> columns{};

  /// As in Estimates.
  [[nodiscard]] double domain(const ir::Columns& key) const;
  [[nodiscard]] double distinct(const ir::Columns& key) const;

  /// Drops all but this share of the rows, at random.
  void thin(double share);
  /// Adds a column of which nothing is known.
  void add_unknown(const ir::Graph& graph, ir::VariableId column);
  /// The origin of all these columns, if they have just one.
  [[nodiscard]] std::optional<std::size_t> origin_of(const ir::Columns& some) const;
  /// The columns of this profile that the expression reads.
  [[nodiscard]] ir::Columns read_by(const ir::Expr& expression) const;
};

/// A row of either side matches one of the other once in so many pairs.
double pairs_per_match(const Profile& left, const Profile& right, const ir::Match& match);

/// The values of an expression of these columns in the rows of their sample. Empty if they cannot be worked out.
std::vector<ir::Constant> sample_expression(const ir::Expr& expression,
                                            const std::map<ir::VariableId, std::shared_ptr<ColumnFacts>>& columns,
                                            const RowEvaluator& evaluate);

/// Drops the rows that are not likely to pass.
void apply_filter(Profile& profile, const ir::Expr& condition, const RowEvaluator& evaluate);

}  // namespace cleave::passes
