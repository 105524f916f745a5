// The operator that carries state from row to row: `scan`.

#include <algorithm>
#include <optional>
#include <utility>
#include <vector>

#include "planner/frontend/exactness.hpp"
#include "planner/frontend/expressions.hpp"
#include "planner/frontend/lexer.hpp"
#include "planner/frontend/operator_builder.hpp"
#include "planner/frontend/operators/table.hpp"
#include "planner/frontend/pipeline_parser.hpp"
#include "planner/ir/time_order.hpp"

namespace cleave::frontend {
namespace {

/// Gives a state its next value, which must fit the state's type.
ir::Define assign_state(OperatorBuilder& builder, VariableId state, const Value& value) {
  const ir::Variable variable = builder.graph[state];
  try {
    ir::Define step{{builder.graph.add(variable)},
                    coerce_exactly(value, variable.type, fmt::format("the state `{}`", variable.name))};
    builder.replace(step.targets[0]);
    return step;
  } catch (Diagnostic& diagnostic) {
    if (const std::optional<Type> both = common_type({{builder.graph.read(state)}, value})) {
      diagnostic.hint = fmt::format("a state keeps the type that it has in `with`; declare it there as `{}: {} = ...`",
                                    format_name(variable.name), ir::to_string(*both));
    }
    throw;
  }
}

/// Like a step of `set`, but a state keeps its type.
void check_scan_step(OperatorBuilder& builder, const syntax::Assign& assign, const Row& states,
                     std::vector<ir::Define>& steps) {
  if (assign.targets.size() == 1 && states.has(assign.targets[0].text)) {
    steps.push_back(assign_state(builder, states[assign.targets[0]], check_assign_apart(builder.scope, assign)[0]));
    return;
  }
  const ir::Graph& graph = builder.graph;
  Row targets(graph);
  steps.push_back(define_columns(builder.scope, assign, targets));
  for (const syntax::Name& name : assign.targets) {
    const VariableId target = targets[name];
    builder.replace(target);
    if (states.has(name.text) && graph[target].type != graph[states[name]].type) {
      steps.push_back(assign_state(builder, states[name], {graph.read(target, name.span)}));
    }
  }
}

/// `until DEADLINE [as FLAG]`.
struct UntilClause {
  SourceSpan span;
  syntax::Expr deadline;
  std::optional<syntax::Name> flag;
};

std::optional<UntilClause> parse_until(PipelineParser& in) {
  const SourceSpan span = in.peek().span;
  if (!in.accept("until")) return std::nullopt;
  return UntilClause{span, in.expression(), in.name_after("as")};
}

/// The time by which the input is ordered: of several, the key of the order itself, or else its oldest copy.
ir::LeadingColumn find_clock(const OperatorBuilder& builder, SourceSpan span) {
  const std::vector<ir::LeadingColumn> leading = ir::leading_columns(builder.graph, builder.input);
  const auto clock = std::ranges::min_element(leading, {}, &ir::LeadingColumn::offset);
  const char* const needs = "`until` needs a stream that is ordered by a time column first";
  const char* const cure = "put `sort` before the `scan`, with a time as its first key and no `desc`";
  if (clock == leading.end()) fail(span, needs, cure);
  const ir::Variable& variable = builder.graph[clock->column];
  if (variable.type.scalar != Scalar::Time || variable.type.is_array()) {
    fail(span,
         fmt::format("{}, but this one starts with `{}`, which is {}", needs, variable.name,
                     ir::to_string(variable.type)),
         cure);
  }
  return *clock;
}

void check_time_is_kept(const std::string& time, const syntax::Assigns& steps) {
  for (const syntax::Assign& assign : steps) {
    const auto target = std::ranges::find(assign.targets, time, &syntax::Name::text);
    if (target == assign.targets.end()) continue;
    fail(target->span, fmt::format("a `scan` with `until` cannot assign `{}`, the time that its keys expire by", time),
         "give the new value another name");
  }
}

/// Adds the deadline to a scan whose steps are checked, as a last state that is no column.
void add_until(OperatorBuilder& builder, const UntilClause& clause, ir::LeadingColumn clock, ir::Scan& scan) {
  ir::Graph& graph = builder.graph;
  const ir::Variable deadline{"deadline", {Scalar::Time, {}, true}};
  const Value written = check_expression(builder.scope, clause.deadline);
  if (!written.is_null() && written.type().scalar != Scalar::Time) {
    fail(written.span(), fmt::format("the deadline must be a time, but this is {}", describe(written)),
         fmt::format("add a duration to a time, as in `until {} + 10s`", format_name(graph[clock.column].name)));
  }
  const Expr value = coerce(written, deadline.type, "the deadline");
  scan.steps.push_back({{graph.add(deadline)}, value});
  scan.states.push_back({graph.add(deadline), null_of(deadline.type, clause.span), scan.steps.back().targets[0]});
  scan.until = {clock.column};
  if (!clause.flag) return;
  const ir::Variable time = graph[clock.column];
  if (time.type.optional) {
    fail(clause.flag->span, fmt::format("`as` needs a time that cannot be null, but `{}` is time?", time.name),
         fmt::format("give the nulls a time with `set {{ {0} = {0} ?? ... }}` before the `sort`",
                     format_name(time.name)));
  }
  scan.until->expiries = {graph.add(time), builder.new_column(*clause.flag, {Scalar::Bool}), clock.offset};
  builder.replace(scan.until->expiries->time);
}

syntax::OperatorCheck parse_scan(PipelineParser& in) {
  const syntax::Assigns keys = in.keys();
  in.expect("with", "give the state its first value, as in `with { total = 0 }`");
  const syntax::Assigns first_values = in.assigns();
  const syntax::Assigns steps = in.assigns();
  const std::optional<UntilClause> until = parse_until(in);
  return [=](OperatorBuilder& builder) {
    const auto clock = until ? std::optional(find_clock(builder, until->span)) : std::nullopt;
    if (clock) check_time_is_kept(builder.graph[clock->column].name, steps);
    builder.require_order();
    ir::Scan scan{.keys = builder.appended_keys(keys)};
    Row states(builder.graph);
    for (const syntax::Assign& assign : first_values) {
      const Values values = check_assign_apart(builder.scope, assign);
      for (std::size_t i = 0; i < values.size(); ++i) {
        const Expr first = settle(values[i]);
        scan.states.push_back({builder.new_column(assign.targets[i], first->type), first});
        states.set(scan.states.back().variable);
      }
    }
    for (const VariableId state : states.columns()) builder.scope.show(state);
    for (const syntax::Assign& assign : steps) check_scan_step(builder, assign, states, scan.steps);
    for (ir::ScanState& state : scan.states) state.next = builder.row[{builder.graph[state.variable].name, {}}];
    if (until) add_until(builder, *until, *clock, scan);
    return builder.add(std::move(scan));
  };
}

}  // namespace

OperatorFamily scan_operators() {
  return {{"scan", "scan by key with { total = 0 } { total = total + x }", parse_scan}};
}

}  // namespace cleave::frontend
