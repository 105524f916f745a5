#include "runtime/reference/evaluator.hpp"
#include "runtime/reference/cancellation.hpp"

#include <algorithm>
#include <array>
#include <limits>

namespace cleave::reference {
namespace {

using ir::Fault;

bool any_null(Operands values) { return std::ranges::any_of(values, &Value::is_null); }

/// One array of the parts' scalars.
Value stacked(const Values& parts) {
  if (any_null(parts)) return {};
  Values elements;
  for (const Value& part : parts) elements.insert(elements.end(), part.scalars().begin(), part.scalars().end());
  return Value(std::move(elements));
}

Definition definition_of(Op function) {
  switch (family_of(function)) {
    case ir::Family::Texts: return text_function(function);
    case ir::Family::Times: return time_function(function);
    case ir::Family::Numbers: break;
  }
  return number_function(function);
}

constexpr bool is_construct(Op op) { return !is_function(op); }

/// `min` or `max` over an empty range.
Value worst(Extreme extreme, Scalar scalar) {
  const bool highest = extreme == Extreme::Least;
  if (is_float(scalar)) return Value((highest ? 1 : -1) * std::numeric_limits<double>::infinity());
  if (scalar == Scalar::Bool) return Value(highest);
  ensure(scalar != Scalar::Str, "text has no highest value");
  const std::int64_t top =
      scalar == Scalar::I32 ? std::numeric_limits<std::int32_t>::max() : std::numeric_limits<std::int64_t>::max();
  return Value(highest ? top : -top - 1);
}

}  // namespace

Value constant_value(const ir::Constant& constant) {
  return std::visit(ir::Overloaded{[](std::monostate) { return Value(); }, [](const auto& x) { return Value(x); }},
                    constant);
}

Evaluator::Evaluator(const ir::Graph& graph)
    : graph_(graph), variables_(graph.variables.size()), counters_(graph.loops.size()) {
  for (const ir::Extern& declaration : graph.externs) externs_.emplace_back(declaration, graph.source);
}

void Evaluator::bind(const ir::Columns& variables, const Values& values) {
  for (std::size_t at = 0; at < variables.size(); ++at) (*this)[variables[at]] = values[at];
}

Values Evaluator::read(const ir::Columns& variables) {
  Values values;
  values.reserve(variables.size());
  for (const ir::VariableId variable : variables) values.push_back((*this)[variable]);
  return values;
}

Value Evaluator::evaluate(const ir::Expr& expr) {
  Cancellation::check();
  if (!ir::is_loop_or_call(*expr)) return compute(*expr);
  if (const auto known = constants_.find(expr); known != constants_.end()) {
    const std::optional<Value>& constant = known->second;
    return constant ? *constant : compute(*expr);
  }
  Value value = compute(*expr);
  constants_[expr] = ir::is_closed(expr) ? std::optional(value) : std::nullopt;
  return value;
}

Value Evaluator::compute(const Expression& expression) {
  using E = const Expression&;
  static constexpr ir::OpCase<Value (*)(Evaluator&, E)> constructs[] = {
      {Op::Constant, [](Evaluator&, E e) { return constant_value(e.constant); }},
      {Op::Variable, [](Evaluator& self, E e) { return self[e.variables[0]]; }},
      {Op::Self, [](Evaluator& self, E) { return Value(self.member_); }},
      {Op::Counter, [](Evaluator& self, E e) { return Value(self.counters_[e.callee]); }},
      {Op::Shared, [](Evaluator& self, E e) { return self.call_kernel(e).front(); }},
      {Op::Let, [](Evaluator& self, E e) { return self.let(e); }},
      {Op::And, [](Evaluator& self, E e) { return self.connective(e, false); }},
      {Op::Or, [](Evaluator& self, E e) { return self.connective(e, true); }},
      {Op::If, [](Evaluator& self, E e) { return self.choice(e); }},
      {Op::Coalesce, [](Evaluator& self, E e) { return self.coalesce(e); }},
      {Op::IsNull, [](Evaluator& self, E e) { return Value(self.evaluate(e.operands[0]).is_null()); }},
      {Op::Try, [](Evaluator& self, E e) { return self.attempt(e); }},
      {Op::Require, [](Evaluator& self, E e) { return self.require(e); }},
      {Op::Stack, [](Evaluator& self, E e) { return stacked(self.evaluate_operands(e)); }},
      {Op::Comprehension, [](Evaluator& self, E e) { return self.comprehension(e); }},
      {Op::Element, [](Evaluator& self, E e) { return self.element(e); }},
      {Op::SumOver, [](Evaluator& self, E e) { return self.reduction(e); }},
      {Op::MinOver, [](Evaluator& self, E e) { return self.reduction(e); }},
      {Op::MaxOver, [](Evaluator& self, E e) { return self.reduction(e); }},
      {Op::ArgMinOver, [](Evaluator& self, E e) { return self.reduction(e); }},
      {Op::ArgMaxOver, [](Evaluator& self, E e) { return self.reduction(e); }},
      {Op::CallKernel, [](Evaluator& self, E e) { return self.call_kernel(e).front(); }},
      {Op::CallExtern, [](Evaluator& self, E e) { return self.externs_[e.callee](self.evaluate_operands(e)); }},
  };
  const auto construct = ir::action_of<constructs, is_construct>(expression.op);
  return construct != nullptr ? construct(*this, expression) : apply(expression);
}

Value Evaluator::let(const Expression& expression) {
  (*this)[expression.variables[0]] = evaluate(expression.operands[0]);
  return evaluate(expression.operands[1]);
}

Value Evaluator::choice(const Expression& expression) {
  return evaluate(expression.operands[evaluate(expression.operands[0]).is_true() ? 1 : 2]);
}

Value Evaluator::coalesce(const Expression& expression) {
  if (Value first = evaluate(expression.operands[0]); !first.is_null()) return first;
  return evaluate(expression.operands[1]);
}

Value Evaluator::attempt(const Expression& expression) {
  try {
    return evaluate(expression.operands[0]);
  } catch (const Stop&) {
    return {};
  }
}

Value Evaluator::require(const Expression& expression) {
  if (Value value = evaluate(expression.operands[0]); !value.is_null()) return value;
  throw Stop{Fault::TotalOverflow, expression.span};
}

Values Evaluator::evaluate_operands(const Expression& expression) {
  Values values;
  values.reserve(expression.operands.size());
  for (const ir::Expr& operand : expression.operands) values.push_back(evaluate(operand));
  return values;
}

/// Spreads null, and goes element by element if the type is an array.
Value Evaluator::apply(const Expression& expression) {
  const Definition function = definition_of(expression.op);
  const std::size_t count = expression.operands.size();
  const auto operand = [&](std::size_t at) { return at < count ? evaluate(expression.operands[at]) : Value(); };
  const std::array<Value, ir::max_parameters> values{operand(0), operand(1), operand(2), operand(3)};
  ensure(count <= values.size(), "a function has too many operands");
  const Operands operands(values.data(), count);
  if (any_null(operands)) return {};
  if (!expression.type.is_array()) return function({expression, operands});

  Values results(expression.type.elements());
  Values scalars(count);
  for (std::size_t index = 0; index < results.size(); ++index) {
    for (std::size_t at = 0; at < count; ++at) {
      scalars[at] = operands[at].is_array() ? operands[at].elements()[index] : operands[at];
    }
    results[index] = function({expression, scalars});
  }
  return Value(std::move(results));
}

/// `and`, which a false operand decides, or `or`, which a true one does.
Value Evaluator::connective(const Expression& expression, bool decisive) {
  bool unknown = false;
  for (const ir::Expr& operand : expression.operands) {
    const Value value = evaluate(operand);
    if (decisive ? value.is_true() : value.is_false()) return Value(decisive);
    unknown = unknown || value.is_null();
  }
  return unknown ? Value() : Value(!decisive);
}

Value Evaluator::comprehension(const Expression& expression) {
  const std::vector<std::int64_t>& shape = expression.type.shape;
  std::int64_t count = 1;
  for (std::size_t dimension = 0; dimension < expression.variables.size(); ++dimension) count *= shape[dimension];
  Values parts;
  parts.reserve(count);
  for (std::int64_t at = 0; at < count; ++at) {
    std::int64_t rest = at;
    for (std::size_t dimension = expression.variables.size(); dimension-- > 0; rest /= shape[dimension]) {
      (*this)[expression.variables[dimension]] = Value(expression.origin[dimension] + rest % shape[dimension]);
    }
    parts.push_back(evaluate(expression.operands[0]));
  }
  return stacked(parts);
}

Value Evaluator::element(const Expression& expression) {
  const Value array = evaluate(expression.operands[0]);
  const std::optional<std::size_t> index = locate(expression, array.is_null());
  return index ? array.elements()[*index] : Value();
}

/// Evaluates an element's subscripts, and gives its place in row-major order; nothing if the element is null. A
/// subscript is judged only once all are known, since a later one may fault or be null.
std::optional<std::size_t> Evaluator::locate(const Expression& element, bool array_is_null) {
  const Expression& array = *element.operands[0];
  std::span<const std::int64_t> origin;
  if (array.op == Op::Variable) origin = graph_[array.variables[0]].origin;
  bool null = array_is_null;
  std::optional<std::string> outside;
  std::size_t index = 0;
  for (std::size_t dimension = 0; dimension < array.type.shape.size(); ++dimension) {
    const Value subscript = evaluate(element.operands[dimension + 1]);
    const std::int64_t begin = origin.empty() ? 0 : origin[dimension];
    const std::int64_t end = begin + array.type.shape[dimension];
    if (subscript.is_null()) {
      null = true;
    } else if (subscript.integer() >= begin && subscript.integer() < end) {
      index = index * (end - begin) + (subscript.integer() - begin);
    } else if (!outside) {
      outside = ir::bounds_detail(subscript.integer(), begin, end);
    }
  }
  if (null) return std::nullopt;
  if (outside) throw Stop{Fault::OutOfBounds, element.span, *outside};
  return index;
}

Value Evaluator::reduction(const Expression& expression) {
  const Value begin = evaluate(expression.operands[0]);
  const Value end = evaluate(expression.operands[1]);
  if (begin.is_null() || end.is_null()) return {};
  // Gives `use` each term before the first null, and tells whether there was no null.
  const auto each_term = [&](auto use) {
    bool whole = true;
    for (std::int64_t index = begin.integer(); index < end.integer(); ++index) {
      (*this)[expression.variables[0]] = Value(index);
      const Value term = evaluate(expression.operands[2]);
      whole = whole && !term.is_null();
      if (whole) use(index, term);
    }
    return whole;
  };

  const Op op = expression.op;
  if (op == Op::SumOver) {
    std::array<Value, 8> lanes;
    lanes.fill(zero(expression.type));
    const auto add_term = [&](std::int64_t index, const Value& term) {
      Value& lane = lanes[(index - begin.integer()) % lanes.size()];
      lane = add(expression, lane, term);
    };
    if (!each_term(add_term)) return {};
    for (std::size_t half = lanes.size() / 2; half > 0; half /= 2) {
      for (std::size_t lane = 0; lane < half; ++lane) lanes[lane] = add(expression, lanes[lane], lanes[lane + half]);
    }
    return lanes[0];
  }

  const Extreme extreme = op == Op::MinOver || op == Op::ArgMinOver ? Extreme::Least : Extreme::Greatest;
  Value best;
  std::int64_t best_index = 0;
  const auto keep_best = [&](std::int64_t index, const Value& term) {
    if (!best.is_null() && !beats(extreme, term, best)) return;
    best = term;
    best_index = index;
  };
  if (!each_term(keep_best)) return {};
  if (op == Op::MinOver || op == Op::MaxOver) return best.is_null() ? worst(extreme, expression.type.scalar) : best;
  if (best.is_null()) throw Stop{Fault::EmptyRange, expression.span};
  return Value(best_index);
}

Values Evaluator::call_kernel(const Expression& call) {
  const ir::Kernel& kernel = graph_.kernels[call.callee];
  bind(kernel.parameters, evaluate_operands(call));
  const auto results_of = [&](const ir::Block& body) {
    for (const ir::VariableId result : kernel.results) (*this)[result] = zero(graph_[result].type);
    run(body);
    return read(kernel.results);
  };
  const auto holds = [&](const ir::Assumption& assumed) {
    return std::ranges::all_of((*this)[assumed.parameter].scalars(), [&](const Value& value) {
      return assumed.low <= value.integer() && value.integer() <= assumed.high;
    });
  };
  try {
    if (std::ranges::all_of(kernel.assumptions, holds)) return results_of(kernel.body);
  } catch (const Stop&) {
    if (kernel.fallback.empty()) throw;
  }
  return results_of(kernel.fallback);
}

void Evaluator::define(const ir::Define& definition) {
  if (definition.targets.size() == 1) {
    (*this)[definition.targets[0]] = evaluate(definition.value);
  } else {
    ensure(definition.value->op == Op::CallKernel, "only a kernel has several results");
    bind(definition.targets, call_kernel(*definition.value));
  }
}

void Evaluator::run(const ir::Block& block) {
  const ir::Overloaded run_step{
      [this](const ir::Define& step) { define(step); },
      [this](const ir::DefineBox& step) {
        Values parts;
        iterate(step.box, [&] { parts.push_back(evaluate(step.value)); });
        (*this)[step.target] = stacked(parts);
      },
      [this](const ir::Declare& step) { (*this)[step.target] = zero(graph_[step.target].type); },
      [this](const ir::Assign& step) { assign(step); },
      [this](const ir::AssignBox& step) { assign_box(step); },
      [this](const ir::For& step) { iterate({&step.index, 1}, [&] { run(step.body); }); },
      [this](const ir::While& step) { repeat(step); },
      [this](const ir::Branch& step) { run(evaluate(step.condition).is_true() ? step.then : step.otherwise); },
  };
  for (const ir::Step& step : block) std::visit(run_step, step.action);
}

void Evaluator::repeat(const ir::While& loop) {
  const auto turn = [&] {
    if (!evaluate(loop.condition).is_true()) return false;
    run(loop.body);
    return true;
  };
  if (!loop.box.empty()) return iterate_while(loop.box.front(), turn);
  while (turn()) continue;
}

void Evaluator::assign(const ir::Assign& step) {
  const Expression& destination = *step.destination;
  if (destination.op == Op::Variable) {
    const Value value = evaluate(step.value);
    (*this)[destination.variables[0]] = value.is_array() ? value : filled(destination.type, value);
    return;
  }
  const std::size_t index = locate(destination).value();
  Value value = evaluate(step.value);
  (*this)[destination.operands[0]->variables[0]].own_elements()[index] = std::move(value);
}

void Evaluator::assign_box(const ir::AssignBox& step) {
  std::vector<std::pair<std::size_t, Value>> writes;
  iterate(step.box, [&] {
    const std::size_t index = locate(*step.destination).value();
    writes.emplace_back(index, evaluate(step.value));
  });
  Values& elements = (*this)[step.destination->operands[0]->variables[0]].own_elements();
  for (auto& [index, value] : writes) elements[index] = std::move(value);
}

void Evaluator::iterate(std::span<const ir::Index> indexes, const std::function<void()>& body) {
  if (indexes.empty()) return body();
  iterate_while(indexes.front(), [&] {
    iterate(indexes.subspan(1), body);
    return true;
  });
}

void Evaluator::iterate_while(const ir::Index& index, const std::function<bool()>& turn) {
  std::int64_t begin = evaluate(index.begin).integer();
  std::int64_t end = evaluate(index.end).integer();
  while (begin < end) {
    (*this)[index.variable] = Value(index.reverse ? --end : begin++);
    if (!turn()) return;
  }
}

}  // namespace cleave::reference
