#include "runtime/aggregates/rolling/slider.hpp"

#include "planner/ir/error.hpp"

namespace cleave::aggregates::rolling {
namespace {

class Newest final : public Slider {
 public:
  columns::Column slide(const Movement& /*movement*/, Arguments entering, Arguments /*leaving*/) override {
    return entering[0];
  }
};

}  // namespace

std::unique_ptr<Slider> make_slider(const plan::Aggregate& aggregate) {
  using enum ir::Reducer;
  switch (aggregate.reducer) {
    case Count:
    case CountIf: return slide_count(aggregate);
    case Sum:
    case Mean:
    case Bins: return slide_sum(aggregate);
    case Variance:
    case Deviation:
    case Covariance:
    case Correlation: return slide_moments(aggregate);
    case Min:
    case Max:
      return aggregate.result.scalar == columns::Scalar::Str ? slide_best_row(aggregate) : slide_extreme(aggregate);
    case MinBy:
    case MaxBy:
    case First: return slide_best_row(aggregate);
    case Last: return std::make_unique<Newest>();
    case Quantile:
    case Median:
    case CountDistinct: return slide_ranks(aggregate);
    case Concat: return slide_concat(aggregate);
    case SortedConcat: break;
  }
  throw InternalError("`rolling` has an aggregate of an unordered stream");
}

}  // namespace cleave::aggregates::rolling
