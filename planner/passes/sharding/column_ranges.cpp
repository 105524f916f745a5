#include "planner/passes/sharding/column_ranges.hpp"

#include <algorithm>
#include <cstdint>
#include <utility>
#include <variant>
#include <vector>

namespace cleave::passes {
namespace {

using namespace ir;
using kernels::Interval;

class RangeFinder {
 public:
  explicit RangeFinder(const Graph& graph) {
    for (const Node& node : graph.nodes) std::visit([this](const auto& op) { learn(op); }, node.op);
  }

  ColumnRanges take() && { return std::move(known_); }

 private:
  Interval operator[](VariableId column) const { return range_of(known_, column); }

  void learn(const auto& /*op*/) {}
  void learn(const Range& range) { known_[range.value] = Interval::of_index(of(range.begin), of(range.end)); }
  void learn(const Explode& explode) {
    if (explode.pieces != Pieces::Range) return;
    known_[explode.element] = Interval::of_index((*this)[explode.arguments[0]], (*this)[explode.arguments[1]]);
  }
  void learn(const Map& map) {
    for (const RowStep& step : map.steps) {
      const auto* const define = std::get_if<Define>(&step);
      if (define != nullptr && define->targets.size() == 1) known_[define->targets[0]] = of(define->value);
    }
  }
  void learn(const Join& join) { copy(join.appended); }
  void learn(const IntervalJoin& join) { copy(join.appended); }
  void learn(const Lookup& lookup) { copy(lookup.appended); }
  void learn(const AsOfLookup& lookup) { copy(lookup.appended); }
  void learn(const Union& both) {
    for (std::size_t at = 0; at < both.merged.size(); ++at) {
      known_[both.merged[at]] = hull((*this)[both.left[at]], (*this)[both.right[at]]);
    }
  }
  void learn(const Carry& carry) { copy(pair_up(carry.from, carried_[carry.slot] = carry.to)); }
  void learn(const Leave& leave) { copy(pair_up(carried_.at(leave.slot), leave.to)); }

  void copy(const std::vector<Copy>& copies) {
    for (const Copy& one : copies) known_[one.to] = (*this)[one.from];
  }

  [[nodiscard]] Interval of(const Expr& value) const {
    if (value->type.is_array() || (value->type.scalar != Scalar::I32 && value->type.scalar != Scalar::I64)) return {};
    if (value->op == Op::Variable) return (*this)[value->variables[0]];
    if (const auto* integer = std::get_if<std::int64_t>(&value->constant); integer && value->op == Op::Constant) {
      return {*integer, *integer};
    }
    std::vector<Interval> operands(value->operands.size());
    std::ranges::transform(value->operands, operands.begin(), [this](const Expr& operand) { return of(operand); });
    return kernels::apply_to_intervals(value->op, value->type.scalar, operands).values;
  }

  ColumnRanges known_;
  std::map<std::size_t, Columns> carried_;  ///< By slot.
};

}  // namespace

ColumnRanges find_column_ranges(const Graph& graph) { return RangeFinder(graph).take(); }

}  // namespace cleave::passes
