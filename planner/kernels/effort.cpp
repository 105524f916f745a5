#include "planner/kernels/effort.hpp"

#include <algorithm>

namespace cleave::kernels::front {
namespace {

constexpr double unknown_trips = 100;
constexpr double division_work = 8;
constexpr double strided_access_work = 6;
constexpr double call_work = 1000;

/// Where code stands among its loops.
struct Frequency {
  double times = 1;
  std::optional<VariableId> innermost{};

  [[nodiscard]] Frequency inside(VariableId index, const Expr& begin, const Expr& end) const {
    const Shift from = as_shift(begin);
    const Shift to = as_shift(end);
    const bool known = from.base && to.base ? same(from.base, to.base) : from.base == to.base;
    const double trips = known ? static_cast<double>(to.offset) - static_cast<double>(from.offset) : unknown_trips;
    return {times * std::max(trips, 0.0), index};
  }
};

double own_work(const Expression& expression, const Frequency& frequency) {
  const Op op = expression.op;
  if (op == Op::Constant || op == Op::Variable || op == Op::Let) return 0;
  if (op == Op::CallKernel || op == Op::CallExtern || !is_storable(expression.type)) return call_work;
  if ((op >= Op::Exp && op <= Op::Erfc) || op == Op::Round) return costly_work;
  if (op == Op::Divide || op == Op::FloorDivide || op == Op::Modulo || op == Op::Sqrt) return division_work;
  if (op == Op::Element) {
    const auto moves = [&](const Expr& subscript) {
      return frequency.innermost && mentions(subscript, *frequency.innermost);
    };
    const bool strided = std::any_of(expression.operands.begin() + 1, expression.operands.end() - 1, moves);
    return strided ? strided_access_work : 1;
  }
  // An index plus a constant becomes part of an address.
  return expression.proven && (op == Op::Add || op == Op::Subtract) ? 0 : 1;
}

Effort effort_at(const Expr& expression, const Frequency& frequency) {
  const std::vector<Expr>& operands = expression->operands;
  const double times = frequency.times * (operands.empty() ? 1 : static_cast<double>(expression->type.elements()));
  Effort effort{times * own_work(*expression, frequency), times, 1};
  for (const Expr& operand : operands) {
    Frequency inner = frequency;
    if (expression->op == Op::Comprehension) inner = {times, expression->variables.back()};
    if (is_reduction(expression->op) && &operand == &operands.back()) {
      inner = frequency.inside(expression->variables[0], operands[0], operands[1]);
    }
    effort += effort_at(operand, inner);
  }
  return effort;
}

Effort effort_at(const Step& step, Frequency frequency) {
  const auto enter = [&](const Index& index) { frequency = frequency.inside(index.variable, index.begin, index.end); };
  std::visit(
      [&](const auto& action) {
        if constexpr (requires { action.box; }) std::ranges::for_each(action.box, enter);
      },
      step.action);
  Effort effort{.size = 1};
  for (const Expr* expression : expressions_in(step)) effort += effort_at(*expression, frequency);
  if (const auto* loop = std::get_if<graph::For>(&step.action)) enter(loop->index);
  for (const Block* block : blocks_in(step)) {
    for (const Step& inner : *block) effort += effort_at(inner, frequency);
  }
  return effort;
}

}  // namespace

Effort& Effort::operator+=(const Effort& other) {
  work += other.work;
  repeats = std::max(repeats, other.repeats);
  size += other.size;
  return *this;
}

Effort effort_of(const Expr& expression) { return effort_at(expression, {}); }

Effort effort_of(const Step& step) { return effort_at(step, {}); }

Effort effort_of(const Block& block) {
  Effort effort;
  for (const Step& step : block) effort += effort_of(step);
  return effort;
}

double traffic_of(const graph::Type& array) {
  constexpr std::size_t first_cache = 16 << 10;
  constexpr std::size_t second_cache = 512 << 10;
  const std::size_t bytes = array.bytes();
  return static_cast<double>(array.elements()) * (bytes <= first_cache ? 2 : bytes <= second_cache ? 12 : 48);
}

}  // namespace cleave::kernels::front
