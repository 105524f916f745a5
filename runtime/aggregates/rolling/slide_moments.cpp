// The aggregates of frames that are made of exact sums of products.
#include <array>
#include <cmath>
#include <cstdint>
#include <optional>

#include "planner/ir/decimal.hpp"
#include "runtime/aggregates/rolling/quick_covariance.hpp"
#include "runtime/aggregates/rolling/running_sums.hpp"
#include "runtime/aggregates/rolling/slider.hpp"
#include "runtime/columns/encoding.hpp"

namespace cleave::aggregates::rolling {
namespace {

/// One element of an argument, of any number type.
struct Operand {
  Operand(const columns::Column& column, std::size_t row, std::size_t element) {
    columns::with_number_type(column.type.scalar, [&]<class Cell>(Cell) {
      const Widest<Cell> wide = columns::elements_of<Cell>(column, row)[element];
      rounded = static_cast<double>(wide);
      tame = is_tame(wide);
      if (!tame) untamed.emplace(wide);
    });
  }
  [[nodiscard]] Exact::Factor factor() const { return untamed ? *untamed : Exact::Factor(rounded); }

  double rounded = 0;
  bool tame = true;
  std::optional<Exact::Factor> untamed;
};

/// A variance is the covariance of an element with itself. A sum of products takes two places: one for the rounded
/// products, and the next for what rounding lost.
class SlidingMoments final : public SummingSlider {
 public:
  explicit SlidingMoments(const plan::Aggregate& aggregate)
      : reducer_(aggregate.reducer),
        result_(aggregate.result),
        elements_(result_.elements()),
        is_paired_(aggregate.arguments.size() == 2),
        places_(reducer_ == ir::Reducer::Correlation ? of_yy + 2 : of_y + (is_paired_ ? 1 : 0)),
        first_one_(ir::power_of_ten(scale_of(aggregate.argument_types.front().scalar))),
        last_one_(ir::power_of_ten(scale_of(aggregate.argument_types.back().scalar))) {}

  columns::Column slide(const Movement& movement, Arguments entering, Arguments leaving) override {
    grow_to(movement.slot_end);
    columns::DenseColumn made(result_, movement.answers ? movement.entering.size() : 0);
    movement.each([&](std::size_t row, std::size_t slot) { change_row(leaving, row, slot, Way::Out); },
                  [&](std::size_t row, std::size_t slot) {
                    change_row(entering, row, slot, Way::In);
                    if (movement.answers) answer(made, row, slot);
                  });
    return std::move(made.column);
  }

  void grow_to(std::size_t slots) override {
    sums_.grow_to(slots * elements_ * places_);
    counts_.grow_to(slots);
  }

  void change(const WeightedRows& rows) override {
    each_copy(rows, [&](std::size_t row, Way way) { change_row(rows.arguments, row, rows.slots[row], way); });
  }

  columns::Column results(columns::Rows slots) override {
    columns::DenseColumn made(result_, slots.size());
    for (std::size_t row = 0; row < slots.size(); ++row) answer(made, row, slots[row]);
    return std::move(made.column);
  }

 private:
  // Places among the sums of one element.
  static constexpr std::size_t of_x = 0;
  static constexpr std::size_t of_xy = 1;
  static constexpr std::size_t of_y = 3;
  static constexpr std::size_t of_xx = 4;
  static constexpr std::size_t of_yy = 6;

  void change_row(Arguments rows, std::size_t row, std::size_t slot, Way way) {
    if (rows.front().is_null(row) || rows.back().is_null(row)) return;
    counts_[slot] += way == Way::In ? 1 : -1;
    for (std::size_t element = 0; element < elements_; ++element) {
      const std::size_t first = (slot * elements_ + element) * places_;
      const Operand x(rows.front(), row, element);
      const Operand y(rows.back(), row, element);
      change_sum(first + of_x, x, way);
      change_products(first + of_xy, x, y, way);
      if (is_paired_) change_sum(first + of_y, y, way);
      if (reducer_ != ir::Reducer::Correlation) continue;
      change_products(first + of_xx, x, x, way);
      change_products(first + of_yy, y, y, way);
    }
  }

  void change_sum(std::size_t place, const Operand& term, Way way) {
    if (term.tame || !std::isfinite(term.rounded)) return sums_.change(place, term.rounded, way);
    sums_.change_by_product(place, term.factor(), Exact::Factor(1.0), way);
  }

  void change_products(std::size_t place, const Operand& left, const Operand& right, Way way) {
    if (!left.tame || !right.tame) return sums_.change_by_product(place, left.factor(), right.factor(), way);
    sums_.change(place, left.rounded * right.rounded, way);
    sums_.change(place + 1, Halves(left.rounded).lost_with(Halves(right.rounded)), way);
  }

  void answer(columns::DenseColumn& made, std::size_t row, std::size_t slot) const {
    const auto count = static_cast<std::uint64_t>(counts_[slot]);
    if (count < 2) return made.set_null(row);
    for (std::size_t element = 0; element < elements_; ++element) {
      const std::size_t first = (slot * elements_ + element) * places_;
      std::optional<double> value = quick_value(first, static_cast<double>(count));
      if (!value) value = exact_value(first, count);
      if (!value) return made.set_null(row);
      reinterpret_cast<double*>(made.elements)[row * elements_ + element] = *value;
    }
  }

  /// Nothing if only `exact_value` can tell.
  [[nodiscard]] std::optional<double> quick_value(std::size_t first, double count) const {
    const double divisor = count * (count - 1) * static_cast<double>(first_one_) * static_cast<double>(last_one_);
    if (reducer_ == ir::Reducer::Correlation || divisor >= 0x1p53) return std::nullopt;
    const std::optional<double> value =
        quick_covariance(sums_.pair(first + of_x), sums_.pair(first + (is_paired_ ? of_y : of_x)),
                         sums_.pair(first + of_xy), sums_.pair(first + of_xy + 1), count, divisor);
    return value && reducer_ == ir::Reducer::Deviation ? std::sqrt(*value) : value;
  }

  [[nodiscard]] std::optional<double> exact_value(std::size_t first, std::uint64_t count) const {
    const auto comoment = [&](const Exact& left, const Exact& right, std::size_t products) {
      Exact total = sums_.exact(first + products);
      total.add(sums_.exact(first + products + 1));
      return Exact::comoment(left, right, total, count);
    };
    const Exact xs = sums_.exact(first + of_x);
    const Exact ys = is_paired_ ? sums_.exact(first + of_y) : Exact();
    const Exact shared = comoment(xs, is_paired_ ? ys : xs, of_xy);
    if (reducer_ == ir::Reducer::Correlation) {
      return Exact::correlation(shared, comoment(xs, xs, of_xx), comoment(ys, ys, of_yy));
    }
    const std::array divisors{count, count - 1, first_one_, last_one_};
    return reducer_ == ir::Reducer::Deviation ? shared.root_of_quotient(divisors) : shared.quotient(divisors);
  }

  ir::Reducer reducer_;
  columns::Type result_;
  std::size_t elements_;
  bool is_paired_;
  std::size_t places_;
  // The units in 1, of the first argument and the last.
  std::uint64_t first_one_;
  std::uint64_t last_one_;
  RunningFloatSums sums_;
  columns::Buffer<std::int64_t> counts_;
};

}  // namespace

std::unique_ptr<SummingSlider> slide_moments(const plan::Aggregate& aggregate) {
  return std::make_unique<SlidingMoments>(aggregate);
}

}  // namespace cleave::aggregates::rolling
