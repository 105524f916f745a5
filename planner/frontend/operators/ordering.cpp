// The operators that make an order and cut one up: `sort`, `take` and `stack`.

#include <set>
#include <utility>

#include "planner/frontend/expressions.hpp"
#include "planner/frontend/operator_builder.hpp"
#include "planner/frontend/operators/table.hpp"
#include "planner/frontend/pipeline_parser.hpp"

namespace cleave::frontend {
namespace {

syntax::OperatorCheck parse_sort(PipelineParser& in) {
  const auto parse_key = [&] { return std::pair{in.expression(), in.accept("desc")}; };
  return [written = in.list(parse_key)](OperatorBuilder& builder) {
    ir::Sort sort;
    std::set<VariableId> keys;
    // A column that comes again can break no tie.
    const auto add_key = [&](VariableId column, bool descending) {
      if (keys.insert(column).second) sort.keys.push_back({column, descending});
    };
    for (const auto& [key, descending] : written) {
      if (key->form == syntax::Form::Literal) fail(key->span, "a literal puts no rows in order", "name a column");
      add_key(key->form == syntax::Form::Name ? builder.row[{key->text, key->span}] : builder.operand(key), descending);
    }
    if (!builder.ordered) {
      for (const VariableId column : builder.row.columns()) add_key(column, false);
    }
    return builder.add(std::move(sort));
  };
}

syntax::OperatorCheck parse_take(PipelineParser& in) {
  const syntax::Expr count = in.expression();
  const syntax::Assigns keys = in.keys();
  return [=](OperatorBuilder& builder) {
    builder.require_order();
    const std::int64_t rows = constant_count(check_expression(builder.scope, count), "the count of `take`");
    return builder.add(ir::Take{builder.appended_keys(keys), rows});
  };
}

syntax::OperatorCheck parse_stack(PipelineParser& in) {
  const syntax::Expr written_size = in.expression();
  const syntax::Assigns entries = in.entries();
  return [=](OperatorBuilder& builder) {
    builder.require_order();
    const Value size = check_expression(builder.scope, written_size);
    ir::Stack stack{.size = constant_integer(size, "the size of `stack`")};
    if (stack.size < 1) fail(size.span(), fmt::format("the size of `stack` must be at least 1, not {}", stack.size));

    Row result(builder.graph);
    const auto add_column = [&](const syntax::Name& name, const Type& type) {
      const VariableId column = builder.scope.new_column(name, type);
      result.append(column, name.span);
      return column;
    };
    stack.block = add_column({"block", builder.keyword.span}, {Scalar::I64});
    stack.rows = add_column({"rows", builder.keyword.span}, {Scalar::I64});
    Row values(builder.graph);
    builder.scope.assigned = &values;
    std::vector<ir::RowStep> steps;
    for (const syntax::Assign& entry : entries) {
      if (entry.value) steps.emplace_back(define_columns(builder.scope, entry, values));
      for (const syntax::Name& name : entry.targets) {
        if (name.text == "block" || name.text == "rows") {
          fail(name.span, fmt::format("`stack` makes a column `{}` of its own", name.text), "choose another name");
        }
        if (!entry.value) values.append(builder.row[name], name.span);
        stack.values.push_back(values[name]);
        stack.arrays.push_back(add_column(name, array_of(builder.graph[values[name]].type, {stack.size}, name.span)));
      }
    }
    builder.scope.assigned = nullptr;
    const ir::NodeId computed = builder.add_map(builder.input, std::move(steps), stack.values);
    return builder.add(std::move(stack), {computed}, result.columns());
  };
}

}  // namespace

OperatorFamily ordering_operators() {
  return {
      {"sort", "sort a, b desc", parse_sort},
      {"take", "take 3 by key", parse_take},
      {"stack", "stack 64 { x, point = [a, b] }", parse_stack},
  };
}

}  // namespace cleave::frontend
