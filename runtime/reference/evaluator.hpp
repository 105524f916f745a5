#pragma once

#include <functional>
#include <optional>
#include <span>
#include <unordered_map>
#include <vector>

#include "planner/ir/graph.hpp"
#include "runtime/reference/foreign.hpp"
#include "runtime/reference/functions.hpp"

namespace cleave::reference {

Value constant_value(const ir::Constant& constant);

/// The meaning of expressions and kernels. Each variable is bound at one place and nothing recurses, so one slot for
/// each serves as the whole environment.
class Evaluator {
 public:
  /// Loads the graph's externs.
  explicit Evaluator(const ir::Graph& graph);

  Value& operator[](ir::VariableId variable) { return variables_[static_cast<std::size_t>(variable)]; }
  void bind(const ir::Columns& variables, const Values& values);
  Values read(const ir::Columns& variables);

  /// Sets what `self` is.
  void act_as(std::size_t member) { member_ = static_cast<std::int64_t>(member); }
  void set_counter(std::size_t loop, std::int64_t round) { counters_[loop] = round; }

  /// These throw a Stop for a fault.
  Value evaluate(const ir::Expr& expr);
  void define(const ir::Define& definition);

 private:
  Value compute(const Expression& expression);
  Values evaluate_operands(const Expression& expression);
  Value apply(const Expression& expression);
  Value connective(const Expression& expression, bool decisive);
  Value let(const Expression& expression);
  Value choice(const Expression& expression);
  Value coalesce(const Expression& expression);
  Value attempt(const Expression& expression);
  Value require(const Expression& expression);
  Value comprehension(const Expression& expression);
  Value element(const Expression& expression);
  std::optional<std::size_t> locate(const Expression& element, bool array_is_null = false);
  Value reduction(const Expression& expression);
  Values call_kernel(const Expression& call);

  void run(const ir::Block& block);
  void repeat(const ir::While& loop);
  void assign(const ir::Assign& step);
  void assign_box(const ir::AssignBox& step);
  void iterate(std::span<const ir::Index> indexes, const std::function<void()>& body);
  /// Stops once a turn gives false.
  void iterate_while(const ir::Index& index, const std::function<bool()>& turn);

  const ir::Graph& graph_;
  Values variables_;
  std::vector<std::int64_t> counters_;
  /// For each loop or call that has run, its value if that is the same everywhere.
  std::unordered_map<ir::Expr, std::optional<Value>> constants_;
  std::int64_t member_ = 0;
  std::vector<ForeignFunction> externs_;
};

}  // namespace cleave::reference
