// The aggregates that are made of exact sums of products.
#include <cstddef>
#include <cstdint>
#include <optional>

#include "runtime/aggregates/float_sums.hpp"
#include "runtime/aggregates/moment_formula.hpp"

namespace cleave::aggregates {
namespace {

class Moments : public Counted<FloatSums> {
 public:
  explicit Moments(const plan::Aggregate& aggregate)
      : Counted(aggregate.result, plan::partial_types(aggregate).front().shape), formula_(aggregate) {}

 protected:
  [[nodiscard]] std::optional<double> value(States states, std::size_t slot, MomentPlaces places,
                                            std::int64_t count) const {
    return formula_.value(
        places, static_cast<std::uint64_t>(count), [&](std::size_t place) { return sums_.pair(states, slot, place); },
        [&](std::size_t place) { return sums_.exact(states, slot, place); });
  }

 private:
  MomentFormula formula_;
};

/// For each element, the sum of the values and that of their squares.
class Variance final : public Moments {
 public:
  using Moments::Moments;

  void add(States states, Rows slots, Columns arguments) override {
    const std::size_t elements = result_.elements();
    columns::with_number_type(arguments[0].type.scalar, [&]<class Cell>(Cell) {
      for (std::size_t row = 0; row < slots.size(); ++row) {
        const Cell* const values = columns::elements_of<Cell>(arguments[0], row);
        for (std::size_t at = 0; at < elements; ++at) add_value(states, slots[row], 3 * at, Widest<Cell>{values[at]});
      }
    });
    count_.add(counts(states), slots, {});
  }

  [[nodiscard]] Column result(States states, Groups groups) const override {
    return results(states, groups, 2, [&](std::size_t slot, std::size_t element, std::int64_t count) {
      return value(states, slot, {3 * element, 3 * element, 3 * element + 1}, count);
    });
  }

 private:
  void add_value(States states, std::size_t slot, std::size_t first, auto wide) {
    if (!is_tame(wide)) [[unlikely]] {
      sums_.aside(slot, first).add(wide);
      sums_.aside(slot, first + 1).add_product(Exact::Factor(wide), Exact::Factor(wide));
      return;
    }
    const Halves x(static_cast<double>(wide));
    const double terms[] = {x.whole, x.whole * x.whole, x.lost_with(x)};
    sums_.add_run(states, slot, first, terms, std::size(terms));
  }
};

/// The sums of x, y and x * y. A correlation also has those of x * x and y * y.
template <bool correlates>
class Covariance final : public Moments {
 public:
  using Moments::Moments;

  void add(States states, Rows slots, Columns arguments) override {
    columns::with_number_type(arguments[0].type.scalar, [&]<class X>(X) {
      columns::with_number_type(arguments[1].type.scalar, [&]<class Y>(Y) {
        const X* xs = arguments[0].as<const X>();
        const Y* ys = arguments[1].as<const Y>();
        for (const std::uint32_t slot : slots) add_pair(states, slot, Widest<X>{*xs++}, Widest<Y>{*ys++});
      });
    });
    count_.add(counts(states), slots, {});
  }

  [[nodiscard]] Column result(States states, Groups groups) const override {
    return results(states, groups, 2, [&](std::size_t slot, std::size_t /*element*/, std::int64_t count) {
      return value(states, slot, {of_x, of_y, of_xy, of_xx, of_yy}, count);
    });
  }

 private:
  static constexpr std::size_t of_x = 0;
  static constexpr std::size_t of_y = 1;
  static constexpr std::size_t of_xy = 2;
  static constexpr std::size_t of_xx = 4;
  static constexpr std::size_t of_yy = 6;

  void add_pair(States states, std::size_t slot, auto wide_x, auto wide_y) {
    if (!is_tame(wide_x) || !is_tame(wide_y)) [[unlikely]] {
      sums_.aside(slot, of_x).add(wide_x);
      sums_.aside(slot, of_y).add(wide_y);
      return add_aside(slot, Exact::Factor(wide_x), Exact::Factor(wide_y));
    }
    const Halves x(static_cast<double>(wide_x));
    const Halves y(static_cast<double>(wide_y));
    const double terms[] = {x.whole,           y.whole,        x.whole * y.whole, x.lost_with(y),
                            x.whole * x.whole, x.lost_with(x), y.whole * y.whole, y.lost_with(y)};
    sums_.add_run(states, slot, 0, terms, correlates ? std::size(terms) : of_xx);
  }

  void add_aside(std::size_t slot, Exact::Factor x, Exact::Factor y) {
    sums_.aside(slot, of_xy).add_product(x, y);
    if (!correlates) return;
    sums_.aside(slot, of_xx).add_product(x, x);
    sums_.aside(slot, of_yy).add_product(y, y);
  }
};

}  // namespace

std::unique_ptr<Accumulator> make_variance(const plan::Aggregate& aggregate) {
  return std::make_unique<Variance>(aggregate);
}

std::unique_ptr<Accumulator> make_covariance(const plan::Aggregate& aggregate) {
  if (aggregate.reducer == ir::Reducer::Correlation) return std::make_unique<Covariance<true>>(aggregate);
  return std::make_unique<Covariance<false>>(aggregate);
}

}  // namespace cleave::aggregates
