#include "planner/frontend/named_pipelines.hpp"

#include <algorithm>
#include <string>
#include <utility>

#include "planner/frontend/expressions.hpp"
#include "planner/frontend/hints.hpp"
#include "planner/frontend/operator_builder.hpp"
#include "planner/frontend/operators/table.hpp"
#include "planner/ir/source.hpp"
#include "planner/ir/wording.hpp"

namespace cleave::frontend {
namespace {

const DeclaredPipeline& find_pipeline(const Scope& scope, const syntax::Name& name) {
  const Names<DeclaredPipeline>& pipelines = scope.context.pipelines;
  const DeclaredPipeline* const found = pipelines.find(name.text);
  if (found != nullptr && found->item < scope.item) return *found;
  if (found != nullptr) {
    fail(name.span, fmt::format("the pipeline `{}` is not declared above this one", name.text),
         "a pipeline can use only those above it, and not itself");
  }
  std::vector<std::string> candidates = operator_keywords();
  for (std::string& other : pipelines.names()) candidates.push_back(std::move(other));
  std::string hint = hint_for_name("operator", name.text);
  if (scope.function(name.text) != nullptr) hint = "a function is called in a step such as `set` or `where`";
  if (hint.empty()) hint = suggest(name.text, candidates, "declare it above, as in `pipeline NAME(p: i64) = ...`");
  fail(name.span, fmt::format("no operator or pipeline named `{}`", name.text), std::move(hint));
}

Names<Param> bind_arguments(OperatorBuilder& use, Scope& inside, const syntax::NamedPipeline& definition,
                            const std::vector<syntax::Expr>& written) {
  const std::vector<syntax::Field>& parameters = definition.parameters;
  if (written.size() != parameters.size()) {
    fail(use.keyword.span,
         fmt::format("`{}` takes {}, not {}", use.keyword.text, counted(parameters.size(), "argument"), written.size()),
         fmt::format("it is declared on {}", ir::name_line(use.graph.source, definition.name.span.line)));
  }
  Names<Param> arguments;
  for (std::size_t at = 0; at < written.size(); ++at) {
    const syntax::Name& name = parameters[at].name;
    const std::string title = fmt::format("`{}` of `{}`", name.text, use.keyword.text);
    const Value value = check_expression(use.scope, written[at]);
    if (!ir::is_closed(value.expr)) {
      fail(written[at]->span, fmt::format("{} must be a constant", title),
           "use literals and params; the steps of a pipeline name their columns themselves");
    }
    if (use.row.has(name.text)) {
      fail(use.keyword.span,
           fmt::format("the column `{}` has the name of a parameter of `{}`", name.text, use.keyword.text),
           "`rename` the column, or give the parameter another name");
    }
    arguments.declare(name, {use.scope.item, written[at], coerce(value, check_type(inside, parameters[at].type), title),
                             use.scope.arguments});
  }
  return arguments;
}

/// Pipelines that each use the one before twice would otherwise fill the memory.
void count_growth(const OperatorBuilder& use, const syntax::NamedPipeline& definition) {
  constexpr std::size_t expressions_like_a_step = 16;
  const std::size_t growth = definition.stages.size() * (expressions_like_a_step + use.row.size() / 16);
  std::size_t& left = use.scope.context.expressions_left;
  if (growth > left) {
    fail(use.keyword.span, "the program grows too large once its pipelines are written out",
         "repeat steps in a `loop`");
  }
  left -= growth;
}

ir::NodeId write_out(OperatorBuilder& use, const std::vector<syntax::Expr>& written) {
  Context& context = use.scope.context;
  const DeclaredPipeline& declared = find_pipeline(use.scope, use.keyword);
  const Nesting nesting(context.depth, use.keyword.span, 4);
  count_growth(use, *declared.definition);
  Scope inside{.context = context, .item = declared.item};
  Names<Param> arguments = bind_arguments(use, inside, *declared.definition, written);
  inside.arguments = &arguments;
  ir::NodeId last = 0;
  try {
    last = check_stages({inside, use.streams.names, declared.nodes}, use.input, declared.definition->stages);
  } catch (Diagnostic& diagnostic) {
    // Of nested uses, the outermost says which stream it was.
    if (use.scope.arguments == nullptr) {
      diagnostic.cause +=
          fmt::format(" ({} uses `{}`)", ir::name_line(use.graph.source, use.keyword.span.line), use.keyword.text);
    }
    throw;
  }
  for (const VariableId column : use.graph.nodes[last].columns) {
    const std::string& name = use.graph[column].name;
    if (use.scope.param(name) == nullptr && !use.streams.scope.is_counter(name)) continue;
    fail(use.keyword.span,
         fmt::format("`{}` makes a column `{}`, which is the name of a {} here", use.keyword.text, name,
                     use.scope.param(name) != nullptr ? "param" : "loop counter"),
         "rename one of them");
  }
  return last;
}

}  // namespace

void declare_pipeline(Scope& scope, const syntax::NamedPipeline& definition) {
  {
    const ValueBlock block(scope.values);
    for (const syntax::Field& parameter : definition.parameters) check_type(scope, parameter.type);
    for (const syntax::Field& parameter : definition.parameters) scope.bind(parameter.name, {});
  }
  scope.context.pipelines.declare(definition.name, {scope.item, &definition, scope.context.graph.nodes.size()});
}

syntax::AddNodes use_of_pipeline(std::vector<syntax::Expr> arguments) {
  return [arguments = std::move(arguments)](OperatorBuilder& use) { return write_out(use, arguments); };
}

}  // namespace cleave::frontend
