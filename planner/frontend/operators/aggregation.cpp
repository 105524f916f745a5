// The operators that compute aggregates: `group`, `window`, `rolling` and `quorum`.

#include <functional>
#include <optional>
#include <utility>

#include "planner/frontend/expressions.hpp"
#include "planner/frontend/hints.hpp"
#include "planner/frontend/operator_builder.hpp"
#include "planner/frontend/operators/table.hpp"
#include "planner/frontend/order.hpp"
#include "planner/frontend/pipeline_parser.hpp"

namespace cleave::frontend {
namespace {

/// Checks assignments that combine the `visible` columns with aggregates, and adds their columns to `result`.
std::vector<ir::RowStep> define_results(OperatorBuilder& builder, const ir::Columns& visible, Aggregates& aggregates,
                                        const syntax::Assigns& assigns, Row& result) {
  Scope after = builder.streams.scope.with_row(visible);
  after.aggregates = &aggregates;
  after.assigned = &result;
  std::vector<ir::RowStep> steps;
  steps.reserve(assigns.size());
  for (const syntax::Assign& assign : assigns) {
    steps.emplace_back(define_columns(after, assign, result));
    aggregates.assign_to(assign.targets[0].text);
  }
  return steps;
}

/// Adds the operator that `make` builds around the group, and then a Map that computes the assignments from its
/// aggregates. `leading` are the columns that the operator emits before its `keys`, which were written as `by`.
/// Only the rows that pass `when` are aggregated.
ir::NodeId add_aggregation(OperatorBuilder& builder, const syntax::Assigns& by, const ir::Columns& keys,
                           const syntax::Assigns& assigns, const ir::Columns& leading,
                           const std::function<ir::Operator(ir::Group)>& make, std::optional<VariableId> when = {}) {
  Row result(builder.graph, leading);
  for (std::size_t i = 0; i < keys.size(); ++i) result.append(keys[i], by[i].targets[0].span);
  const ir::Columns grouping = result.columns();
  Aggregates aggregates(builder.scope, builder.operands, !grouping.empty(), builder.ordered, when);
  std::vector<ir::RowStep> steps = define_results(builder, grouping, aggregates, assigns, result);
  const ir::NodeId node =
      builder.add(make({keys, aggregates.all()}), {builder.prepared()}, grouping + ir::results_of(aggregates.all()));
  return steps.empty() ? node : builder.add_map(node, std::move(steps), result.columns());
}

syntax::OperatorCheck parse_group(PipelineParser& in) {
  const syntax::Assigns keys = in.keys();
  const syntax::Assigns assigns = in.assigns(true);
  return [=](OperatorBuilder& builder) {
    if (keys.empty() && assigns.empty()) {
      fail(builder.keyword.span, "this `group` has no keys and no aggregates",
           "add one, as in `group { n = count() }`");
    }
    return add_aggregation(builder, keys, builder.visible_keys(keys), assigns, {},
                           [](ir::Group group) { return group; });
  };
}

std::int64_t positive_duration(Scope& scope, const syntax::Expr& written, std::string_view what) {
  const Value value = check_expression(scope, written);
  const std::int64_t microseconds = constant_duration(value, what);
  if (microseconds == 0) fail(value.span(), fmt::format("{} is zero", what), "make it longer");
  return microseconds;
}

VariableId time_column(const OperatorBuilder& builder, const syntax::Name& name) {
  const VariableId column = builder.row[name];
  if (const Type& type = builder.graph[column].type; type.scalar != Scalar::Time) {
    fail(name.span,
         fmt::format("`{}` needs a time, but `{}` is {}", builder.keyword.text, name.text, ir::to_string(type)),
         type.scalar == Scalar::Str ? "make one with `set` and `time(...)` first" : hint_for(type, {Scalar::Time}));
  }
  return column;
}

syntax::OperatorCheck parse_window(PipelineParser& in) {
  const syntax::Name time = in.column();
  in.expect("every");
  const syntax::Expr every = in.expression();
  const syntax::Expr size = in.expression_after("size");
  const syntax::Expr since = in.expression_after("since");
  if (since && (size || in.at("size"))) {
    fail(since->span, "a window has either `size` or `since`",
         "`size` slides over the latest rows, and `since` gives running totals that start anew");
  }
  const syntax::Assigns keys = in.keys();
  const syntax::Assigns assigns = in.assigns();
  return [=](OperatorBuilder& builder) {
    ir::Window window{.group = {}, .time = time_column(builder, time)};
    window.every = positive_duration(builder.scope, every, "the `every` of a window");
    window.size = size ? positive_duration(builder.scope, size, "the `size` of a window") : window.every;
    if (since) window.since = positive_duration(builder.scope, since, "the `since` of a window");
    if (window.since % window.every != 0) {
      fail(since->span, "the `since` of a window must be a multiple of its `every`",
           "change one of them, as in `every 10m since 1h`");
    }
    window.start = builder.scope.new_column({"window_start", builder.keyword.span}, {Scalar::Time});
    window.end = builder.scope.new_column({"window_end", builder.keyword.span}, {Scalar::Time});
    return add_aggregation(builder, keys, builder.visible_keys(keys), assigns, {window.start, window.end},
                           [&](ir::Group group) {
                             window.group = std::move(group);
                             return window;
                           });
  };
}

std::int64_t count_at_least(std::int64_t least, Scope& scope, const syntax::Expr& written, std::string_view what) {
  const Value value = check_expression(scope, written);
  const std::int64_t count = constant_integer(value, what);
  if (count < least) {
    fail(value.span(), fmt::format("{} is {}", what, count), fmt::format("make it at least {}", least));
  }
  return count;
}

syntax::OperatorCheck parse_quorum(PipelineParser& in) {
  const syntax::Expr count = in.expression();
  const syntax::Expr of = in.expression_after("of");
  const syntax::Assigns keys = in.keys();
  if (keys.empty()) in.expected("`by`");
  const syntax::Expr when = in.expression_after("when");
  const std::optional<syntax::Assigns> assigns = in.at("{") ? std::optional(in.assigns(true)) : std::nullopt;
  return [=](OperatorBuilder& builder) {
    ir::Quorum quorum;
    quorum.count = count_at_least(1, builder.scope, count, "the count of `quorum`");
    if (of) quorum.of = count_at_least(quorum.count, builder.scope, of, "the `of` of this `quorum`");
    quorum.keys = builder.visible_keys(keys);
    if (when) quorum.when = builder.operands.column(check_condition(builder.scope, when), "condition of quorum");
    if (!assigns) return builder.add(quorum, {builder.prepared()}, quorum.keys);
    if (!builder.ordered) {
      fail(builder.keyword.span, "a `quorum` with assignments needs an ordered stream, and this one has no order",
           how_to_order(builder.scope.context, builder.input));
    }
    quorum.keeps_order = true;
    const auto make = [&](ir::Group group) {
      quorum.aggregates = std::move(group.aggregates);
      return quorum;
    };
    return add_aggregation(builder, keys, quorum.keys, *assigns, {}, make, quorum.when);
  };
}

/// The assignments see the row as well as the aggregates, and each takes the place of any column of its name.
ir::NodeId add_rolling(OperatorBuilder& builder, ir::Rolling rolling, const syntax::Assigns& assigns) {
  const ir::Columns passed = builder.row.columns();
  // No frame is empty, as no group with a key is.
  Aggregates aggregates(builder.scope, builder.operands, /*keyed=*/true, /*ordered=*/true, std::nullopt);
  Row assigned(builder.graph);
  std::vector<ir::RowStep> steps = define_results(builder, passed, aggregates, assigns, assigned);
  for (const VariableId column : assigned.columns()) builder.row.set(column);
  rolling.aggregates = aggregates.all();
  const ir::NodeId node =
      builder.add(std::move(rolling), {builder.prepared()}, passed + ir::results_of(aggregates.all()));
  return builder.add_map(node, std::move(steps), builder.row.columns());
}

std::int64_t rows_of_frame(Scope& scope, const syntax::Expr& written) {
  const Value value = check_expression(scope, written);
  if (value.type().scalar == Scalar::Time || value.type().scalar == Scalar::Duration) {
    fail(value.span(), fmt::format("the size of a frame of rows must be an integer, but this is {}", describe(value)),
         "for a frame of time, name the column and the size, as in `rolling ts size 1m`");
  }
  return count_at_least(1, scope, written, "the size of a frame");
}

syntax::OperatorCheck parse_rolling(PipelineParser& in) {
  const std::optional<syntax::Name> time = in.at("size", 1) ? std::optional(in.column()) : std::nullopt;
  if (time) in.expect("size");
  const syntax::Expr size = in.expression();
  const syntax::Assigns keys = in.keys();
  const syntax::Assigns assigns = in.assigns();
  return [=](OperatorBuilder& builder) {
    ir::Rolling rolling;
    if (time) {
      rolling.time = time_column(builder, *time);
      rolling.size = positive_duration(builder.scope, size, "the `size` of a frame");
      require_time_order(builder, *rolling.time, time->span);
    } else {
      rolling.size = rows_of_frame(builder.scope, size);
      builder.require_order();
    }
    rolling.keys = builder.appended_keys(keys);
    return add_rolling(builder, std::move(rolling), assigns);
  };
}

}  // namespace

OperatorFamily aggregation_operators() {
  return {
      {"group", "group by key { n = count(), total = sum(x) }", parse_group},
      {"window", "window ts every 1m size 5m by key { n = count() }", parse_window},
      {"rolling", "rolling 10 by key { average = mean(x) }", parse_rolling, /*shares_name=*/true},
      {"quorum", "quorum 2 of 3 by id when agreed", parse_quorum},
  };
}

}  // namespace cleave::frontend
