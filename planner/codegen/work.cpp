#include "planner/codegen/work.hpp"

#include <algorithm>
#include <map>
#include <optional>

namespace cleave::codegen {
namespace {

class WorkEstimator {
 public:
  explicit WorkEstimator(const std::vector<Workload>& kernels) : kernels_(kernels) {}

  Workload estimate(const graph::Block& steps) {
    found_.operations = cost(steps);
    return found_;
  }

 private:
  /// For a bound that depends on the data.
  static constexpr double unknown_turns = 16;

  /// A typical value of an integer: each index is taken at the middle of its range.
  [[nodiscard]] std::optional<double> typical(const graph::Expr& expression) const {
    using graph::Op;
    if (const auto* whole = std::get_if<std::int64_t>(&expression->constant); whole && expression->op == Op::Constant) {
      return static_cast<double>(*whole);
    }
    if (expression->op == Op::Variable) {
      const auto known = values_.find(expression->variables[0]);
      return known == values_.end() ? std::nullopt : known->second;
    }
    if (expression->operands.size() != 2) return std::nullopt;
    const auto left = typical(expression->operands[0]);
    const auto right = typical(expression->operands[1]);
    if (!left || !right) return std::nullopt;
    switch (expression->op) {
      case Op::Add: return *left + *right;
      case Op::Subtract: return *left - *right;
      case Op::Multiply: return *left * *right;
      case Op::FloorDivide: return *left / std::max(*right, 1.0);
      case Op::Min: return std::min(*left, *right);
      case Op::Max: return std::max(*left, *right);
      default: return std::nullopt;
    }
  }

  double turns(const graph::Index& index) {
    const auto begin = typical(index.begin);
    const auto end = typical(index.end);
    if (!begin || !end) return unknown_turns;
    const auto step = static_cast<double>(index.step);
    const double count = std::max((*end - *begin) / step, 1.0);
    values_[index.variable] = *begin + (count - 1) / 2 * step;
    return count;
  }

  double cost(const graph::Expr& expression) {
    using graph::Op;
    const Op op = expression->op;
    const std::vector<graph::Expr>& operands = expression->operands;
    if (op == Op::Variable || op == Op::Constant) return 0;
    if (op >= Op::SumOver && op <= Op::ArgMaxOver) {
      const double count = turns({expression->variables[0], operands[0], operands[1]});
      return count * (1 + cost(operands[2]));
    }
    const auto elements = static_cast<double>(expression->type.is_array() ? expression->type.elements() : 1);
    if (op == Op::Comprehension) {
      double count = 1;
      for (std::size_t axis = 0; axis < expression->variables.size(); ++axis) {
        count *= static_cast<double>(expression->type.shape[axis]);
      }
      return elements + count * cost(operands[0]);
    }
    constexpr double library_call = 20;
    double total = elements * (op >= Op::Exp && op <= Op::Erfc ? library_call : 1);
    for (const graph::Expr& operand : operands) total += cost(operand);
    if (op == Op::CallKernel) {
      const Workload& callee = kernels_.at(expression->callee);
      total += callee.operations;
      found_.threaded = found_.threaded || callee.threaded;
      found_.calls_extern = found_.calls_extern || callee.calls_extern;
    }
    found_.calls_extern = found_.calls_extern || op == Op::CallExtern;
    return total;
  }

  double cost(const std::vector<graph::Index>& box, const std::vector<graph::Expr>& expressions) {
    double count = 1;
    double total = 1;
    for (const graph::Index& index : box) {
      total += cost(index.begin) + cost(index.end);
      count *= turns(index);
    }
    for (const graph::Expr& expression : expressions) total += count * cost(expression);
    return total + count;
  }

  double cost(const graph::Block& steps) {
    double total = 0;
    for (const graph::Step& step : steps) {
      total += std::visit(
          graph::Overloaded{
              [&](const graph::Declare&) { return 0.0; },
              [&](const graph::Define& define) {
                values_[define.targets[0]] = typical(define.value);
                return cost(define.value);
              },
              [&](const graph::DefineBox& define) { return cost(define.box, {define.value}); },
              [&](const graph::Assign& assign) { return cost(assign.destination) + cost(assign.value); },
              [&](const graph::AssignBox& assign) { return cost(assign.box, {assign.destination, assign.value}); },
              [&](const graph::For& loop) {
                found_.threaded = found_.threaded || loop.threaded;
                const double count = turns(loop.index);
                return cost(loop.index.begin) + cost(loop.index.end) + count * (1 + cost(loop.body));
              },
              [&](const graph::Branch& branch) {
                return cost(branch.condition) + std::max(cost(branch.then), cost(branch.otherwise));
              }},
          step.action);
    }
    return total;
  }

  const std::vector<Workload>& kernels_;
  std::map<graph::VariableId, std::optional<double>> values_;
  Workload found_;
};

}  // namespace

Workload estimate_workload(const graph::Block& steps, const std::vector<Workload>& kernels) {
  return WorkEstimator(kernels).estimate(steps);
}

}  // namespace cleave::codegen
