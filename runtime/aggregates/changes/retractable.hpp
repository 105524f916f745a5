#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

#include "planner/plan/actions.hpp"
#include "runtime/columns/batch.hpp"

// Aggregates of groups that rows both join and leave, in any order.
namespace cleave::aggregates {

/// So many more copies of each row are in the group of its slot.
struct WeightedRows {
  columns::Rows slots;
  std::span<const std::int64_t> weights;
  std::span<const columns::Column> arguments;
};

/// One aggregate of many groups, called once a batch. A slot whose rows have all left is as a new one.
class Retractable {
 public:
  virtual ~Retractable() = default;
  virtual void grow_to(std::size_t slots) = 0;
  /// A row may leave before it has joined, as long as it does so before the next `results`.
  virtual void change(const WeightedRows& rows) = 0;
  virtual columns::Column results(columns::Rows slots) = 0;
};

/// The aggregate needs no order, and must outlive what these make.
std::unique_ptr<Retractable> make_retractable(const plan::Aggregate& aggregate);

/// Min and Max of anything but text; MinBy and MaxBy of scalars that are not texts.
std::unique_ptr<Retractable> retract_picks(const plan::Aggregate& aggregate);
/// Any other Min, Max, MinBy or MaxBy, and the aggregates that keep every value.
std::unique_ptr<Retractable> retract_ranks(const plan::Aggregate& aggregate);

}  // namespace cleave::aggregates
