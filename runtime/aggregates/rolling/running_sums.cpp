#include "runtime/aggregates/rolling/running_sums.hpp"

#include <limits>

namespace cleave::aggregates::rolling {

void RunningFloatSums::change_by_product(std::size_t index, Exact::Factor left, Exact::Factor right, Way way) {
  Aside& sum = put_aside(index);
  left.negative = left.negative != (way == Way::Out);
  sum.finite.add_product(left, right);
  try_pair(index, sum);
}

Exact RunningFloatSums::exact(std::size_t index) const {
  const Parts parts = pairs_[index];
  Exact sum;
  if (!std::isnan(parts.high)) {
    sum.add(parts.high);
    sum.add(parts.low);
    return sum;
  }
  const Aside& wide = aside_.at(index);
  if (wide.above == 0 && wide.below == 0) return wide.finite;
  if (wide.above != 0) sum.add(std::numeric_limits<double>::infinity());
  if (wide.below != 0) sum.add(-std::numeric_limits<double>::infinity());
  return sum;
}

void RunningFloatSums::change_aside(std::size_t index, double term, Way way) {
  Aside& sum = put_aside(index);
  if (std::isfinite(term)) {
    sum.finite.add(way == Way::In ? term : -term);
  } else {
    const int step = way == Way::In ? 1 : -1;
    if (!(term < 0)) sum.above += step;
    if (!(term > 0)) sum.below += step;
  }
  try_pair(index, sum);
}

RunningFloatSums::Aside& RunningFloatSums::put_aside(std::size_t index) {
  const auto [entry, is_new] = aside_.try_emplace(index);
  if (is_new) {
    entry->second.finite = exact(index);
    pairs_[index].high = std::numeric_limits<double>::quiet_NaN();
  }
  return entry->second;
}

void RunningFloatSums::try_pair(std::size_t index, const Aside& sum) {
  if (sum.above != 0 || sum.below != 0) return;
  const auto pair = sum.finite.as_pair();
  if (!pair) return;
  pairs_[index] = {(*pair)[0], (*pair)[1]};
  aside_.erase(index);
}

}  // namespace cleave::aggregates::rolling
