// The operators that count the rows of an ordered stream: `number`, `rank` and `dense_rank`.

#include <utility>
#include <vector>

#include "planner/frontend/operator_builder.hpp"
#include "planner/frontend/operators/table.hpp"
#include "planner/frontend/pipeline_parser.hpp"

namespace cleave::frontend {
namespace {

syntax::OperatorCheck parse_number(PipelineParser& in) {
  const syntax::Name name = in.column();
  const syntax::Assigns keys = in.keys();
  return [=](OperatorBuilder& builder) {
    builder.require_order();
    return builder.add(ir::Number{builder.appended_keys(keys), builder.new_column(name, {Scalar::I64})});
  };
}

/// Whether two scalars of one type are the same as keys, for which a null agrees with a null and a NaN with a NaN.
Expr agree_as_keys(const Expr& one, const Expr& other, SourceSpan span) {
  const Type truth{Scalar::Bool};
  const auto both = [&](const auto& test) { return apply(Op::And, truth, span, {test(one), test(other)}); };
  Expr same = apply(Op::Equal, truth, span, {one, other});
  if (ir::is_float(one->type.scalar)) {
    const Expr nans = both([&](const Expr& value) { return apply(Op::IsNan, truth, span, {value}); });
    same = apply(Op::Or, truth, span, {same, nans});
  }
  if (!one->type.optional) return same;
  const Expr nulls = both([&](const Expr& value) {
    return ir::make({.op = Op::IsNull, .type = truth, .span = span, .operands = {value}});
  });
  return ir::make({.op = Op::Coalesce, .type = truth, .span = span, .operands = {same, nulls}});
}

/// A rank is a Scan that remembers each key's last row, its rank and, unless it is `dense`, how many rows it has had.
class Ranking {
 public:
  Ranking(OperatorBuilder& builder, const syntax::Assigns& keys)
      : builder_(builder), graph_(builder.graph), span_(builder.keyword.span), scan_{builder.appended_keys(keys)} {}

  ir::NodeId add(const syntax::Name& name, const std::vector<syntax::Expr>& on, bool dense) && {
    const Expr zero = constant(Scalar::I64, std::int64_t{0}, span_);
    const VariableId rank = graph_.add({"last " + name.text, zero->type});
    Expr after_tie = plus_one(rank);
    if (!dense) {
      const VariableId rows = graph_.add({"rows", zero->type});
      scan_.states.push_back({rows, zero, define("rows", plus_one(rows))});
      after_tie = read(rows);
    }
    // Each column has a step of its own, so that no expression grows with their number.
    Expr tied;
    for (const syntax::Expr& written : on) {
      const Expr same = is_as_before(written);
      tied = read(define("tied", tied ? apply(Op::And, same->type, span_, {tied, same}) : same));
    }
    const VariableId result = builder_.new_column(name, zero->type);
    scan_.steps.push_back({{result}, apply(Op::If, zero->type, span_, {tied, read(rank), after_tie})});
    scan_.states.push_back({rank, zero, result});
    return builder_.add(std::move(scan_));
  }

 private:
  /// True in a key's first row.
  Expr is_as_before(const syntax::Expr& written) {
    const Expr value = read(builder_.operand(written));
    if (value->type.is_array()) {
      fail(written->span, fmt::format("`{}` cannot compare arrays", builder_.keyword.text), "name their elements");
    }
    const std::string name = "last " + graph_[value->variables[0]].name;
    const VariableId last = graph_.add({name, value->type});
    scan_.states.push_back({last, value, define(name, value)});
    return agree_as_keys(read(last), value, span_);
  }

  VariableId define(const std::string& name, const Expr& value) {
    scan_.steps.push_back({{graph_.add({name, value->type})}, value});
    return scan_.steps.back().targets[0];
  }

  /// No stream has rows enough to wrap, and a step that cannot fail leaves the planner more freedom.
  [[nodiscard]] Expr plus_one(VariableId count) const {
    return apply(Op::WrappingAdd, {Scalar::I64}, span_, {read(count), constant(Scalar::I64, std::int64_t{1}, span_)});
  }

  [[nodiscard]] Expr read(VariableId variable) const { return graph_.read(variable, span_); }

  OperatorBuilder& builder_;
  ir::Graph& graph_;
  SourceSpan span_;
  ir::Scan scan_;
};

template <bool dense>
syntax::OperatorCheck parse_rank(PipelineParser& in) {
  const syntax::Name name = in.column();
  in.expect("on");
  const std::vector<syntax::Expr> on = in.list([&] { return in.expression(); });
  if (in.at("desc"))
    in.expected("the end of the columns", "rows are ranked as they come, so put `desc` in a `sort` before");
  const syntax::Assigns keys = in.keys();
  return [=](OperatorBuilder& builder) {
    builder.require_order();
    return Ranking(builder, keys).add(name, on, dense);
  };
}

}  // namespace

OperatorFamily counting_operators() {
  return {
      {"number", "number place by key", parse_number},
      {"rank", "rank place on score by key", parse_rank<false>},
      {"dense_rank", "dense_rank place on score by key", parse_rank<true>},
  };
}

}  // namespace cleave::frontend
