// Counts, sums and means of frames.
#include <cmath>
#include <cstdint>
#include <type_traits>

#include "planner/ir/decimal.hpp"
#include "runtime/aggregates/rolling/running_sums.hpp"
#include "runtime/aggregates/rolling/slider.hpp"
#include "runtime/columns/encoding.hpp"

namespace cleave::aggregates::rolling {
namespace {

class SlidingCount final : public SummingSlider {
 public:
  explicit SlidingCount(bool conditional) : conditional_(conditional) {}

  columns::Column slide(const Movement& movement, Arguments entering, Arguments leaving) override {
    grow_to(movement.slot_end);
    columns::Column result = columns::Column::make({columns::Scalar::I64}, movement.entering.size());
    with_worth(entering, [&](auto worth) {
      std::int64_t* const counts = counts_.data();
      auto* const out = result.as<std::int64_t>();
      movement.each([&](std::size_t row, std::size_t slot) { counts[slot] -= worth(leaving, row); },
                    [&](std::size_t row, std::size_t slot) { out[row] = counts[slot] += worth(entering, row); });
    });
    return result;
  }

  void grow_to(std::size_t slots) override { counts_.grow_to(slots); }

  void change(const WeightedRows& rows) override {
    with_worth(rows.arguments, [&](auto worth) {
      for (std::size_t row = 0; row < rows.slots.size(); ++row) {
        counts_[rows.slots[row]] += rows.weights[row] * worth(rows.arguments, row);
      }
    });
  }

  columns::Column results(columns::Rows slots) override {
    return columns::gather({{columns::Scalar::I64}, columns::borrow(counts_.data()), {}, {}}, slots);
  }

 private:
  /// Calls `use` with a function that tells whether a row counts.
  void with_worth(Arguments arguments, auto use) const {
    if (arguments.empty()) return use([](Arguments /*rows*/, std::size_t /*row*/) { return 1; });
    if (conditional_) return use([](Arguments rows, std::size_t row) { return rows[0].as<std::uint8_t>()[row]; });
    use([](Arguments rows, std::size_t row) { return rows[0].is_null(row) ? 0 : 1; });
  }

  bool conditional_;
  columns::Buffer<std::int64_t> counts_;
};

/// A `plain` one has a single number in each row, which is never null.
template <class Cell, bool averages, bool plain>
class SlidingSum final : public SummingSlider {
 public:
  explicit SlidingSum(const plan::Aggregate& aggregate)
      : result_(aggregate.result),
        binned_(aggregate.reducer == ir::Reducer::Bins),
        one_(static_cast<double>(ir::power_of_ten(scale_of(aggregate.argument_types.back().scalar)))),
        size_(result_.elements()),
        terms_(aggregate.argument_types.back().elements()) {}

  [[gnu::flatten]] columns::Column slide(const Movement& movement, Arguments entering, Arguments leaving) override {
    grow_to(movement.slot_end);
    columns::DenseColumn made(result_, movement.answers ? movement.entering.size() : 0);
    if constexpr (plain && of_floats) {
      if (movement.slot_end == 1 && movement.answers) {
        slide_only_frame(movement, entering[0].as<const Cell>(), leaving[0].as<const Cell>(), made);
        return std::move(made.column);
      }
    }
    movement.each([&](std::size_t row, std::size_t slot) { change_row(leaving, row, slot, Way::Out); },
                  [&](std::size_t row, std::size_t slot) {
                    change_row(entering, row, slot, Way::In);
                    if (movement.answers) answer(made, row, slot);
                  });
    return std::move(made.column);
  }

  void grow_to(std::size_t slots) override {
    sums_.grow_to(slots * size_);
    if (averages) counts_.grow_to(slots);
  }

  void change(const WeightedRows& rows) override {
    each_copy(rows, [&](std::size_t row, Way way) { change_row(rows.arguments, row, rows.slots[row], way); });
  }

  columns::Column results(columns::Rows slots) override {
    columns::DenseColumn made(result_, slots.size());
    for (std::size_t row = 0; row < slots.size(); ++row) {
      if (averages && counts_[slots[row]] == 0) {
        made.set_null(row);
      } else {
        answer(made, row, slots[row]);
      }
    }
    return std::move(made.column);
  }

 private:
  static constexpr bool of_floats = std::is_floating_point_v<Cell>;

  /// Keeps the sum in registers, so that a row need not wait for the store of the row before.
  void slide_only_frame(const Movement& movement, const Cell* entering, const Cell* leaving,
                        columns::DenseColumn& made) {
    Pair<double> sum = sums_.pair(0);
    std::int64_t count = averages ? counts_[0] : 0;
    const auto put_back = [&]() {
      sums_.set(0, sum);
      if (averages) counts_[0] = count;
    };
    const auto step = [&](double term, Way way) {
      count += way == Way::In ? 1 : -1;
      const Pair<double> next = sum.plus(way == Way::In ? term : -term);
      if (next.lost == 0) [[likely]] {
        sum = next;
        return;
      }
      put_back();
      sums_.change(0, term, way);
      sum = sums_.pair(0);
    };
    auto* const out = reinterpret_cast<double*>(made.elements);
    movement.each([&](std::size_t row, std::size_t /*slot*/) { step(leaving[row], Way::Out); },
                  [&](std::size_t row, std::size_t /*slot*/) {
                    step(entering[row], Way::In);
                    const double total = sum.high + sum.low;
                    out[row] = averages ? total / static_cast<double>(count) : total;
                    if (std::isfinite(total)) [[likely]]
                      return;
                    put_back();
                    answer(made, row, 0);
                  });
    put_back();
  }

  void change_row(Arguments rows, std::size_t row, std::size_t slot, Way way) {
    if constexpr (plain) {
      sums_.change(slot, rows[0].as<const Cell>()[row], way);
    } else {
      if (rows.front().is_null(row) || rows.back().is_null(row)) return;
      const std::size_t first = slot * size_ + (binned_ ? rows[0].as<const std::size_t>()[row] * terms_ : 0);
      const Cell* const terms = columns::elements_of<Cell>(rows.back(), row);
      for (std::size_t at = 0; at < terms_; ++at) sums_.change(first + at, terms[at], way);
    }
    if (averages) counts_[slot] += way == Way::In ? 1 : -1;
  }

  void answer(columns::DenseColumn& made, std::size_t row, std::size_t slot) const {
    if (averages && !plain && counts_[slot] == 0) return made.set_null(row);
    using Result = std::conditional_t<averages || of_floats, double, std::int64_t>;
    const std::size_t size = plain ? 1 : size_;
    Result* out = reinterpret_cast<Result*>(made.elements) + row * size;
    for (std::size_t index = slot * size; index < (slot + 1) * size; ++index) {
      if constexpr (averages) {
        *out++ = mean_of(sums_.rounded(index), counts_[slot], one_, [&] {
          if constexpr (of_floats) return sums_.exact(index);
          return Exact();
        });
      } else if constexpr (of_floats) {
        *out++ = sums_.rounded(index);
      } else {
        if (!sums_.fits(index)) return made.set_null(row);
        *out++ = sums_.wrapped(index);
      }
    }
  }

  columns::Type result_;
  bool binned_;
  double one_;         ///< In the units that are summed.
  std::size_t size_;   ///< The sums of a frame.
  std::size_t terms_;  ///< Of a row.
  std::conditional_t<of_floats, RunningFloatSums, RunningIntegerSums> sums_;
  columns::Buffer<std::int64_t> counts_;
};

template <class Cell, bool averages>
std::unique_ptr<SummingSlider> slide_sum_of(const plan::Aggregate& aggregate) {
  const columns::Type& term = aggregate.argument_types.back();
  if (term.optional || aggregate.result.is_array())
    return std::make_unique<SlidingSum<Cell, averages, false>>(aggregate);
  return std::make_unique<SlidingSum<Cell, averages, true>>(aggregate);
}

}  // namespace

std::unique_ptr<SummingSlider> slide_count(const plan::Aggregate& aggregate) {
  return std::make_unique<SlidingCount>(aggregate.reducer == ir::Reducer::CountIf);
}

std::unique_ptr<SummingSlider> slide_sum(const plan::Aggregate& aggregate) {
  std::unique_ptr<SummingSlider> made;
  columns::with_number_type(aggregate.argument_types.back().scalar, [&]<class Cell>(Cell) {
    made = aggregate.reducer == ir::Reducer::Mean ? slide_sum_of<Cell, true>(aggregate)
                                                  : slide_sum_of<Cell, false>(aggregate);
  });
  return made;
}

}  // namespace cleave::aggregates::rolling
