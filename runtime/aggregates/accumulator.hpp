#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string_view>
#include <type_traits>
#include <vector>

#include "planner/plan/plan.hpp"
#include "runtime/columns/batch.hpp"
#include "runtime/state/slots.hpp"

namespace cleave::aggregates {

/// One accumulator's part of every group's record. A new group's is all zero bits.
struct States {
  std::byte* start = nullptr;
  std::size_t stride = 0;

  template <class State>
  [[nodiscard]] State* at(std::size_t slot) const {
    return reinterpret_cast<State*>(start + slot * stride);
  }
  /// The part that starts so many bytes further on.
  [[nodiscard]] States after(std::size_t bytes) const { return {start + bytes, stride}; }
};

using columns::Column;
using columns::Rows;
using columns::Scalar;
using columns::Type;
using state::SlotRun;

/// The slots of some groups: a run of them, or a list.
class Groups {
 public:
  Groups(SlotRun run) : count(run.count), first_(run.first) {}
  Groups(columns::Rows slots) : count(slots.size()), list_(slots.data()) {}
  std::size_t operator[](std::size_t index) const { return list_ != nullptr ? list_[index] : first_ + index; }

  std::size_t count;

 private:
  std::size_t first_ = 0;
  const std::uint32_t* list_ = nullptr;
};

using Columns = std::span<const columns::Column>;

/// Calls `use` with the number of a value's elements, which is a constant unless it is an array.
template <class Use>
void with_elements(const Type& type, Use use) {
  type.is_array() ? use(type.elements()) : use(std::integral_constant<std::size_t, 1>());
}

/// One aggregate of many groups, called once a batch. What it gives depends on the rows alone: not on their order, nor
/// on how they were divided between partial accumulators.
class Accumulator {
 public:
  virtual ~Accumulator() = default;
  /// Of each group's record; a multiple of 8.
  [[nodiscard]] virtual std::size_t state_bytes() const = 0;
  /// About how much memory it holds outside the records.
  [[nodiscard]] virtual std::size_t bytes_aside() const { return 0; }
  /// How many keys it holds in a table of its own, for all groups together.
  [[nodiscard]] virtual std::size_t keys_aside() const { return 0; }
  /// Adds each row to the group in its slot. Arguments whose nulls are skipped come without them, and not optional;
  /// those that need order get the positions as a second argument.
  virtual void add(States states, columns::Rows slots, Columns arguments) = 0;
  /// The same where there is only one group, so that each row need not wait for the update of the row before.
  virtual void add_to_only(States states, columns::Rows slots, Columns arguments) { add(states, slots, arguments); }
  /// Whether it has `add_listed`, which adds these rows of arguments without nulls to one group, and does not store
  /// after each.
  [[nodiscard]] virtual bool adds_listed() const { return false; }
  virtual void add_listed(States /*states*/, std::size_t /*slot*/, columns::Rows /*rows*/, Columns /*arguments*/) {}
  /// As `add`, for rows of `plan::partial_types`.
  virtual void merge(States states, columns::Rows slots, Columns partials) = 0;
  /// Appends the columns of `plan::partial_types`.
  virtual void save(States states, Groups groups, std::vector<columns::Column>& out) const = 0;
  [[nodiscard]] virtual columns::Column result(States states, Groups groups) const = 0;
  /// It is about to be saved, though it may have been made without that in mind.
  virtual void prepare_to_save() {}
  /// Whether all that it saves is a value list for each group, which only grows. If so, `list` gives it.
  [[nodiscard]] virtual bool saves_lists() const { return false; }
  [[nodiscard]] virtual std::string_view list(std::size_t /*slot*/) const { return {}; }
};

std::unique_ptr<Accumulator> make_count(const plan::Aggregate& aggregate);
/// Sum and Bins.
std::unique_ptr<Accumulator> make_sum(const plan::Aggregate& aggregate);
std::unique_ptr<Accumulator> make_mean(const plan::Aggregate& aggregate);
std::unique_ptr<Accumulator> make_variance(const plan::Aggregate& aggregate);
/// Covariance and Correlation.
std::unique_ptr<Accumulator> make_covariance(const plan::Aggregate& aggregate);
/// Min and Max of anything but text.
std::unique_ptr<Accumulator> make_extreme(const plan::Aggregate& aggregate);
/// Min and Max of text, MinBy, MaxBy, First and Last.
std::unique_ptr<Accumulator> make_best_row(const plan::Aggregate& aggregate);
std::unique_ptr<Accumulator> make_quantile(const plan::Aggregate& aggregate);
std::unique_ptr<Accumulator> make_median(const plan::Aggregate& aggregate);
/// Concat and SortedConcat.
std::unique_ptr<Accumulator> make_concat(const plan::Aggregate& aggregate);
/// One that `saves` needs no `prepare_to_save`.
std::unique_ptr<Accumulator> make_count_distinct(const plan::Aggregate& aggregate, bool saves);

}  // namespace cleave::aggregates
