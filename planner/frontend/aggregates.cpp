#include "planner/frontend/aggregates.hpp"

#include <algorithm>
#include <utility>

#include "planner/frontend/builtins.hpp"
#include "planner/frontend/expressions.hpp"
#include "planner/frontend/hints.hpp"

namespace cleave::frontend {
namespace {

using ir::Reducer;

struct Signature {
  Reducer reducer;
  std::size_t arity;
};

const std::map<std::string, Signature>& signatures() {
  static const std::map<std::string, Signature> table{
      {"count", {Reducer::Count, 1}},
      {"count_if", {Reducer::CountIf, 1}},
      {"count_distinct", {Reducer::CountDistinct, 1}},
      {"sum", {Reducer::Sum, 1}},
      {"mean", {Reducer::Mean, 1}},
      {"variance", {Reducer::Variance, 1}},
      {"stddev", {Reducer::Deviation, 1}},
      {"median", {Reducer::Median, 1}},
      {"covariance", {Reducer::Covariance, 2}},
      {"correlation", {Reducer::Correlation, 2}},
      {"concat", {Reducer::Concat, 2}},
      {"min", {Reducer::Min, 1}},
      {"max", {Reducer::Max, 1}},
      {"min_by", {Reducer::MinBy, 2}},
      {"max_by", {Reducer::MaxBy, 2}},
      {"quantile", {Reducer::Quantile, 2}},
      {"first", {Reducer::First, 1}},
      {"last", {Reducer::Last, 1}},
      {"bins", {Reducer::Bins, 3}},
  };
  return table;
}

Expr numbers(const Value& value, const syntax::Expression& call, bool arrays_too) {
  Expr checked = settle(value);
  const Scalar scalar = value.type().scalar;
  if (!(ir::is_number(scalar) || is_decimal(scalar)) || (value.type().is_array() && !arrays_too)) {
    fail(value.span(), fmt::format("`{}` needs a number, but this is {}", call.text, describe(value)),
         call.text == "median" && !value.type().is_array() ? "`quantile(x, 0.5)` takes any type"
                                                           : hint_for_number(value.type()));
  }
  return checked;
}

double fraction(const Value& value) {
  const std::optional<double> known = float_of(coerce(value, {Scalar::F64}, "the fraction of `quantile`"));
  if (!known || !(*known >= 0 && *known <= 1)) {
    fail(value.span(), "the fraction of `quantile` must be a constant from 0 to 1", "the median is 0.5");
  }
  return *known;
}

std::string separator(const Value& value) {
  const Expr text = coerce(value, {Scalar::Str}, "the separator of `concat`");
  if (const auto* known = std::get_if<std::string>(&text->constant)) return *known;
  fail(value.span(), "the separator of `concat` must be a constant", "`a + b` joins two texts of one row");
}

std::vector<Expr> row_arguments(Reducer reducer, const syntax::Expression& call, const Values& values) {
  switch (reducer) {
    case Reducer::CountIf: return {coerce_scalar(values[0], Scalar::Bool, "a condition")};
    case Reducer::Sum:
    case Reducer::Mean:
    case Reducer::Variance:
    case Reducer::Deviation: return {numbers(values[0], call, true)};
    case Reducer::Median: return {numbers(values[0], call, false)};
    case Reducer::Covariance:
    case Reducer::Correlation: return {numbers(values[0], call, false), numbers(values[1], call, false)};
    case Reducer::Concat:
    case Reducer::SortedConcat: return {coerce_scalar(values[0], Scalar::Str, "argument 1 of `concat`")};
    case Reducer::Quantile: return {settle(values[0])};
    case Reducer::Bins: {
      const std::int64_t count = constant_count(values[0], "the number of bins");
      const Expr index = coerce_scalar(values[1], Scalar::I64, "the index of a bin");
      return {
          ir::make({.op = Op::Within, .type = index->type, .span = call.span, .operands = {index}, .constant = count}),
          numbers(values[2], call, true)};
    }
    case Reducer::Count:
    case Reducer::CountDistinct:
    case Reducer::Min:
    case Reducer::Max:
    case Reducer::MinBy:
    case Reducer::MaxBy:
    case Reducer::First:
    case Reducer::Last: break;
  }
  std::vector<Expr> arguments(values.size());
  std::ranges::transform(values, arguments.begin(), settle);
  return arguments;
}

/// That of integers or decimals is null on overflow.
Type sum_type(const Type& term) {
  if (is_decimal(term.scalar)) return {term.scalar, term.shape, true};
  const bool integer = ir::is_integer(term.scalar);
  return {integer ? Scalar::I64 : Scalar::F64, term.shape, integer};
}

}  // namespace

bool is_aggregate(const std::string& name) { return signatures().contains(name); }

std::vector<std::string> aggregate_names() {
  std::vector<std::string> names;
  for (const auto& entry : signatures()) names.push_back(entry.first);
  return names;
}

VariableId Operands::column(const Expr& value, const std::string& role) {
  if (value->op == Op::Variable) return value->variables[0];
  const auto [entry, fresh] = known_.try_emplace(ir::fingerprint(value));
  if (fresh) {
    entry->second = graph_.add({role, value->type});
    define(entry->second, value);
  }
  return entry->second;
}

void Operands::define(VariableId column, Expr value) {
  steps_.emplace_back(ir::Define{{column}, std::move(value)});
  defined_.push_back(column);
}

Expr Aggregates::call(const syntax::Expression& call) {
  auto [reducer, arity] = signatures().at(call.text);
  const bool joins = reducer == Reducer::Concat;
  if (joins && !ordered_) reducer = Reducer::SortedConcat;
  check_arity(call, reducer == Reducer::Count ? 0 : arity, arity);
  if (!ordered_ && needs_order(reducer)) {
    fail(call.span, fmt::format("`{}` needs an ordered stream, and this one has no order", call.text),
         "put `sort` before the operator, or use `min_by` or `max_by`");
  }
  const Values values = check_expressions(row_, call.operands);
  std::vector<Expr> arguments = row_arguments(reducer, call, values);
  const Type declared = result_type(reducer, arguments);
  for (Expr& argument : arguments) argument = guarded(argument);
  ir::Aggregate aggregate{.reducer = reducer,
                          .fraction = reducer == Reducer::Quantile ? fraction(values[1]) : 0,
                          .separator = joins ? separator(values[1]) : ""};
  for (const Expr& argument : arguments) {
    aggregate.arguments.push_back(operands_.column(argument, fmt::format("argument of {}", call.text)));
  }
  const bool sums = reducer == Reducer::Sum || reducer == Reducer::Bins;
  const Type type = sums ? declared : result_type(reducer, arguments);
  Expr result = row_.context.graph.read(result_of(std::move(aggregate), call.text, type), call.span);
  // The null of a guard is never aggregated, so it does not show in the type.
  if (!type.optional || (declared.optional && !sums)) return result;
  return ir::make({.op = Op::Require, .type = {type.scalar, type.shape}, .span = call.span, .operands = {result}});
}

void Aggregates::assign_to(const std::string& column) {
  for (auto one = aggregates_.rbegin(); one != aggregates_.rend() && one->column.empty(); ++one) one->column = column;
}

/// An argument that may fault is null in the rows that do not pass `when`.
Expr Aggregates::guarded(const Expr& argument) const {
  if (!when_ || !ir::may_fault(argument)) return argument;
  const Type type{argument->type.scalar, argument->type.shape, true};
  const Expr passes = row_.context.graph.read(*when_, argument->span);
  const Expr null = ir::make({.op = Op::Constant, .type = type, .span = argument->span});
  return ir::make({.op = Op::If, .type = type, .span = argument->span, .operands = {passes, argument, null}});
}

Type Aggregates::result_type(Reducer reducer, const std::vector<Expr>& arguments) const {
  const bool optional = !keyed_ || std::ranges::any_of(arguments, [](const Expr& one) { return one->type.optional; });
  switch (reducer) {
    case Reducer::Count:
    case Reducer::CountIf:
    case Reducer::CountDistinct: return {Scalar::I64};
    case Reducer::Sum: return sum_type(arguments[0]->type);
    case Reducer::Mean: return {Scalar::F64, arguments[0]->type.shape, optional};
    case Reducer::Variance:
    case Reducer::Deviation:
    case Reducer::Median:
    case Reducer::Covariance:
    case Reducer::Correlation: return {Scalar::F64, arguments[0]->type.shape, true};
    case Reducer::Bins: {
      const Type& term = arguments[1]->type;
      const std::int64_t count = std::get<std::int64_t>(arguments[0]->constant);
      return sum_type(array_of({term.scalar, term.shape}, {count}, arguments[0]->span));
    }
    case Reducer::Min:
    case Reducer::Max:
    case Reducer::MinBy:
    case Reducer::MaxBy:
    case Reducer::Quantile:
    case Reducer::Concat:
    case Reducer::SortedConcat:
    case Reducer::First:
    case Reducer::Last: break;
  }
  return {arguments[0]->type.scalar, arguments[0]->type.shape, optional};
}

VariableId Aggregates::result_of(ir::Aggregate aggregate, const std::string& name, const Type& type) {
  const auto [entry, fresh] =
      known_.try_emplace({aggregate.reducer, aggregate.arguments, aggregate.fraction, aggregate.separator});
  if (!fresh) return entry->second;
  ir::Graph& graph = row_.context.graph;
  std::vector<std::string> arguments;
  arguments.reserve(aggregate.arguments.size());
  for (const VariableId argument : aggregate.arguments) {
    arguments.push_back(has_column(graph[argument].name) ? graph[argument].name : "...");
  }
  aggregate.result = entry->second = graph.add({fmt::format("{}({})", name, fmt::join(arguments, ", ")), type});
  aggregates_.push_back(std::move(aggregate));
  return entry->second;
}

}  // namespace cleave::frontend
