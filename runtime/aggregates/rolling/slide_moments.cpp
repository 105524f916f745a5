// The aggregates of frames that are made of exact sums of products.
#include <cmath>
#include <cstdint>
#include <optional>

#include "runtime/aggregates/moment_formula.hpp"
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

/// A variance is the covariance of an element with itself.
class SlidingMoments final : public SummingSlider {
 public:
  explicit SlidingMoments(const plan::Aggregate& aggregate)
      : reducer_(aggregate.reducer),
        result_(aggregate.result),
        elements_(result_.elements()),
        is_paired_(aggregate.arguments.size() == 2),
        places_(reducer_ == ir::Reducer::Correlation ? of_yy + 2 : of_y + (is_paired_ ? 1 : 0)),
        formula_(aggregate) {}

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
      const std::optional<double> value = formula_.value(
          {of_x, is_paired_ ? of_y : of_x, of_xy, of_xx, of_yy}, count,
          [&](std::size_t place) { return sums_.pair(first + place); },
          [&](std::size_t place) { return sums_.exact(first + place); });
      if (!value) return made.set_null(row);
      reinterpret_cast<double*>(made.elements)[row * elements_ + element] = *value;
    }
  }

  ir::Reducer reducer_;
  columns::Type result_;
  std::size_t elements_;
  bool is_paired_;
  std::size_t places_;
  MomentFormula formula_;
  RunningFloatSums sums_;
  columns::Buffer<std::int64_t> counts_;
};

}  // namespace

std::unique_ptr<SummingSlider> slide_moments(const plan::Aggregate& aggregate) {
  return std::make_unique<SlidingMoments>(aggregate);
}

}  // namespace cleave::aggregates::rolling
