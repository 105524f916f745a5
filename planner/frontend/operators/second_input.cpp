#include "planner/frontend/operators/second_input.hpp"

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "planner/frontend/exactness.hpp"
#include "planner/frontend/expressions.hpp"
#include "planner/frontend/hints.hpp"
#include "planner/frontend/pipeline_parser.hpp"
#include "planner/frontend/sketch.hpp"

namespace cleave::frontend {
namespace {

using syntax::Form;

enum class PairUse : std::uint8_t { Value, Key };

/// One input's part of a pair.
struct Half {
  Value value;
  std::string name;
  Operands& operands;
};

struct WidenedPair {
  VariableId left;
  VariableId right;
  Type type;
};

/// Widens a value of each input to one type. A key that no value of that type equals becomes null, and so matches
/// nothing.
WidenedPair widen_pair(const Half& left, const Half& right, SourceSpan span, PairUse use) {
  const Values values{left.value, right.value};
  std::optional<Type> type = common_type(values);
  if (!type) {
    fail(span,
         fmt::format("`{}` is {} on the left, but `{}` is {} on the right", left.name, describe(values[0]), right.name,
                     describe(values[1])),
         hint_for_pair(values[0].type(), values[1].type(), "convert one of them with `set` first"));
  }
  if (use == PairUse::Key && (may_round(values[0], type->scalar) || may_round(values[1], type->scalar))) {
    type->scalar = Scalar::F64;
  }
  const auto widened = [&](const Half& half) {
    Expr wide = widen_exactly(half.value, *type);
    if (use == PairUse::Key && ir::may_fault(wide))
      wide = apply(Op::Try, {type->scalar, type->shape, true}, span, {wide});
    if (half.value.type().scalar == type->scalar) return half.operands.column(wide, half.name);
    return half.operands.column(wide, fmt::format("{}({})", ir::to_string({type->scalar}), half.name));
  };
  return {widened(left), widened(right), *type};
}

void require_columns(const OperatorBuilder& builder, const Row& wanted, const Row& side, std::string_view side_name) {
  for (const VariableId column : wanted.columns()) {
    if (side.has(builder.graph[column].name)) continue;
    fail(builder.keyword.span,
         fmt::format("the {} side of `union` has no column `{}`", side_name, builder.graph[column].name),
         "give both sides the same columns with `select`");
  }
}

/// Whether an item of a match is a condition, such as `a < b`, rather than a value that both sides have.
bool is_condition(const syntax::Expression& item) {
  if (item.form == Form::Binary) return item.op == Op::Or || is_comparison(item.op);
  return item.form == Form::Not || item.form == Form::IsNull || item.form == Form::In;
}

KeyPair pair_of(const syntax::Expr& item) {
  if (item->form == Form::Binary && item->op == Op::Equal) return {item->operands[0], item->operands[1]};
  if (!is_condition(*item)) return {item, item};
  fail(item->span, "rows can be matched only with `==`, an interval, or `>=` in a `lookup`",
       "test the rest with `where`, on either side or after a `join`, which needs no `on`");
}

Half check_key(Scope& scope, const syntax::Expr& key, Operands& operands) {
  Value value = check_expression(scope, key);
  if (value.is_null()) fail(key->span, "null matches nothing", "find such rows with `where x is null`");
  std::string name = sketch(*key);
  // A computed key gets a column before it is widened, so that its own faults stay faults.
  if (ir::may_fault(value.expr)) value = {scope.context.graph.read(operands.column(value.expr, name), key->span)};
  return {std::move(value), std::move(name), operands};
}

}  // namespace

std::optional<VariableId> plain_column(const Scope& scope, const Row& row, const syntax::Expression& key) {
  if (key.form != Form::Name || scope.param(key.text) != nullptr || scope.is_counter(key.text)) return std::nullopt;
  return row[{key.text, key.span}];
}

MatchItems parse_on(PipelineParser& in) {
  in.expect("on", "name the columns that must match");
  MatchItems items;
  for (const Conjuncts& element : in.list([&] { return parse_conjuncts(in); })) {
    for (const syntax::Expr& item : element.others) items.pairs.push_back(pair_of(item));
    for (const TimeItem& item : element.times) {
      if (items.time) {
        fail(item.span, "a match can have only one interval or `>=`", "test the other with `where` after a `join`");
      }
      items.time = item;
    }
  }
  return items;
}

ir::NodeId second_input(OperatorBuilder& builder, const syntax::Pipeline& pipeline) {
  const ir::NodeId node = check_pipeline(builder.streams, pipeline);
  const std::string& left = builder.graph.locations[builder.graph.nodes[builder.input].location].name;
  const std::string& right = builder.graph.locations[builder.graph.nodes[node].location].name;
  if (left == right) return node;
  fail(
      builder.keyword.span,
      fmt::format("the left side of `{}` is at `{}`, but the right side is at `{}`", builder.keyword.text, left, right),
      "bring them to one location with `send` or `broadcast`");
}

RightSide match_sides(OperatorBuilder& builder, const syntax::Pipeline& pipeline, const MatchItems& items) {
  const ir::NodeId node = second_input(builder, pipeline);
  RightSide side{.columns = builder.graph.nodes[node].columns};
  const Row other(builder.graph, side.columns);
  Scope right_scope = builder.streams.scope.with_row(side.columns);
  Operands right_operands(builder.graph);
  if (items.time) side.time = check_time_item(builder, right_scope, other, right_operands, *items.time);
  for (const KeyPair& pair : items.pairs) {
    const std::optional<VariableId> left = plain_column(builder.scope, builder.row, *pair.left);
    if (left && pair.left == pair.right && !other.has(pair.right->text)) {
      fail(pair.right->span, fmt::format("the right side has no column named `{}`", pair.right->text),
           fmt::format("name its column, as in `{} == other`", format_name(pair.left->text)));
    }
    const Half left_key = check_key(builder.scope, pair.left, builder.operands);
    const std::optional<VariableId> right = plain_column(right_scope, other, *pair.right);
    const Half right_key = check_key(right_scope, pair.right, right_operands);
    const WidenedPair widened = widen_pair(left_key, right_key, pair.left->span, PairUse::Key);
    side.match.left.push_back(widened.left);
    side.match.right.push_back(widened.right);
    if (side.time && right == side.time->named) continue;
    if (right) side.keys.push_back(*right);
    if (!left || !right) continue;
    side.plain.left.push_back(*left);
    side.plain.right.push_back(*right);
  }
  side.node = builder.prepared(node, right_operands);
  return side;
}

ir::NodeId unite(OperatorBuilder& builder, ir::NodeId left, ir::NodeId right) {
  ir::Graph& graph = builder.graph;
  const Row own(graph, graph.nodes[left].columns);
  const Row other(graph, graph.nodes[right].columns);
  require_columns(builder, own, other, "right");
  require_columns(builder, other, own, "left");
  Operands left_operands(graph);
  Operands right_operands(graph);
  ir::Union both;
  for (const VariableId column : own.columns()) {
    const syntax::Name name{graph[column].name, builder.keyword.span};
    const WidenedPair widened =
        widen_pair({{graph.read(column, name.span)}, name.text, left_operands},
                   {{graph.read(other[name], name.span)}, name.text, right_operands}, name.span, PairUse::Value);
    both.left.push_back(widened.left);
    both.right.push_back(widened.right);
    both.merged.push_back(graph.add({name.text, widened.type}));
  }
  return builder.add(both, {builder.prepared(left, left_operands), builder.prepared(right, right_operands)},
                     both.merged);
}

}  // namespace cleave::frontend
