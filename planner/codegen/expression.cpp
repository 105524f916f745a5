#include "planner/codegen/expression.hpp"

#include <algorithm>
#include <span>
#include <utility>

#include "planner/codegen/constants.hpp"
#include "planner/codegen/scalar.hpp"
#include "planner/codegen/searches.hpp"
#include "planner/codegen/slices.hpp"
#include "planner/codegen/speculation.hpp"
#include "planner/ir/op_table.hpp"
#include "planner/kernels/analysis/queries.hpp"

namespace cleave::codegen {
namespace {

using ir::Expr;
using ir::Expression;
using ir::Op;
using ir::Scalar;

bool is_text(const Expr& expression) { return expression->type.scalar == Scalar::Str; }

bool maps_elements(const Expression& expression) { return expression.type.is_array() && is_elementwise(expression.op); }

/// Appends the elements of an array literal, if they are all constants.
bool list_constants(const Expression& expression, std::vector<std::string>& elements) {
  if (expression.op == Op::Stack) {
    return std::ranges::all_of(expression.operands, [&](const Expr& part) { return list_constants(*part, elements); });
  }
  const Scalar scalar = expression.type.scalar;
  if (expression.op != Op::Constant) return false;
  if (const auto* whole = std::get_if<std::int64_t>(&expression.constant)) {
    elements.push_back(integer(*whole, scalar).code);
  } else if (const auto* real = std::get_if<double>(&expression.constant)) {
    elements.push_back(float_literal(*real, scalar));
  } else {
    return false;
  }
  return true;
}

Value constant(Body& body, const Expression& expression) {
  const Scalar scalar = expression.type.scalar;
  return std::visit(
      ir::Overloaded{
          [&](std::monostate) { return Value{.code = body.local(c_type(expression.type)), .null = "1"}; },
          [&](std::int64_t value) { return integer(value, scalar); },
          [&](double value) { return Value{float_literal(value, scalar)}; },
          [&](const std::string& value) { return Value{body.local("static const cl_text", text_literal(value))}; }},
      expression.constant);
}

/// A local for a result that is assigned in several places.
Value declare_result(Body& body, const ir::Type& type) {
  return {.code = body.local(c_type(type)), .null = type.optional ? body.local("cl_u8", "1") : ""};
}

void assign_result(Body& body, Value& result, const Value& value) {
  body.line("{} = {};", result.code, value.code);
  if (!result.null.empty()) body.line("{} = {};", result.null, value.null_flag());
  result.borrow(value);
}

template <class Write>
void unless(Body& body, const std::string& null, Write write) {
  if (!null.empty()) body.open("if (!{})", null);
  write();
  if (!null.empty()) body.close();
}

std::string any_null(std::span<const Value> values) {
  std::string null;
  for (const Value& value : values) null = either(null, value.null);
  return null;
}

std::vector<Value> evaluate_all(Body& body, std::span<const Expr> expressions) {
  std::vector<Value> values;
  for (const Expr& expression : expressions) values.push_back(evaluate(body, expression));
  return values;
}

std::vector<Value> evaluate_arguments(Body& body, const Expression& call) {
  std::vector<Value> values;
  values.reserve(call.operands.size());
  for (const Expr& argument : call.operands) values.push_back(evaluate_in_place(body, argument));
  return values;
}

/// The scalar that `compute` gives, or null if an operand is.
template <class Compute>
Value strictly(Body& body, const ir::Type& type, std::span<const Value> operands, Compute compute) {
  const std::string null = any_null(operands);
  if (null.empty()) {
    Value value = compute();
    value.code = body.local(c_type(type), value.code);
    return value;
  }
  Value result = declare_result(body, {.scalar = type.scalar, .optional = true});
  unless(body, null, [&] { assign_result(body, result, compute()); });
  return result;
}

std::string is_true(const Value& value) {
  return value.null.empty() ? value.code : fmt::format("(!{} && {})", value.null, value.code);
}

/// `and` and `or`. Either operand decides the result by being `decisive`.
Value connect(Body& body, const Expression& expression, bool decisive) {
  if (std::optional<Value> found = search_among_values(body, expression)) return *std::move(found);
  const auto decides = [decisive](Value value) {
    if (!decisive) value.code = "!" + value.code;
    return is_true(value);
  };
  const Value left = evaluate(body, expression.operands[0]);
  if (expression.proven) {
    const Value right = evaluate(body, expression.operands[1]);
    return {body.local("cl_u8", fmt::format("{} {} {}", left.code, decisive ? '|' : '&', right.code))};
  }
  const std::string decided = body.local("cl_u8", decides(left));
  Value result{.code = decisive ? decided : fmt::format("(!{})", decided)};
  if (expression.type.optional) result.null = body.local("cl_u8", "0");
  body.open("if (!{})", decided);
  const Value right = evaluate(body, expression.operands[1]);
  body.line("{} = {};", decided, decides(right));
  if (!result.null.empty()) {
    body.line("{} = !{} && ({} | {});", result.null, decided, left.null_flag(), right.null_flag());
  }
  body.close();
  return result;
}

/// An `if` whose arms may both be computed.
Value select_arm(Body& body, const Expression& expression) {
  const std::vector<Value> values = evaluate_all(body, expression.operands);
  const std::string chosen = fmt::format("cl_select_{}({}, {}, {})", suffix(expression.type.scalar), values[0].code,
                                         values[1].code, values[2].code);
  return {.code = body.local(c_type(expression.type), chosen), .range = hull(values[1].range, values[2].range)};
}

/// Whether it is `if a > b then a else b` or its like, which is one instruction if the C has it in that very form.
bool picks_what_it_compares(const Expression& choice) {
  const Expression& test = *choice.operands[0];
  if (choice.op != Op::If || (test.op != Op::Less && test.op != Op::Greater) || test.type.optional) return false;
  if (!is_number(choice.type.scalar) || has_part(choice.operands[0], ir::is_loop_or_call)) return false;
  return std::ranges::is_permutation(test.operands, std::span(choice.operands).subspan(1), kernels::same);
}

Value pick_compared(Body& body, const Expression& choice) {
  const Expression& test = *choice.operands[0];
  const std::vector<Value> values = evaluate_all(body, test.operands);
  const std::size_t then = kernels::same(choice.operands[1], test.operands[0]) ? 0 : 1;
  const std::string picked = fmt::format("{} {} {} ? {} : {}", values[0].code, info(test.op).name, values[1].code,
                                         values[then].code, values[1 - then].code);
  return {.code = body.local(c_type(choice.type), picked), .range = hull(values[0].range, values[1].range)};
}

Value choose(Body& body, const Expression& expression) {
  if (std::optional<Value> found = search_among_steps(body, expression)) return *std::move(found);
  if (picks_what_it_compares(expression)) return pick_compared(body, expression);
  if (expression.proven) return select_arm(body, expression);
  const Value first = evaluate(body, expression.operands[0]);
  const bool coalesces = expression.op == Op::Coalesce;
  Value result = declare_result(body, expression.type);
  body.open("if ({})", coalesces ? "!" + first.null_flag() : is_true(first));
  const Value one = coalesces ? first : evaluate(body, expression.operands[1]);
  assign_result(body, result, one);
  body.otherwise();
  const Value other = evaluate(body, expression.operands.back());
  assign_result(body, result, other);
  body.close();
  result.range = hull(one.range, other.range);
  return result;
}

Value attempt(Body& body, const Expression& expression) {
  Value result = declare_result(body, {expression.type.scalar, expression.type.shape, true});
  const std::string outer = std::exchange(body.handler, body.name("caught"));
  assign_result(body, result, evaluate(body, expression.operands[0]));
  body.line("{}:;", std::exchange(body.handler, outer));
  return result;
}

std::vector<Value> subscripts(Body& body, const Expression& element) {
  const bool outer = std::exchange(body.in_proof, element.proven);
  std::vector<Value> values = evaluate_all(body, std::span(element.operands).subspan(1));
  body.in_proof = outer;
  return values;
}

std::string offset_of(Body& body, const Expression& element, std::span<const Value> indexes) {
  const Expression& array = *element.operands[0];
  std::vector<std::int64_t> origin;
  if (array.op == Op::Variable) origin = body.graph[array.variables[0]].origin;
  origin.resize(indexes.size());
  std::string offset;
  for (std::size_t axis = 0; axis < indexes.size(); ++axis) {
    const std::int64_t extent = array.type.shape[axis];
    if (!element.proven) check_bounds(body, indexes[axis], origin[axis], origin[axis] + extent, element.span);
    std::string index = indexes[axis].code;
    if (origin[axis] != 0) index = fmt::format("({} - {})", index, integer(origin[axis]).code);
    offset = axis == 0 ? index : fmt::format("({} * {} + {})", offset, extent, index);
  }
  return offset;
}

Value element(Body& body, const Expression& expression) {
  const Value array = evaluate_in_place(body, expression.operands[0]);
  const std::vector<Value> indexes = subscripts(body, expression);
  const Value missing{.null = either(array.null, any_null(indexes))};
  return strictly(body, expression.type, {&missing, 1}, [&] {
    return Value{.code = fmt::format("{}[{}]", array.code, offset_of(body, expression, indexes)), .range = array.range};
  });
}

/// Calls a kernel with a pointer to each of its results, and returns their null flag.
std::string call_kernel(Body& body, const Expression& expression, const std::vector<std::string>& results) {
  const std::size_t top = body.scratch_top;
  const std::vector<Value> operands = evaluate_arguments(body, expression);
  const Callee& callee = body.callees.at(expression.callee);
  std::string call = fmt::format("kernel_{}(call, {}", expression.callee, body.lend(callee));
  for (std::size_t at = 0; at < operands.size(); ++at) {
    call += ", " + (expression.operands[at]->type.is_array() ? body.argument(operands[at]) : operands[at].code);
  }
  for (std::size_t at = 0; at < results.size(); ++at) {
    const bool is_array = body.graph[body.graph.kernels[expression.callee].results[at]].type.is_array();
    call += ", " + body.argument({.code = results[at], .transient = is_array});
  }
  call += ")";
  std::string null = any_null(operands);
  unless(body, null, [&] { callee.may_fault ? body.leave_if(call) : body.line("{};", call); });
  body.scratch_top = top;
  return null;
}

/// Calls a kernel whose first result, at least, is wanted at `first`.
std::string call_for_first(Body& body, const Expression& expression, const std::string& first) {
  std::vector<std::string> results{first};
  for (const ir::VariableId result : std::span(body.graph.kernels[expression.callee].results).subspan(1)) {
    results.push_back(body.reserve(body.graph[result].type).code);
  }
  return call_kernel(body, expression, results);
}

/// Evaluates the operands of an element-by-element operation as far as they must be, and returns their elements at the
/// index `at`. Operations that cannot fault are left to be fused into that loop; fusing others would reorder faults.
std::vector<Value> elements_of_operands(Body& body, const Expression& expression) {
  std::vector<Value> elements;
  for (const Expr& operand : expression.operands) {
    if (maps_elements(*operand) && !is_integer(operand->type.scalar) && !faults_itself(*operand)) {
      const std::vector<Value> inner = elements_of_operands(body, *operand);
      elements.push_back({.code = apply(body, *operand, inner).code, .null = any_null(inner)});
    } else {
      elements.push_back(evaluate_in_place(body, operand));
      if (operand->type.is_array()) elements.back().code += "[at]";
    }
  }
  return elements;
}

std::string map_elements(Body& body, const Expression& expression, const std::string& destination) {
  const std::vector<Value> elements = elements_of_operands(body, expression);
  std::string null = any_null(elements);
  if (!null.empty()) null = body.local("cl_u8", null);
  unless(body, null, [&] {
    body.open("for (cl_i64 at = 0; at < {}; ++at)", expression.type.elements());
    body.line("{}[at] = {};", destination, apply(body, expression, elements).code);
    body.close();
  });
  return null;
}

/// Evaluates the part of an array with this number, and returns its null flag.
std::string fill_part(Body& body, const Expr& part, const std::string& array, const std::string& number) {
  if (part->type.is_array()) {
    return evaluate_into(body, part, fmt::format("({} + {} * {}L)", array, number, part->type.elements()));
  }
  const Value value = evaluate(body, part);
  body.line("{}[{}] = {};", array, number, value.code);
  return value.null;
}

std::string comprehend(Body& body, const Expression& expression, const std::string& destination) {
  std::string null = expression.type.optional ? body.local("cl_u8", "0") : "";
  std::string number = "0";
  for (std::size_t axis = 0; axis < expression.variables.size(); ++axis) {
    const std::int64_t extent = expression.type.shape[axis];
    const Value begin = integer(expression.origin.empty() ? 0 : expression.origin[axis]);
    const Value index = body.open_loop(expression.variables[axis], begin, integer(begin.range.low + extent));
    number = fmt::format("({} * {} + ({} - {}))", number, extent, index.code, begin.code);
  }
  const std::string missing = fill_part(body, expression.operands[0], destination, number);
  if (!null.empty() && !missing.empty()) body.line("{} |= {};", null, missing);
  for (std::size_t axis = 0; axis < expression.variables.size(); ++axis) body.close();
  return null;
}

Value write_let(Body& body, const Expression& let) {
  const bool may_be_the_result = let.type.is_array() && !makes_array(let.operands[1]);
  body.bound[let.variables[0]] = (may_be_the_result ? evaluate : evaluate_in_place)(body, let.operands[0]);
  return evaluate(body, let.operands[1]);
}

Value write_require(Body& body, const Expression& expression) {
  Value value = evaluate(body, expression.operands[0]);
  body.fail_if(value.null_flag(), ir::Fault::TotalOverflow, expression.span);
  value.null.clear();
  return value;
}

Value constant_table(Body& body, const Expression& stack) {
  std::vector<std::string> elements;
  list_constants(stack, elements);
  Value table{body.name("table")};
  body.line("static const {} {}[] = {{{}}};", c_type(stack.type.scalar), table.code, fmt::join(elements, ", "));
  return table;
}

Value reduce_over_range(Body& body, const Expression& expression) {
  const std::vector<Value> bounds = evaluate_all(body, std::span(expression.operands).first(2));
  Value result;
  const auto write = [&] {
    result = strictly(body, expression.type, bounds, [&] { return reduce(body, expression, bounds[0], bounds[1]); });
  };
  should_gather_doubts(body, expression) ? gather_doubts(body, write) : write();
  return result;
}

Value scalar_from_kernel(Body& body, const Expression& call) {
  Value result{.code = body.local(c_type(call.type)), .transient = true};
  result.null = call_for_first(body, call, "&" + result.code);
  return result;
}

Value scalar_from_extern(Body& body, const Expression& call) {
  const std::vector<Value> values = evaluate_arguments(body, call);
  return strictly(body, call.type, values, [&] { return call_extern(call, values); });
}

/// A comprehension always `makes_array`, and so goes to `evaluate_into`.
constexpr bool has_construct_writer(Op op) { return !is_function(op) && op != Op::Comprehension; }

constexpr ir::OpCase<Value (*)(Body&, const Expression&)> construct_writers[] = {
    {Op::Constant, constant},
    {Op::Variable, [](Body& body, const Expression& e) { return body.bound.at(e.variables[0]); }},
    {Op::Self, [](Body& body, const Expression&) { return Value{body.local("cl_i64", "call->member")}; }},
    {Op::Counter,
     [](Body& body, const Expression& e) {
       return Value{body.local("cl_i64", fmt::format("call->counters[{}]", e.callee))};
     }},
    {Op::Shared, read_constant},
    {Op::Let, write_let},
    {Op::And, [](Body& body, const Expression& e) { return connect(body, e, false); }},
    {Op::Or, [](Body& body, const Expression& e) { return connect(body, e, true); }},
    {Op::If, choose},
    {Op::Coalesce, choose},
    {Op::IsNull, [](Body& body, const Expression& e) { return Value{evaluate(body, e.operands[0]).null_flag()}; }},
    {Op::Try, attempt},
    {Op::Require, write_require},
    {Op::Stack, constant_table},
    {Op::Element, element},
    {Op::SumOver, reduce_over_range},
    {Op::MinOver, reduce_over_range},
    {Op::MaxOver, reduce_over_range},
    {Op::ArgMinOver, reduce_over_range},
    {Op::ArgMaxOver, reduce_over_range},
    {Op::CallKernel, scalar_from_kernel},
    {Op::CallExtern, scalar_from_extern},
};

Value dispatch(Body& body, const Expr& pointer) {
  const Expression& expression = *pointer;
  if (expression.op != Op::Let && makes_array(pointer)) {
    Value room = body.reserve(expression.type);
    room.null = evaluate_into(body, pointer, room.code);
    return room;
  }
  if (!is_function(expression.op)) {
    return ir::action_of<construct_writers, has_construct_writer>(expression.op)(body, expression);
  }
  const std::vector<Value> values = evaluate_all(body, expression.operands);
  return strictly(body, expression.type, values, [&] { return apply(body, expression, values); });
}

/// Whether temporary texts that are made for this expression may be left over, and useless, once it has its value.
bool ends_texts(const Expr& expression) {
  const auto makes_text = [](const Expression& part) {
    return part.op == Op::CallExtern ||
           (part.type.scalar == Scalar::Str && part.op != Op::Variable && part.op != Op::Constant);
  };
  if (is_text(expression) || (expression->op != Op::Try && std::ranges::none_of(expression->operands, is_text))) {
    return false;
  }
  return has_part(expression, makes_text);
}

}  // namespace

bool makes_array(const Expr& expression) {
  if (!expression->type.is_array()) return false;
  if (expression->op == Op::Let) return !is_text(expression->operands[0]) && makes_array(expression->operands[1]);
  std::vector<std::string> elements;
  if (expression->op == Op::Stack) return !list_constants(*expression, elements);
  return maps_elements(*expression) || expression->op == Op::Comprehension || expression->op == Op::CallKernel;
}

Value evaluate(Body& body, const Expr& expression) {
  const std::size_t top = body.scratch_top;
  const std::string texts = ends_texts(expression) ? body.local("cl_size", "call->texts") : "";
  Value value = dispatch(body, expression);
  if (!texts.empty()) body.line("call->texts = {};", texts);
  if (!expression->type.is_array()) body.scratch_top = top;
  return value;
}

std::string evaluate_into(Body& body, const Expr& expression, const std::string& destination) {
  const std::size_t top = body.scratch_top;
  std::string null;
  if (!makes_array(expression)) {
    const Value value = evaluate(body, expression);
    null = value.null;
    unless(body, null, [&] { body.copy(expression->type, destination, value.code); });
  } else if (expression->op == Op::Let) {
    body.bound[expression->variables[0]] = evaluate_in_place(body, expression->operands[0]);
    null = evaluate_into(body, expression->operands[1], destination);
  } else if (expression->op == Op::Stack) {
    for (std::size_t part = 0; part < expression->operands.size(); ++part) {
      null = either(null, fill_part(body, expression->operands[part], destination, std::to_string(part)));
    }
  } else if (expression->op == Op::Comprehension) {
    null = comprehend(body, *expression, destination);
  } else if (expression->op == Op::CallKernel) {
    null = call_for_first(body, *expression, destination);
  } else {
    null = map_elements(body, *expression, destination);
  }
  body.scratch_top = top;
  return null;
}

void define(Body& body, const ir::Define& definition, const Room& room) {
  const ir::VariableId first = definition.targets.at(0);
  if (definition.targets.size() > 1) {
    std::vector<std::string> results;
    for (const ir::VariableId target : definition.targets) {
      const ir::Type& type = body.graph[target].type;
      const Value& value = body.bound[target] =
          type.is_array() ? room(target) : Value{.code = body.local(c_type(type)), .transient = true};
      results.push_back(type.is_array() ? value.code : "&" + value.code);
    }
    const std::string null = call_kernel(body, *definition.value, results);
    for (const ir::VariableId target : definition.targets) body.bound[target].null = null;
  } else if (makes_array(definition.value)) {
    Value value = room(first);
    value.null = evaluate_into(body, definition.value, value.code);
    body.bound[first] = value;
  } else {
    Value value = evaluate(body, definition.value);
    if (!definition.value->type.is_array()) value.code = body.local(c_type(definition.value->type), value.code);
    body.bound[first] = value;
  }
}

std::string element_offset(Body& body, const Expression& element) {
  return offset_of(body, element, subscripts(body, element));
}

std::string element_in_memory(Body& body, const Expression& element) {
  return fmt::format("{}[{}]", body.bound.at(element.operands[0]->variables[0]).code, element_offset(body, element));
}

Value evaluate_bound(Body& body, const Expr& bound) {
  Value value = evaluate(body, bound);
  value.code = body.local("cl_i64", value.code);
  return value;
}

Expr stand_in(Body& body, std::size_t number, const ir::Type& type, const std::string& code) {
  const auto variable = static_cast<ir::VariableId>(body.graph.variables.size() + number);
  body.bound[variable] = {code};
  return ir::make({.op = Op::Variable, .type = type, .variables = {variable}});
}

}  // namespace cleave::codegen
