// The operators on one row at a time: `where`, `assert`, `select`, `set`, `rename`, `drop` and `explode`.

#include <string>
#include <utility>

#include "planner/frontend/builtins.hpp"
#include "planner/frontend/expressions.hpp"
#include "planner/frontend/operator_builder.hpp"
#include "planner/frontend/operators/table.hpp"
#include "planner/frontend/pipeline_parser.hpp"

namespace cleave::frontend {
namespace {

syntax::OperatorCheck parse_where(PipelineParser& in) {
  return [condition = in.expression()](OperatorBuilder& builder, std::vector<ir::RowStep>& steps) {
    steps.emplace_back(ir::Filter{check_condition(builder.scope, condition)});
  };
}

syntax::OperatorCheck parse_assert(PipelineParser& in) {
  const syntax::Expr condition = in.expression();
  const syntax::Expr written = in.expression_after("else");
  return [=](OperatorBuilder& builder) {
    const SourceSpan span = builder.keyword.span;
    const Expr holds = check_condition(builder.scope, condition);
    const Expr blank = constant(Scalar::Str, std::string(), span);
    Expr text =
        written ? coerce_scalar(check_expression(builder.scope, written), Scalar::Str, "the text of `assert`") : blank;
    if (text->type.optional)
      text = ir::make({.op = Op::Coalesce, .type = blank->type, .span = span, .operands = {text, blank}});
    const Expr none = null_of({Scalar::Str}, span);
    const Expr complaint = ir::make({.op = Op::If, .type = none->type, .span = span, .operands = {holds, none, text}});
    return builder.add(ir::Assert{builder.operands.column(complaint, "assertion"), builder.row.columns()});
  };
}

syntax::OperatorCheck parse_select(PipelineParser& in) {
  return [entries = in.entries()](OperatorBuilder& builder) {
    Row result(builder.graph);
    builder.scope.assigned = &result;
    std::vector<ir::RowStep> steps;
    for (const syntax::Assign& entry : entries) {
      if (entry.value) {
        steps.emplace_back(define_columns(builder.scope, entry, result));
      } else {
        result.append(builder.row[entry.targets[0]], entry.targets[0].span);
      }
    }
    builder.scope.assigned = nullptr;
    return builder.add_map(builder.input, std::move(steps), result.columns());
  };
}

syntax::OperatorCheck parse_set(PipelineParser& in) {
  return [assigns = in.assigns()](OperatorBuilder& builder, std::vector<ir::RowStep>& steps) {
    for (const syntax::Assign& assign : assigns) {
      Row targets(builder.graph);
      steps.emplace_back(define_columns(builder.scope, assign, targets));
      for (const VariableId target : targets.columns()) builder.replace(target);
    }
  };
}

/// `new = old`.
using Renaming = std::pair<syntax::Name, syntax::Name>;

/// Every old name is that of an incoming column, so two may swap.
std::vector<ir::Copy> check_renamings(OperatorBuilder& builder, const std::vector<Renaming>& renamings) {
  Row before(builder.graph);
  Row after(builder.graph);
  std::vector<ir::Copy> copies;
  for (const auto& [to, from] : renamings) {
    if (!builder.row.has(from.text) && builder.row.has(to.text)) {
      fail(from.span, fmt::format("no column named `{}`", from.text),
           fmt::format("the new name comes first, as in `{} = {}`", format_name(from.text), format_name(to.text)));
    }
    if (before.has(from.text)) {
      fail(from.span, fmt::format("`{}` is renamed twice", from.text), "make a copy of it with `set`");
    }
    const VariableId column = builder.row[from];
    copies.push_back({column, builder.scope.new_column(to, Type(builder.graph[column].type))});
    before.set(column);
    after.append(copies.back().to, to.span);
  }
  for (const auto& [to, from] : renamings) {
    if (!builder.row.has(to.text) || before.has(to.text)) continue;
    fail(to.span, fmt::format("there is already a column named `{}`", to.text), "`drop` it first, or rename it too");
  }
  return copies;
}

syntax::OperatorCheck parse_rename(PipelineParser& in) {
  const auto parse_renaming = [&] {
    syntax::Name to = in.column();
    in.expect("=");
    return Renaming{std::move(to), in.column()};
  };
  return [renamings = in.enclosed("{}", parse_renaming)](OperatorBuilder& builder, std::vector<ir::RowStep>& steps) {
    const std::vector<ir::Copy> copies = check_renamings(builder, renamings);
    builder.row.rename(copies);
    for (const ir::Copy& copy : copies) builder.scope.values.forget(builder.graph[copy.from].name);
    for (const ir::Copy& copy : copies) {
      builder.scope.show(copy.to);
      steps.emplace_back(ir::Define{{copy.to}, builder.graph.read(copy.from, builder.keyword.span)});
    }
  };
}

syntax::OperatorCheck parse_drop(PipelineParser& in) {
  return [names = in.list([&] { return in.column(); })](OperatorBuilder& builder, std::vector<ir::RowStep>& /*steps*/) {
    // A column may be named twice, so all are found before any goes.
    ir::Columns dropped;
    dropped.reserve(names.size());
    for (const syntax::Name& name : names) dropped.push_back(builder.row[name]);
    for (const VariableId column : dropped) {
      builder.row.erase(builder.graph[column].name);
      builder.scope.values.forget(builder.graph[column].name);
    }
  };
}

/// If there is an `end`, `value` begins a range.
std::pair<ir::Pieces, std::vector<Expr>> explode_arguments(Scope& scope, const syntax::Expr& value,
                                                           const syntax::Expr& end) {
  if (end) {
    const auto bound = [&](const syntax::Expr& written) {
      return coerce_scalar(check_expression(scope, written), Scalar::I64, "a bound");
    };
    return {ir::Pieces::Range, {bound(value), bound(end)}};
  }
  if (value->form == syntax::Form::Call && !scope.function(value->text)) {
    if (value->text == "split") return {ir::Pieces::Split, scalar_arguments(scope, *value, {Scalar::Str, Scalar::Str})};
    if (value->text == "elements") return {ir::Pieces::Elements, scalar_arguments(scope, *value, {Scalar::Str})};
    if (value->text == "words") return {ir::Pieces::Words, scalar_arguments(scope, *value, {Scalar::Str})};
  }
  const Value array = check_expression(scope, value);
  if (!array.type().is_array()) {
    fail(array.span(), fmt::format("cannot explode {}", describe(array)),
         "give a range, an array, `split(s, sep)`, `words(s)` or `elements(s)`");
  }
  return {ir::Pieces::Array, {array.expr}};
}

syntax::OperatorCheck parse_explode(PipelineParser& in) {
  const syntax::Name name = in.column();
  in.expect("in");
  const syntax::Expr value = in.expression();
  const syntax::Expr end = in.expression_after("..");
  return [=](OperatorBuilder& builder) {
    const auto [pieces, arguments] = explode_arguments(builder.scope, value, end);
    ir::Explode explode{.pieces = pieces};
    for (const Expr& argument : arguments) {
      explode.arguments.push_back(builder.operands.column(argument, "argument of explode"));
    }
    if (pieces == ir::Pieces::Array) explode.elements = arguments[0]->type.elements();
    explode.element = builder.new_column(name, {arguments[0]->type.scalar, {}, pieces == ir::Pieces::Elements});
    return builder.add(std::move(explode));
  };
}

}  // namespace

OperatorFamily column_operators() {
  return {
      {"where", "where x > 0 and y is not null", parse_where},
      {"select", "select { a, b = x + 1 }", parse_select},
      {"set", "set { a = x + 1, b = a * 2 }", parse_set},
      {"rename", "rename { new = old }", parse_rename},
      {"drop", "drop a, b", parse_drop},
      {"explode", "explode word in words(line)", parse_explode},
      {"assert", "assert x > 0 else \"x must be positive\"", parse_assert},
  };
}

}  // namespace cleave::frontend
