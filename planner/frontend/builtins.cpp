#include "planner/frontend/builtins.hpp"

#include <algorithm>
#include <limits>
#include <map>
#include <numbers>
#include <utility>
#include <variant>

#include "planner/frontend/aggregates.hpp"
#include "planner/frontend/decimals.hpp"
#include "planner/frontend/expressions.hpp"
#include "planner/frontend/hashing.hpp"
#include "planner/frontend/hints.hpp"
#include "planner/frontend/locations.hpp"
#include "planner/frontend/signatures.hpp"
#include "planner/frontend/times.hpp"
#include "planner/ir/type_rules.hpp"
#include "planner/ir/wording.hpp"

namespace cleave::frontend {
namespace {

using Call = syntax::Expression;

struct Conversion {
  Scalar to;
};
/// Checked by a rule of its own.
using Special = Expr (*)(Scope&, const Call&);
using Builtin = std::variant<Op, Conversion, Special>;

/// Each argument is coerced before the next is checked, so that the first error in the text is the one reported.
std::vector<Expr> fixed_arguments(Scope& scope, const Call& call, std::span<const ir::Slot> parameters) {
  std::vector<Expr> arguments;
  arguments.reserve(call.operands.size());
  for (std::size_t index = 0; index < call.operands.size(); ++index) {
    arguments.push_back(
        coerce_argument(check_expression(scope, call.operands[index]), parameters[index], index, call.text));
  }
  return arguments;
}

Expr call_by_signature(Scope& scope, const Call& call, Op op) {
  const ir::Signature& signature = info(op).signature.value();
  const std::span<const ir::Slot> parameters = signature.parameters.list();
  check_arity(call, parameters.size() - signature.omissible, parameters.size());
  if (signature.generic_count() != 0) {
    return apply_generic(op, call.text, check_expressions(scope, call.operands), call.span);
  }
  return apply_checked(op, call.span, fixed_arguments(scope, call, parameters));
}

Expr conversion(Scope& scope, const Call& call, Scalar to) {
  check_arity(call, 1, 1);
  const Value value = check_expression(scope, call.operands[0]);
  const bool of_decimal = is_decimal(value.type().scalar) && ir::is_number(to);
  if (!value.is_null() && !of_decimal && !converts(value.type(), to)) {
    fail(call.span, fmt::format("cannot convert {} to {}", describe(value), call.text),
         hint_for(value.type(), {to, ir::is_number(to) ? value.type().shape : std::vector<std::int64_t>()}));
  }
  return convert(value, to, call.span);
}

Expr time(Scope& scope, const Call& call) {
  check_arity(call, 1, 3);
  return time_from(check_expressions(scope, call.operands), call.span);
}

Expr truncation(Scope& scope, const Call& call) {
  check_arity(call, 2, 3);
  return truncated_time(check_expressions(scope, call.operands), call.span);
}

Expr spelling(Scope& scope, const Call& call) {
  check_arity(call, 1, 3);
  return call.operands.size() == 1 ? conversion(scope, call, Scalar::Str)
                                   : formatted_value(check_expressions(scope, call.operands), call.span);
}

Expr decimal(Scope& scope, const Call& call) {
  check_arity(call, 2, 2);
  const Values values = check_expressions(scope, call.operands);
  const Scalar to = decimal_with_digits(constant_integer(values[1], "the scale of a decimal"), values[1].span());
  if (is_temporal(values[0].type().scalar)) {
    fail(call.span, fmt::format("cannot convert {} to a decimal", describe(values[0])),
         hint_for(values[0].type(), {to}));
  }
  return convert(values[0], to, call.span);
}

Expr attempt(Scope& scope, const Call& call) {
  check_arity(call, 1, 1);
  const Expr operand = settle(check_expression(scope, call.operands[0]));
  return apply(Op::Try, {operand->type.scalar, operand->type.shape, true}, call.span, {operand});
}

Expr hash(Scope& scope, const Call& call) {
  if (call.operands.empty()) fail(call.span, "`hash` takes at least 1 argument, not 0");
  check_arity(call, 1, call.operands.size());
  return hash_of(check_expressions(scope, call.operands), "an argument of `hash`", call.span);
}

Expr mathematical_constant(Scope& /*scope*/, const Call& call) {
  check_arity(call, 0, 0);
  return constant(Scalar::F64, call.text == "pi" ? std::numbers::pi : std::numeric_limits<double>::infinity(),
                  call.span);
}

Expr pieces(Scope& /*scope*/, const Call& call) {
  fail(call.span, fmt::format("`{}` gives rows, not a value", call.text),
       fmt::format("write `explode piece in {}(...)`", call.text));
}

Expr needs_range(Scope& /*scope*/, const Call& call) {
  fail(call.span, fmt::format("`{}` needs a range", call.text),
       fmt::format("write `{}(a[i] for i in 0..N)`", call.text));
}

const std::map<std::string, Builtin>& builtins() {
  static const std::map<std::string, Builtin> table = [] {
    std::map<std::string, Builtin> named{{"time", &time},
                                         {"truncate", &truncation},
                                         {"str", &spelling},
                                         {"try", &attempt},
                                         {"decimal", &decimal},
                                         {"size", &cluster_size},
                                         {"split", &pieces},
                                         {"words", &pieces},
                                         {"elements", &pieces},
                                         {"argmin", &needs_range},
                                         {"argmax", &needs_range},
                                         {"hash", &hash},
                                         {"pi", &mathematical_constant},
                                         {"inf", &mathematical_constant}};
    for (const Op op : ir::all_ops) {
      if (info(op).notation == ir::Notation::Function) named.try_emplace(std::string(info(op).name), op);
    }
    for (const Scalar to : ir::all_scalars) {
      if (is_number(to)) named.try_emplace(std::string(info(to).name), Conversion{to});
    }
    return named;
  }();
  return table;
}

std::optional<Op> reduction_named(std::string_view name) {
  const auto* const found =
      std::ranges::find_if(ir::all_ops, [&](Op op) { return runs_over_range(op) && info(op).name == name; });
  return found == ir::all_ops.end() ? std::nullopt : std::optional(*found);
}

Expr reduction(Scope& scope, const Call& call, Op op) {
  const bool gives_index = op == Op::ArgMinOver || op == Op::ArgMaxOver;
  if (gives_index && call.indexes.size() > 1) {
    fail(call.indexes[1].name.span, fmt::format("`{}` takes one index", call.text),
         "run one index over all the elements, and split it with `//` and `%`");
  }
  const ValueBlock block(scope.values);
  std::vector<ir::Index> indexes;
  indexes.reserve(call.indexes.size());
  for (const syntax::Index& index : call.indexes) indexes.push_back(check_index(scope, index, true));
  Expr term = settle(check_expression(scope, call.operands[0]));
  const Scalar written = term->type.scalar;
  if (is_decimal(written) && !term->type.is_array()) term = units_of(term);
  if (term->type.is_array() || !ir::is_number(term->type.scalar)) {
    fail(term->span, fmt::format("a term of `{}` must be a number, but this is {}", call.text, describe(Value{term})),
         hint_for_number(term->type));
  }
  for (; !indexes.empty(); indexes.pop_back()) {
    const ir::Index& index = indexes.back();
    const bool optional = term->type.optional || index.begin->type.optional || index.end->type.optional;
    term = ir::make({.op = op,
                     .type = {gives_index ? Scalar::I64 : term->type.scalar, {}, optional},
                     .span = call.span,
                     .operands = {index.begin, index.end, term},
                     .variables = {index.variable}});
  }
  return gives_index ? term : from_units(term, written);
}

}  // namespace

Expr call_builtin(Scope& scope, const Call& call) {
  check_function_name(scope, call);
  const std::optional<Op> over_range = reduction_named(call.text);
  if (over_range && !call.indexes.empty()) return reduction(scope, call, *over_range);
  const auto builtin = builtins().find(call.text);
  if (is_aggregate(call.text) && (builtin == builtins().end() || call.operands.size() == 1)) {
    if (scope.aggregates) return scope.aggregates->call(call);
    fail(call.span, fmt::format("the aggregate `{}` cannot be used here", call.text),
         over_range
             ? fmt::format("it belongs directly in `group`; over an array, write `{}(a[i] for i in 0..N)`", call.text)
         : call.text == "concat" ? "it belongs directly in `group`; to join two texts, write `a + b`"
                                 : "it belongs directly in `group`");
  }
  return std::visit(ir::Overloaded{
                        [&](Op op) { return call_by_signature(scope, call, op); },
                        [&](const Conversion& target) { return conversion(scope, call, target.to); },
                        [&](Special special) { return special(scope, call); },
                    },
                    builtin->second);
}

void check_function_name(const Scope& scope, const Call& call) {
  if (scope.function(call.text) || builtins().contains(call.text) || is_aggregate(call.text)) return;
  if (scope.context.functions.find(call.text)) {
    fail(call.span, fmt::format("`{}` cannot call itself", call.text), "use a `for` loop in a kernel");
  }
  std::vector<std::string> candidates = scope.context.functions.names();
  for (const auto& entry : builtins()) candidates.push_back(entry.first);
  for (std::string& name : aggregate_names()) {
    if (!builtins().contains(name)) candidates.push_back(std::move(name));
  }
  unknown(call.span, "function", call.text, candidates);
}

void check_arity(const Call& call, std::size_t fewest, std::size_t most) {
  if (!call.indexes.empty()) {
    fail(call.span, fmt::format("`{}` cannot run over a range", call.text),
         "the built-in `sum`, `min`, `max`, `argmin` and `argmax` can");
  }
  const std::size_t given = call.operands.size();
  if (given >= fewest && given <= most) return;
  const std::string wanted = fewest == most
                                 ? counted(most, "argument")
                                 : fmt::format("{} {} {} arguments", fewest, fewest + 1 == most ? "or" : "to", most);
  fail(call.span, fmt::format("`{}` takes {}, not {}", call.text, wanted, given));
}

std::vector<Expr> scalar_arguments(Scope& scope, const Call& call, const std::vector<Scalar>& parameters) {
  check_arity(call, parameters.size(), parameters.size());
  return fixed_arguments(scope, call, std::vector<ir::Slot>(parameters.begin(), parameters.end()));
}

}  // namespace cleave::frontend
