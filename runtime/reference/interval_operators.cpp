// The matches that have an interval.

#include <algorithm>
#include <cstdint>
#include <span>
#include <utility>

#include "runtime/reference/node_run.hpp"

namespace cleave::reference {
namespace {

/// The right side's rows by key, and then by time.
class IntervalIndex {
 public:
  IntervalIndex(const Side& right, const ir::Match& match, const ir::MatchInterval& interval)
      : right_(right), match_(match), interval_(interval) {
    for (const Row& row : right.stream.rows) {
      Values key = right.key(row, match.right);
      const bool can_match = std::ranges::none_of(key, &Value::is_null) && !right.at(row, interval.right).is_null();
      if (can_match) rows_[std::move(key)].push_back(&row);
    }
    for (auto& [key, rows] : rows_) std::ranges::sort(rows, {}, [this](const Row* row) { return time_of(row); });
  }

  [[nodiscard]] std::span<const Row* const> partners(const Side& left, const Row& row) const {
    const Value& own = left.at(row, interval_.left);
    const auto found = rows_.find(left.key(row, match_.left));
    if (own.is_null() || found == rows_.end()) return {};
    const Wide time = own.integer();
    const auto is_too_old = [&](const Row* other) { return time - time_of(other) > interval_.highest; };
    const auto is_old_enough = [&](const Row* other) { return time - time_of(other) >= interval_.lowest; };
    return {std::ranges::partition_point(found->second, is_too_old),
            std::ranges::partition_point(found->second, is_old_enough)};
  }

 private:
  using Wide = __int128_t;

  [[nodiscard]] std::int64_t time_of(const Row* row) const { return right_.at(*row, interval_.right).integer(); }

  const Side& right_;
  const ir::Match& match_;
  const ir::MatchInterval& interval_;
  ByKey<Rows> rows_;
};

}  // namespace

void NodeRun::apply(const ir::IntervalJoin& join) {
  const IntervalIndex index(right(), join.match, join.interval);
  each_row(left(), [&](const Row& row) {
    for (const Row* partner : index.partners(left(), row)) {
      append(join.appended, *partner);
      emit();
    }
  });
}

void NodeRun::apply(const ir::IntervalWithout& without) {
  out_.starved = right().stream.cut;
  if (out_.starved) return;
  const IntervalIndex index(right(), without.match, without.interval);
  each_row(left(), [&](const Row& row) {
    if (index.partners(left(), row).empty() != without.within) emit(row.position);
  });
}

}  // namespace cleave::reference
