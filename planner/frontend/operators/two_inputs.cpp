// The operators with a second input: `join`, `lookup`, `within`, `without` and `union`.

#include <map>
#include <optional>
#include <set>
#include <utility>

#include "planner/frontend/exactness.hpp"
#include "planner/frontend/expressions.hpp"
#include "planner/frontend/operator_builder.hpp"
#include "planner/frontend/operators/second_input.hpp"
#include "planner/frontend/operators/table.hpp"
#include "planner/frontend/pipeline_parser.hpp"

namespace cleave::frontend {
namespace {

/// What `else` gives the appended columns of a row that has no match. No assignments stand for `else null`.
using Fallback = syntax::Assigns;

Fallback parse_fallback(PipelineParser& in) {
  if (in.accept("null")) return {};
  if (!in.at("{")) in.expected("`null` or `{`", in.at("drop") ? "a `join` with no `else` leaves such rows out" : "");
  return in.assigns();
}

MatchItems parse_any_on(PipelineParser& in) { return in.at("on") ? parse_on(in) : MatchItems(); }

MatchItems without_as_of(MatchItems items) {
  if (!items.time || items.time->end) return items;
  fail(items.time->span, "only a `lookup` can match with `>=`",
       "give the match both ends, as in `ts in opened..opened + 1h`");
}

MatchItems without_interval(MatchItems items) {
  if (!items.time || !items.time->end) return items;
  fail(items.time->span, "a `lookup` cannot match an interval, which may hold many rows",
       "use `join` for all of them, or match the latest, as in `ts >= quoted`");
}

std::vector<ir::Copy> append_right(OperatorBuilder& builder, const ir::Columns& columns) {
  std::vector<ir::Copy> copies;
  for (const VariableId column : columns) {
    if (builder.row.has(builder.graph[column].name)) {
      fail(builder.keyword.span,
           fmt::format("both sides of `{}` have a column named `{}`", builder.keyword.text, builder.graph[column].name),
           "`rename` one, or `drop` it");
    }
    copies.push_back({column, builder.graph.add(builder.graph[column])});
    builder.row.set(copies.back().to);
  }
  return copies;
}

/// An appended column that has an `else`.
struct Defaulted {
  VariableId column;  ///< A new one.
  Value found;
  Value otherwise;
  Expr chosen;  ///< The one or the other, by `matched`.
};

/// The values of `else` see only the left side's columns. The new columns replace the appended ones in the row.
std::vector<Defaulted> check_fallback(OperatorBuilder& builder, const std::vector<ir::Copy>& appended,
                                      VariableId matched, const Fallback& fallback) {
  const Row found(builder.graph, ir::targets_of(appended));
  Row given(builder.graph);
  std::vector<Defaulted> columns;
  const auto give = [&](const syntax::Name& name, const Value& otherwise) {
    if (builder.row.has(name.text) && !found.has(name.text)) {
      fail(name.span, fmt::format("`{}` does not append `{}`", builder.keyword.text, name.text),
           "`else` gives only what it appends");
    }
    const Value partner{builder.graph.read(found[name], name.span)};
    const Expr value = choose(builder.graph.read(matched, name.span), partner, otherwise, name.span,
                              fmt::format("the column `{}` and its `else`", name.text));
    const VariableId column = builder.graph.add({name.text, value->type});
    given.append(column, name.span);
    builder.row.set(column);
    columns.push_back({column, partner, otherwise, value});
  };
  for (const syntax::Assign& assign : fallback) {
    const Values values = check_assign_apart(builder.scope, assign);
    for (std::size_t i = 0; i < values.size(); ++i) give(assign.targets[i], values[i]);
  }
  for (const VariableId column : found.columns()) {
    const syntax::Name name{builder.graph[column].name, builder.keyword.span};
    if (fallback.empty()) give(name, {null_of({}, name.span), Value::Literal::Null});
    if (given.has(name.text)) continue;
    fail(name.span, fmt::format("`else` gives no value for `{}`", name.text),
         fmt::format("add one, such as `{} = null`", format_name(name.text)));
  }
  return columns;
}

/// Adds the Map that gives a row with no match the values of `else`.
ir::NodeId add_fallback(OperatorBuilder& builder, ir::NodeId flagged, const std::vector<ir::Copy>& appended,
                        VariableId matched, const Fallback& fallback) {
  std::vector<ir::RowStep> steps;
  for (const Defaulted& one : check_fallback(builder, appended, matched, fallback)) {
    steps.emplace_back(ir::Define{{one.column}, one.chosen});
  }
  return builder.add_map(flagged, std::move(steps), builder.row.columns());
}

/// Adds a Join or a Lookup that keeps every left row, and its `else`.
template <class Matching>
ir::NodeId add_with_fallback(OperatorBuilder& builder, Matching op, ir::NodeId right, const Fallback& fallback) {
  op.matched = builder.graph.add({"matched", {Scalar::Bool}});
  const ir::NodeId flagged =
      builder.add(op, {builder.prepared(), right}, builder.row.columns() + ir::Columns{*op.matched});
  return add_fallback(builder, flagged, op.appended, *op.matched, fallback);
}

/// The rows of the right side that the left join `flagged` did not use. Only the keys that had a match are held, so
/// this needs no more memory than the right side does.
ir::NodeId add_unused_right(OperatorBuilder& builder, ir::NodeId flagged, const ir::Join& join,
                            const RightSide& right) {
  const std::set<VariableId> each_once(join.match.left.begin(), join.match.left.end());
  const ir::Columns keys =
      each_once.empty() ? ir::Columns{*join.matched} : ir::Columns(each_once.begin(), each_once.end());
  const ir::Filter has_match{builder.graph.read(*join.matched, builder.keyword.span)};
  const ir::NodeId used = builder.add(ir::Distinct{keys}, {builder.add_map(flagged, {has_match}, keys)}, keys);
  return builder.add(ir::Without{{join.match.right, join.match.left}}, {right.node, used}, right.columns);
}

/// Adds the right rows that a left join did not use to its rows. In those the left side's columns are null, but for
/// one that is matched with a column, whose value it takes.
ir::NodeId add_right_only(OperatorBuilder& builder, ir::NodeId with_left, ir::NodeId unused, const RightSide& right) {
  ir::Graph& graph = builder.graph;
  const SourceSpan span = builder.keyword.span;
  std::map<VariableId, VariableId> partners;
  for (const ir::Copy& pair : ir::pair_up(right.plain.right, right.plain.left)) partners.emplace(pair.to, pair.from);
  Operands fillers(graph);
  for (const VariableId column : graph.nodes[builder.input].columns) {
    const Expr value =
        partners.contains(column) ? graph.read(partners.at(column), span) : null_of(graph[column].type, span);
    fillers.define(graph.add({graph[column].name, value->type}), value);
  }
  const ir::Columns others = all_but(right.columns, right.plain.right);
  return unite(builder, with_left, builder.add_map(unused, fillers.steps(), fillers.defined() + others));
}

ir::NodeId add_full_join(OperatorBuilder& builder, const RightSide& right) {
  ir::Graph& graph = builder.graph;
  const ir::Columns others = all_but(right.columns, right.plain.right);
  const ir::Join join{right.match, append_right(builder, others), graph.add({"matched", {Scalar::Bool}})};
  const ir::NodeId flagged =
      builder.add(join, {builder.prepared(), right.node},
                  builder.row.columns() + builder.operands.defined() + ir::Columns{*join.matched});
  const ir::NodeId with_left = add_fallback(builder, flagged, join.appended, *join.matched, {});
  return add_right_only(builder, with_left, add_unused_right(builder, flagged, join, right), right);
}

ir::MatchInterval interval_of(const RightSide& right) {
  return {right.time->left, right.time->right, right.time->offsets->lowest, right.time->offsets->highest};
}

/// With a fallback it is the union of the pairs, and of the left rows `without` a match. A full join adds the right
/// rows `without` one.
ir::NodeId add_interval_join(OperatorBuilder& builder, const RightSide& right, bool full,
                             const std::optional<Fallback>& fallback) {
  ir::Graph& graph = builder.graph;
  const ir::Columns own = builder.row.columns();
  const ir::NodeId left = builder.prepared();
  const ir::IntervalJoin join{right.match, interval_of(right),
                              append_right(builder, all_but(right.columns, full ? right.plain.right : right.keys))};
  const ir::NodeId pairs = builder.add(join, {left, right.node}, builder.row.columns());
  if (!full && !fallback) return pairs;

  const std::vector<Defaulted> defaulted =
      check_fallback(builder, join.appended, graph.add({"matched", {Scalar::Bool}}), fallback.value_or(Fallback()));
  const auto filled = [&](ir::NodeId rows, Value Defaulted::* arm) {
    Operands values(graph);
    Row row(graph, builder.row.columns());
    for (const Defaulted& one : defaulted) {
      const Expr value = widen_exactly(one.*arm, one.chosen->type);
      const VariableId column = graph.add({graph[one.column].name, value->type});
      values.define(column, value);
      row.set(column);
    }
    return builder.add_map(rows, values.steps(), row.columns());
  };
  const ir::NodeId matched = filled(pairs, &Defaulted::found);
  const ir::NodeId alone = builder.add(ir::IntervalWithout{join.match, join.interval}, {left, right.node}, own);
  const ir::NodeId with_left = unite(builder, matched, filled(alone, &Defaulted::otherwise));
  if (!full) return with_left;
  const ir::IntervalWithout unused{{join.match.right, join.match.left}, join.interval.mirrored()};
  return add_right_only(builder, with_left, builder.add(unused, {right.node, left}, right.columns), right);
}

syntax::OperatorCheck parse_join(PipelineParser& in) {
  syntax::Pipeline source = in.source();
  const MatchItems on = without_as_of(parse_any_on(in));
  const bool full = in.accept("full");
  if (full && in.at("else"))
    in.expected("the end of `join`", "a full join gives nulls; replace them with `??` after it");
  std::optional<Fallback> fallback;
  if (in.accept("else")) fallback = parse_fallback(in);
  return [=, source = std::move(source)](OperatorBuilder& builder) {
    const RightSide right = match_sides(builder, source, on);
    if (right.time) return add_interval_join(builder, right, full, fallback);
    if (full) return add_full_join(builder, right);
    ir::Join join{right.match, append_right(builder, all_but(right.columns, right.keys))};
    if (fallback) return add_with_fallback(builder, std::move(join), right.node, *fallback);
    return builder.add(std::move(join), {builder.prepared(), right.node}, builder.row.columns());
  };
}

syntax::OperatorCheck parse_lookup(PipelineParser& in) {
  syntax::Pipeline source = in.source();
  const MatchItems on = without_interval(parse_any_on(in));
  ir::Unmatched unmatched = ir::Unmatched::Fail;
  if (in.accept("else")) unmatched = in.accept("drop") ? ir::Unmatched::Drop : ir::Unmatched::Flag;
  const Fallback fallback = unmatched == ir::Unmatched::Flag ? parse_fallback(in) : Fallback();
  return [=, source = std::move(source)](OperatorBuilder& builder) {
    const RightSide right = match_sides(builder, source, on);
    const std::vector<ir::Copy> appended = append_right(builder, all_but(right.columns, right.keys));
    const auto add = [&](auto lookup) {
      if (unmatched == ir::Unmatched::Flag) return add_with_fallback(builder, std::move(lookup), right.node, fallback);
      return builder.add(std::move(lookup), {builder.prepared(), right.node}, builder.row.columns());
    };
    if (!right.time) return add(ir::Lookup{right.match, appended, unmatched});
    const bool ties_fail = !builder.graph.nodes[right.node].ordered;
    return add(ir::AsOfLookup{right.match, appended, unmatched, right.time->left, right.time->right, ties_fail});
  };
}

template <bool within>
syntax::OperatorCheck parse_without(PipelineParser& in) {
  syntax::Pipeline source = in.source();
  return [source = std::move(source), on = without_as_of(parse_on(in))](OperatorBuilder& builder) {
    const RightSide right = match_sides(builder, source, on);
    ir::Operator op = ir::Without{right.match, within};
    if (right.time) op = ir::IntervalWithout{right.match, interval_of(right), within};
    return builder.add(std::move(op), {builder.prepared(), right.node}, builder.row.columns());
  };
}

syntax::OperatorCheck parse_union(PipelineParser& in) {
  return [source = in.source()](OperatorBuilder& builder) {
    return unite(builder, builder.input, second_input(builder, source));
  };
}

}  // namespace

OperatorFamily two_input_operators() {
  return {
      {"join", "join others on key, left == right else null", parse_join},
      {"lookup", "lookup others on left == right else drop", parse_lookup},
      {"within", "within others on key, left == right", parse_without<true>},
      {"without", "without others on key, left == right", parse_without<false>},
      {"union", "union others", parse_union},
  };
}

}  // namespace cleave::frontend
