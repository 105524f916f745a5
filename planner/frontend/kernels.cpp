#include "planner/frontend/kernels.hpp"

#include <algorithm>
#include <optional>
#include <utility>

#include "planner/frontend/breaks.hpp"
#include "planner/frontend/expressions.hpp"
#include "planner/frontend/lexer.hpp"
#include "planner/frontend/signatures.hpp"

namespace cleave::frontend {
namespace {

/// `exit` is that of the innermost loop around the block, if any.
ir::Block check_steps(Scope& scope, const syntax::Block& block, LoopExit* exit);

/// Appends to a block what one written step becomes.
class StepChecker {
 public:
  StepChecker(Scope& scope, ir::Block& block, SourceSpan span, LoopExit* exit)
      : scope_(scope), block_(block), span_(span), exit_(exit) {}

  void operator()(const syntax::Assign& let) {
    const Assigned assigned = check_assign(scope_, let);
    // A constant stays one, so that it can give a later box its bounds.
    if (assigned.value->op == Op::Constant) return scope_.bind(let.targets[0], {assigned.value});
    ir::Define define{{}, assigned.value};
    for (std::size_t i = 0; i < let.targets.size(); ++i) {
      define.targets.push_back(scope_.declare(let.targets[i], assigned.types[i]));
    }
    if (let.targets.size() == 1) scope_.binding(let.targets[0]).definition = assigned.value;
    emit(std::move(define));
  }

  void operator()(const syntax::LetBox& let) {
    Box box;
    Expr value;
    {
      const ValueBlock block(scope_.values);
      box = check_box(scope_, let.box);
      value = settle(check_expression(scope_, let.value));
    }
    if (value->type.is_array()) {
      fail(value->span, fmt::format("an element of `{}` cannot be {}", let.name.text, describe(Value{value})),
           "give the box an index for each dimension");
    }
    const VariableId target = scope_.declare(let.name, array_of(value->type, box.shape, let.name.span));
    if (std::ranges::any_of(box.origin, [](std::int64_t lowest) { return lowest != 0; })) {
      scope_.context.graph.variables[static_cast<std::size_t>(target)].origin = box.origin;
    }
    emit(ir::DefineBox{target, std::move(box.indexes), value});
  }

  void operator()(const syntax::Var& var) {
    std::optional<Type> type;
    if (var.type) type = check_type(scope_, *var.type);
    std::optional<Value> first;
    if (var.value) first = check_expression(scope_, var.value);
    if (!type) type = settle(*first)->type;
    check_kernel_type(*type, var.name.span);
    const VariableId target = scope_.declare(var.name, *type, true);
    emit(ir::Declare{target});
    if (first) emit(ir::Assign{scope_.context.graph.read(target, var.name.span), stored(*first, *type, var.name)});
  }

  void operator()(const syntax::Store& store) {
    check_assignable(scope_, store.name);
    const ValueBlock block(scope_.values);
    std::vector<ir::Index> box = declare(store.box);
    const Expr destination = check_expression(scope_, store.destination).expr;
    if (destination->op != Op::Variable && destination->op != Op::Element) {
      fail(store.name.span, "a row or slice cannot be assigned to",
           fmt::format("store its elements, as in `{}[i in 0..N] = ...`, with an index for each dimension",
                       format_name(store.name.text)));
    }
    if (destination->type.optional) {
      fail(destination->span, "the subscripts of a destination cannot be null", "replace null with `??`");
    }
    const Expr value = stored(check_value(store), destination->type, store.name);
    if (box.empty()) return emit(ir::Assign{destination, value});
    emit(ir::AssignBox{std::move(box), destination, value});
  }

  void operator()(const syntax::For& loop) {
    const Nesting nesting(scope_.context.depth, span_, loop.indexes.size());
    const ValueBlock block(scope_.values);
    std::vector<ir::Index> indexes = declare(loop.indexes);
    LoopExit exit(scope_.context);
    ir::Block body = check_body(loop.body, exit);
    const Expr stays = exit.not_taken();
    for (; !indexes.empty(); indexes.pop_back()) {
      ir::Block inner = std::exchange(body, {});
      body.push_back(stays ? ir::Step{ir::While{{indexes.back()}, stays, std::move(inner)}, span_}
                           : ir::Step{ir::For{indexes.back(), std::move(inner)}, span_});
    }
    block_.push_back(std::move(body[0]));
  }

  void operator()(const syntax::While& loop) {
    const Nesting nesting(scope_.context.depth, span_);
    Expr condition = check_condition(scope_, loop.condition);
    LoopExit exit(scope_.context);
    ir::Block body = check_body(loop.body, exit);
    if (const Expr stays = exit.not_taken()) {
      condition = ir::make({.op = Op::And, .type = condition->type, .span = span_, .operands = {stays, condition}});
    }
    emit(ir::While{{}, condition, std::move(body)});
  }

  void operator()(const syntax::Break& /*step*/) { emit(exit_->take(span_)); }

  void operator()(const syntax::Branch& branch) {
    const Nesting nesting(scope_.context.depth, span_);
    emit(ir::Branch{check_condition(scope_, branch.condition), check_steps(scope_, branch.then, exit_),
                    check_steps(scope_, branch.otherwise, exit_)});
  }

 private:
  void emit(decltype(ir::Step::action) action) { block_.push_back({std::move(action), span_}); }

  /// Also declares the flag of the body's `break`s, if it has any.
  ir::Block check_body(const syntax::Block& written, LoopExit& exit) {
    ir::Block body = check_steps(scope_, written, &exit);
    if (const std::optional<VariableId> flag = exit.flag()) emit(ir::Declare{*flag});
    exit.skip_after_breaks(body);
    return body;
  }

  std::vector<ir::Index> declare(const std::vector<syntax::Index>& written) {
    std::vector<ir::Index> indexes;
    indexes.reserve(written.size());
    for (const syntax::Index& index : written) indexes.push_back(check_index(scope_, index));
    return indexes;
  }

  /// In `total += if c then 1 else 0` too, the arms take the type of the destination.
  Value check_value(const syntax::Store& store) {
    const syntax::Expression& value = *store.value;
    if (value.form != syntax::Form::Binary || value.operands[0] != store.destination) {
      return check_expression(scope_, store.value);
    }
    Values operands = check_expressions(scope_, value.operands);
    operands[1] = with_arms_for(operands[1], operands[0].type().scalar);
    return {apply_generic(value.op, value.text, operands, value.span)};
  }

  /// A scalar fills an array.
  static Expr stored(const Value& value, const Type& type, const syntax::Name& name) {
    return coerce(value, value.type().is_array() ? type : Type{type.scalar},
                  fmt::format("a value for `{}`", name.text));
  }

  Scope& scope_;
  ir::Block& block_;
  SourceSpan span_;
  LoopExit* exit_;
};

ir::Block check_steps(Scope& scope, const syntax::Block& block, LoopExit* exit) {
  const ValueBlock names(scope.values);
  ir::Block steps;
  for (const syntax::Step& step : block) std::visit(StepChecker(scope, steps, step.span, exit), step.action);
  return steps;
}

}  // namespace

ir::Block check_block(Scope& scope, const syntax::Block& block) { return check_steps(scope, block, nullptr); }

void check_kernel_type(const Type& type, SourceSpan span) {
  if (type.optional) fail(span, "a kernel holds no optional value", "leave out any `?`, and replace null with `??`");
  if (!ir::is_number(type.scalar) && !is_decimal(type.scalar) && type.scalar != Scalar::Bool) {
    fail(span, fmt::format("a kernel works on numbers, bool and arrays, not {}", ir::to_string(type)),
         "convert it to a number, or use an `fn`");
  }
}

void check_assignable(Scope& scope, const syntax::Name& name) {
  if (!scope.binding(name).assignable) {
    fail(name.span, fmt::format("`{}` cannot change", name.text), "only results and `var`s can; copy it into one");
  }
}

}  // namespace cleave::frontend
