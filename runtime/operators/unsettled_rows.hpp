#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "planner/plan/plan.hpp"
#include "runtime/columns/batch.hpp"
#include "runtime/state/saver.hpp"

namespace cleave::operators {

/// Left rows of a match that wait for the right side's watermark. A row is *settled* by a bound if its time is below
/// that, or null. The greatest bound settles all. An operator that shows these as `Operator::unsettled` has its
/// frontier held back for them.
class UnsettledRows {
 public:
  /// `time` is a column of the stage's first port: a time or an integer. Rows leave in the order of their coming if
  /// the port holds them `InOrder` or the stage is positioned, and else as soon as they are settled.
  UnsettledRows(const plan::Stage& stage, std::size_t time);

  void add(columns::Batch batch);

  /// Whether `take_settled` would give a row.
  [[nodiscard]] bool has_settled(std::int64_t bound) const;
  /// About a batch of the rows that may leave. There must be some.
  columns::Batch take_settled(std::int64_t bound);

  /// The rows that are next in turn, settled or not, and a way to take the first of those. It must not be empty.
  [[nodiscard]] const columns::Batch& front() const { return pieces_.begin()->second.batch; }
  columns::Batch take_front(std::size_t rows);

  [[nodiscard]] bool empty() const { return pieces_.empty(); }
  [[nodiscard]] std::size_t rows() const { return rows_; }
  /// The least value in the time column, or in one of the port's `watermarks`. The greatest number if there is none.
  [[nodiscard]] std::int64_t least(std::size_t column) const;
  /// The position bytes of the first row, if rows leave in order and it has one.
  [[nodiscard]] std::optional<std::string> first_position() const;

  /// A restored operator is given the rows again, as input.
  void save(state::Saver& out) const;

 private:
  struct Piece {
    columns::Batch batch;
    bool is_by_time = false;            ///< It has been sorted so, whatever its positions.
    std::vector<std::int64_t> least{};  ///< For each of `watched_`.
  };

  void file(Piece piece, std::int64_t turn);
  [[nodiscard]] std::size_t settled_prefix(std::int64_t bound) const;

  std::size_t time_;
  bool in_order_;
  std::size_t batch_rows_;
  std::vector<std::size_t> watched_;
  std::vector<std::multiset<std::int64_t>> least_;  ///< For each of `watched_`: that of each piece.
  /// By their number if rows leave in order, and else by their earliest time.
  std::multimap<std::int64_t, Piece> pieces_;
  std::int64_t added_ = 0;
  std::size_t rows_ = 0;
};

}  // namespace cleave::operators
