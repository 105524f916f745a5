#pragma once

#include <memory>
#include <vector>

#include "planner/ir/graph.hpp"
#include "planner/passes/estimates/statistics.hpp"

namespace cleave::passes {

/// A value that so many of a sample's rows have would leave the shards uneven.
inline constexpr double least_hot_share = 1.0 / 16;

/// A value of a key that many rows have.
struct FrequentKey {
  std::vector<ir::Constant> values;  ///< One for each column of the key.
  double share = 0;                  ///< Of the stream's rows.
};

/// The likely sizes of a graph's streams, in one member and round. Each is worked out when it is first asked for, and
/// an input is sampled only then, so ask only where there is a choice to make. An error may cost only time.
///
/// It keeps references to both arguments. Nodes may be appended to the graph meanwhile, as `rewrite_nodes` does, but
/// one that it was asked about, or that feeds such a one, must not change. Columns are among those that a node emits.
class Estimates {
 public:
  Estimates(const ir::Graph& graph, const Statistics& statistics);
  ~Estimates();

  /// False if the stream owes rows to something of unknown size, such as a pipe. The other answers are guesses then.
  [[nodiscard]] bool is_known(ir::NodeId stream) const;
  /// Finite, and at least 1.
  [[nodiscard]] double rows(ir::NodeId stream) const;
  /// The memory that these columns of one row take, texts included.
  [[nodiscard]] double row_bytes(ir::NodeId stream, const ir::Columns& columns) const;
  /// Of all its rows and columns.
  [[nodiscard]] double bytes(ir::NodeId stream) const;
  /// How many different values the columns have together: from 1 to `rows`.
  [[nodiscard]] double distinct(ir::NodeId stream, const ir::Columns& key) const;
  /// The same before any filter or match dropped rows: how many values those of the stream were drawn from.
  [[nodiscard]] double domain(ir::NodeId stream, const ir::Columns& key) const;
  /// The values that at least `least_share` of the rows have, the most frequent first. Empty also if no one sample has
  /// all the columns.
  [[nodiscard]] std::vector<FrequentKey> frequent(ir::NodeId stream, const ir::Columns& key, double least_share) const;
  /// The share of the left stream's rows that have a match in the right one.
  [[nodiscard]] double matched_share(ir::NodeId left, ir::NodeId right, const ir::Match& match) const;
  /// Of how many pairs of their rows one matches.
  [[nodiscard]] double pairs_per_match(ir::NodeId left, ir::NodeId right, const ir::Match& match) const;

 private:
  class Profiles;
  std::unique_ptr<Profiles> profiles_;
};

}  // namespace cleave::passes
