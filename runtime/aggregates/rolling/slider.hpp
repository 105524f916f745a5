#pragma once

#include <cstddef>
#include <memory>
#include <span>

#include "planner/plan/plan.hpp"
#include "runtime/aggregates/changes/retractable.hpp"
#include "runtime/columns/batch.hpp"

// The aggregates of `rolling`. A key's *frame* is the rows that are aggregated for its newest one.
namespace cleave::aggregates::rolling {

/// Some rows enter the frames of their keys, and others leave theirs, each as its frame's oldest.
struct Movement {
  columns::Rows entering;  ///< The slot of each row.
  columns::Rows leaving;
  columns::Rows left_before;  ///< For each row that enters, how many have left by then.
  std::size_t slot_end = 0;   ///< Every slot is below it.
  bool answers = true;        ///< False: the rows that enter need no results.

  /// Calls `leave(row, slot)` and `enter(row, slot)` in the order of those events.
  template <class Leave, class Enter>
  [[gnu::always_inline]] void each(Leave leave, Enter enter) const {
    const Movement own = *this;
    std::size_t old = 0;
    for (std::size_t row = 0; row < own.entering.size(); ++row) {
      for (const std::size_t end = own.left_before[row]; old < end; ++old) leave(old, own.leaving[old]);
      enter(row, own.entering[row]);
    }
    for (; old < own.leaving.size(); ++old) leave(old, own.leaving[old]);
  }
};

using Arguments = std::span<const columns::Column>;

/// One aggregate of the frames of many keys, called once a batch. A slot whose rows have all left is as a new one.
class Slider {
 public:
  virtual ~Slider() = default;
  /// Takes the aggregate's arguments in the rows that enter and leave. Gives its value just after each has entered.
  virtual columns::Column slide(const Movement& movement, Arguments entering, Arguments leaving) = 0;
};

/// One that is made of sums, so that any row can leave it.
class SummingSlider : public Slider, public Retractable {};

/// The aggregate must outlive what these make.
std::unique_ptr<Slider> make_slider(const plan::Aggregate& aggregate);

/// Count and CountIf.
std::unique_ptr<SummingSlider> slide_count(const plan::Aggregate& aggregate);
/// Sum, Mean and Bins.
std::unique_ptr<SummingSlider> slide_sum(const plan::Aggregate& aggregate);
/// Variance, Deviation, Covariance and Correlation.
std::unique_ptr<SummingSlider> slide_moments(const plan::Aggregate& aggregate);
/// Min and Max of anything but text.
std::unique_ptr<Slider> slide_extreme(const plan::Aggregate& aggregate);
/// Min and Max of text, MinBy, MaxBy and First.
std::unique_ptr<Slider> slide_best_row(const plan::Aggregate& aggregate);
/// Quantile, Median and CountDistinct.
std::unique_ptr<Slider> slide_ranks(const plan::Aggregate& aggregate);
std::unique_ptr<Slider> slide_concat(const plan::Aggregate& aggregate);

}  // namespace cleave::aggregates::rolling
