#include "planner/kernels/transforms/bounds_checks.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <span>
#include <sstream>

#include "planner/ir/mistake.hpp"
#include "planner/kernels/analysis/affine.hpp"

namespace cleave::kernels {
namespace {

using ir::Expr;
using ir::Expression;
using ir::Op;
using ir::VariableId;

/// The values of the indexes at which control may arrive somewhere. Only if the region is Affine does it surely arrive
/// at each, and only then is a subscript that is out of bounds there the program's mistake.
struct Reach {
  Region region;
  std::vector<VariableId> indexes{};  ///< Outermost first.

  [[nodiscard]] Reach under(const Region& guard) const { return {region.intersect(guard), indexes}; }
  [[nodiscard]] Reach under_unknown_guard() const { return {{region.points, Form::Partial}, indexes}; }
  [[nodiscard]] Reach over(VariableId index, const Region& values) const {
    Reach inner = under(values);
    inner.indexes.push_back(index);
    return inner;
  }
};

struct Subscript {
  std::optional<Function> function;
  std::int64_t begin = 0;
  std::int64_t end = 0;

  [[nodiscard]] bool is_affine() const { return function && function->form == Form::Affine; }
};

std::string to_string(const isl::val& value) {
  std::ostringstream text;
  text << value;
  return text.str();
}

class Checker {
 public:
  explicit Checker(const ir::Graph& graph) : graph_(graph), scope_(graph, context_) {}

  void check(ir::Kernel& kernel) {
    context_.renew_budget();
    for (const VariableId parameter : kernel.parameters) scope_.declare(parameter);
    check(kernel.body, {scope_.everywhere()});
  }

 private:
  void check(ir::Block& block, const Reach& reach) {
    for (ir::Step& step : block) {
      context_.renew_budget();
      try {
        std::visit([&](auto& action) { check(action, reach); }, step.action);
      } catch (const isl::exception&) {
        // Out of budget: what is left of the step stays unproven, and is checked as it runs.
        continue;
      }
    }
    context_.renew_budget();
  }

  void check(ir::Define& step, const Reach& reach) {
    check(step.value, reach);
    if (step.targets.size() == 1) return scope_.define(step.targets[0], step.value);
    for (const VariableId target : step.targets) scope_.declare(target);
  }

  void check(ir::DefineBox& step, const Reach& reach) { check(step.value, enter(step.box, reach)); }

  void check(ir::Declare& /*step*/, const Reach& /*reach*/) {}

  void check(ir::Assign& step, const Reach& reach) {
    check(step.destination, reach);
    check(step.value, reach);
  }

  void check(ir::AssignBox& step, const Reach& reach) {
    const Reach inner = enter(step.box, reach);
    check(step.destination, inner);
    check(step.value, inner);
  }

  void check(ir::For& step, const Reach& reach) { check(step.body, enter({&step.index, 1}, reach)); }

  /// Any turn may be the last, so no later one is sure to be reached.
  void check(ir::While& step, const Reach& reach) {
    const Reach inner = enter(step.box, reach).under_unknown_guard();
    check(step.condition, inner);
    check(step.body, inner.under(scope_.condition(step.condition).holds));
  }

  void check(ir::Branch& step, const Reach& reach) {
    check(step.condition, reach);
    const Condition condition = scope_.condition(step.condition);
    check(step.then, reach.under(condition.holds));
    check(step.otherwise, reach.under(condition.fails));
  }

  Reach enter(std::span<ir::Index> box, Reach reach) {
    for (ir::Index& index : box) {
      check(index.begin, reach);
      check(index.end, reach);
      reach = reach.over(index.variable, scope_.index(index.variable, index.begin, index.end));
    }
    return reach;
  }

  /// Replaces the expression by a copy with its elements marked, since an expression may be shared between places.
  void check(Expr& expression, const Reach& reach) {
    if (!has_element(expression)) return;
    Expression marked = *expression;
    for (std::size_t at = 0; at < marked.operands.size(); ++at) {
      check(marked.operands[at], reach_of_operand(marked, at, reach));
    }
    if (marked.op == Op::Element) marked.proven = prove(marked, reach);
    expression = make(std::move(marked));
  }

  static bool has_element(const Expr& expression) {
    return expression->op == Op::Element || std::ranges::any_of(expression->operands, has_element);
  }

  /// Also introduces the variables that the expression binds for that operand.
  Reach reach_of_operand(const Expression& expression, std::size_t at, const Reach& reach) {
    const std::vector<Expr>& operands = expression.operands;
    switch (expression.op) {
      case Op::Let:
        if (at == 1) scope_.define(expression.variables[0], operands[0]);
        return reach;
      case Op::If:
      case Op::And:
      case Op::Or: {
        if (at == 0) return reach;
        const Condition first = scope_.condition(operands[0]);
        return reach.under(at == 1 && expression.op != Op::Or ? first.holds : first.fails);
      }
      case Op::Coalesce: return at == 0 ? reach : reach.under_unknown_guard();
      case Op::Try: return reach.under_unknown_guard();
      case Op::Comprehension: {
        Reach inner = reach;
        for (std::size_t dimension = 0; dimension < expression.variables.size(); ++dimension) {
          const VariableId index = expression.variables[dimension];
          const std::int64_t begin = expression.origin[dimension];
          inner = inner.over(index, scope_.index(index, begin, begin + expression.type.shape[dimension]));
        }
        return inner;
      }
      case Op::SumOver:
      case Op::MinOver:
      case Op::MaxOver:
      case Op::ArgMinOver:
      case Op::ArgMaxOver:
        if (at < 2) return reach;
        return reach.over(expression.variables[0], scope_.index(expression.variables[0], operands[0], operands[1]));
      // An operand that is evaluated less often than assumed here cannot make a proof wrong.
      default: return reach;
    }
  }

  std::vector<Subscript> subscripts_of(const Expression& element) {
    const Expression& array = *element.operands[0];
    std::vector<std::int64_t> origin;
    if (array.op == Op::Variable) origin = graph_[array.variables[0]].origin;
    origin.resize(array.type.shape.size());
    std::vector<Subscript> subscripts;
    subscripts.reserve(origin.size());
    for (std::size_t dimension = 0; dimension < origin.size(); ++dimension) {
      subscripts.push_back({scope_.function(element.operands[dimension + 1]), origin[dimension],
                            origin[dimension] + array.type.shape[dimension]});
    }
    return subscripts;
  }

  bool prove(const Expression& element, const Reach& reach) {
    context_.renew_budget();
    const std::vector<Subscript> subscripts = subscripts_of(element);
    // With a null array or subscript no bound is checked, which makes the null a guard.
    const bool surely_checked = reach.region.form == Form::Affine && !element.type.optional;
    bool proven = true;
    for (std::size_t dimension = 0; dimension < subscripts.size(); ++dimension) {
      const Subscript& subscript = subscripts[dimension];
      if (!subscript.function) {
        proven = false;
        continue;
      }
      const isl::set faulty =
          reach.region.points.intersect(scope_.outside(subscript.function->value, subscript.begin, subscript.end));
      if (faulty.is_empty()) {
        proven = proven && !scope_.may_overflow(element.operands[dimension + 1], reach.region.points);
        continue;
      }
      if (surely_checked && subscript.is_affine()) refuse(element, subscripts, reach.indexes, faulty);
      proven = false;
    }
    return proven;
  }

  /// Shows the faulty access with the least indexes.
  [[noreturn]] void refuse(const Expression& element, const std::vector<Subscript>& subscripts,
                           const std::vector<VariableId>& indexes, isl::set faulty) {
    // One point gives the indexes and, after them, the affine subscripts.
    isl::id_list ids(context_.get(), 0);
    for (const VariableId index : indexes) ids = ids.add(scope_.id(index));
    for (const Subscript& subscript : subscripts) {
      if (!subscript.is_affine()) continue;
      const isl::id id(context_.get(), fmt::format("subscript{}", ids.size()));
      faulty = faulty.intersect(subscript.function->value.bind(id));
      ids = ids.add(id);
    }
    const isl::multi_id tuple(isl::space::unit(context_.get()).add_unnamed_tuple(ids.size()), ids);
    const isl::multi_val point =
        faulty.unbind_params(tuple).project_out_all_params().lexmin().sample_point().multi_val();

    int next = 0;
    std::string when;
    for (const VariableId index : indexes) {
      when += fmt::format("{} {} = {}", when.empty() ? " when" : ",", graph_[index].name, to_string(point.at(next++)));
    }
    std::vector<std::string> values;
    std::vector<std::string> bounds;
    for (const Subscript& subscript : subscripts) {
      values.push_back(subscript.is_affine() ? to_string(point.at(next++)) : "_");
      bounds.push_back(fmt::format("{}..{}", subscript.begin, subscript.end));
    }
    const Expression& array = *element.operands[0];
    const std::string cause =
        fmt::format("`{}[{}]` is outside {}{}", array.op == Op::Variable ? graph_[array.variables[0]].name : "(...)",
                    fmt::join(values, ", "), fmt::join(bounds, ", "), when);
    throw ir::Mistake(graph_.source, element.span, cause,
                      "keep the subscript in bounds: narrow the range, or guard it with `if`");
  }

  const ir::Graph& graph_;
  IslContext context_;
  AffineScope scope_;
};

}  // namespace

ir::Graph check_subscripts(ir::Graph graph) {
  if (graph.kernels.empty()) return graph;
  Checker checker(graph);
  for (ir::Kernel& kernel : graph.kernels) checker.check(kernel);
  return graph;
}

}  // namespace cleave::kernels
