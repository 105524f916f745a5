#include "planner/frontend/scope.hpp"

#include <algorithm>
#include <iterator>
#include <utility>

#include "planner/frontend/aggregates.hpp"
#include "planner/frontend/lexer.hpp"
#include "planner/frontend/row.hpp"

namespace cleave::frontend {
namespace {

void check_not_param(const Scope& scope, const syntax::Name& name) {
  if (scope.param(name.text)) fail(name.span, fmt::format("`{}` is the name of a param", name.text), "choose another");
}

}  // namespace

Param* Scope::param(const std::string& name) const {
  if (Param* argument = arguments ? arguments->find(name) : nullptr) return argument;
  Param* found = module ? nullptr : context.params.find(name);
  return found && found->item < item ? found : nullptr;
}

Function* Scope::function(const std::string& name) const {
  Function* own = (module ? module->functions : context.functions).find(name);
  if (own && own->item < item) return own;
  const ImportedFunction* imported = module ? nullptr : context.imported.find(name);
  return imported && imported->item < item ? imported->function : nullptr;
}

bool Scope::is_counter(const std::string& name) const {
  const Binding* found = values.find(name);
  return found && found->value && found->value->op == Op::Counter;
}

Binding& Scope::binding(const syntax::Name& name) {
  if (Binding* found = values.find(name.text)) return *found;
  if (assigned && assigned->has(name.text)) {
    fail(name.span, fmt::format("`{}` is assigned in this block, whose assignments do not see one another", name.text),
         "use it in a `set` after the block");
  }
  if (aggregates && aggregates->has_column(name.text)) {
    fail(name.span, fmt::format("`{}` is not a key, so a group has no one value of it", name.text),
         fmt::format("add it to `by`, or use an aggregate such as `max({})`", format_name(name.text)));
  }
  if (param(name.text)) {
    fail(name.span, fmt::format("`{}` is a param", name.text), has_row ? "a column is needed here" : "use a `var`");
  }
  std::vector<std::string> candidates = values.names();
  if (arguments) std::ranges::copy(arguments->names(), std::back_inserter(candidates));
  for (const std::string& other : context.params.names()) {
    if (param(other)) candidates.push_back(other);
  }
  unknown(name.span, has_row ? "column" : "value", name.text, candidates);
}

void Scope::bind(const syntax::Name& name, Binding binding) {
  check_not_param(*this, name);
  values.declare(name, std::move(binding));
}

VariableId Scope::declare(const syntax::Name& name, const Type& type, bool assignable) {
  const VariableId variable = context.graph.add({name.text, type});
  bind(name, {context.graph.read(variable), assignable});
  return variable;
}

VariableId Scope::new_column(const syntax::Name& name, const Type& type) const {
  check_not_param(*this, name);
  if (is_counter(name.text)) {
    fail(name.span, fmt::format("`{}` is the name of a loop counter", name.text), "choose another");
  }
  context.column_names.insert(name.text);
  return context.graph.add({name.text, type});
}

void Scope::show(VariableId column) {
  const std::string& name = context.graph[column].name;
  Binding* slot = values.find(name);
  if (!slot) slot = &values.declare({name, {}}, {});
  slot->value = context.graph.read(column);
}

Scope Scope::with_row(const ir::Columns& columns) const {
  Scope row = *this;
  row.has_row = true;
  for (const VariableId column : columns) row.show(column);
  return row;
}

}  // namespace cleave::frontend
