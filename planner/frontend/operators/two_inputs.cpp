// The operators with a second input: `join`, `lookup`, `within`, `without` and `union`.

#include <map>
#include <optional>
#include <set>
#include <utility>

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

std::vector<KeyPair> parse_any_on(PipelineParser& in) { return in.at("on") ? parse_on(in) : std::vector<KeyPair>(); }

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

/// Adds the Map that gives a row with no match the values of `else`. Those see only the left side's columns.
ir::NodeId add_fallback(OperatorBuilder& builder, ir::NodeId flagged, const std::vector<ir::Copy>& appended,
                        VariableId matched, const Fallback& fallback) {
  const Row found(builder.graph, ir::targets_of(appended));
  Row given(builder.graph);
  std::vector<ir::RowStep> steps;
  const auto give = [&](const syntax::Name& name, const Value& otherwise) {
    if (builder.row.has(name.text) && !found.has(name.text)) {
      fail(name.span, fmt::format("`{}` does not append `{}`", builder.keyword.text, name.text),
           "`else` gives only what it appends");
    }
    const Expr value = choose(builder.graph.read(matched, name.span), {builder.graph.read(found[name], name.span)},
                              otherwise, name.span, fmt::format("the column `{}` and its `else`", name.text));
    const VariableId column = builder.graph.add({name.text, value->type});
    given.append(column, name.span);
    builder.row.set(column);
    steps.emplace_back(ir::Define{{column}, value});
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

/// A left join, and then the right rows that it did not use. In those the left side's columns are null, but for one
/// that is matched with a column, whose value it takes.
ir::NodeId add_full_join(OperatorBuilder& builder, const RightSide& right) {
  ir::Graph& graph = builder.graph;
  const SourceSpan span = builder.keyword.span;
  const ir::Columns left = builder.row.columns();
  const ir::Columns others = all_but(right.columns, right.plain.right);
  const ir::Join join{right.match, append_right(builder, others), graph.add({"matched", {Scalar::Bool}})};
  const ir::NodeId flagged =
      builder.add(join, {builder.prepared(), right.node},
                  builder.row.columns() + builder.operands.defined() + ir::Columns{*join.matched});
  const ir::NodeId with_left = add_fallback(builder, flagged, join.appended, *join.matched, {});

  std::map<VariableId, VariableId> partners;
  for (const ir::Copy& pair : ir::pair_up(right.plain.right, right.plain.left)) partners.emplace(pair.to, pair.from);
  Operands fillers(graph);
  for (const VariableId column : left) {
    const Expr value =
        partners.contains(column) ? graph.read(partners.at(column), span) : null_of(graph[column].type, span);
    fillers.define(graph.add({graph[column].name, value->type}), value);
  }
  const ir::NodeId unused = add_unused_right(builder, flagged, join, right);
  return unite(builder, with_left, builder.add_map(unused, fillers.steps(), fillers.defined() + others));
}

syntax::OperatorCheck parse_join(PipelineParser& in) {
  syntax::Pipeline source = in.source();
  const std::vector<KeyPair> on = parse_any_on(in);
  const bool full = in.accept("full");
  if (full && in.at("else"))
    in.expected("the end of `join`", "a full join gives nulls; replace them with `??` after it");
  std::optional<Fallback> fallback;
  if (in.accept("else")) fallback = parse_fallback(in);
  return [=, source = std::move(source)](OperatorBuilder& builder) {
    const RightSide right = match_sides(builder, source, on);
    if (full) return add_full_join(builder, right);
    ir::Join join{right.match, append_right(builder, all_but(right.columns, right.keys))};
    if (fallback) return add_with_fallback(builder, std::move(join), right.node, *fallback);
    return builder.add(std::move(join), {builder.prepared(), right.node}, builder.row.columns());
  };
}

syntax::OperatorCheck parse_lookup(PipelineParser& in) {
  syntax::Pipeline source = in.source();
  const std::vector<KeyPair> on = parse_any_on(in);
  ir::Unmatched unmatched = ir::Unmatched::Fail;
  if (in.accept("else")) unmatched = in.accept("drop") ? ir::Unmatched::Drop : ir::Unmatched::Flag;
  const Fallback fallback = unmatched == ir::Unmatched::Flag ? parse_fallback(in) : Fallback();
  return [=, source = std::move(source)](OperatorBuilder& builder) {
    const RightSide right = match_sides(builder, source, on);
    ir::Lookup lookup{right.match, append_right(builder, all_but(right.columns, right.keys)), unmatched};
    if (unmatched == ir::Unmatched::Flag) return add_with_fallback(builder, std::move(lookup), right.node, fallback);
    return builder.add(std::move(lookup), {builder.prepared(), right.node}, builder.row.columns());
  };
}

template <bool within>
syntax::OperatorCheck parse_without(PipelineParser& in) {
  syntax::Pipeline source = in.source();
  return [source = std::move(source), on = parse_on(in)](OperatorBuilder& builder) {
    const RightSide right = match_sides(builder, source, on);
    return builder.add(ir::Without{right.match, within}, {builder.prepared(), right.node}, builder.row.columns());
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
