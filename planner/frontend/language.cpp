#include "planner/frontend/language.hpp"

#include <algorithm>
#include <unordered_set>

#include "planner/frontend/expressions.hpp"
#include "planner/frontend/functions.hpp"
#include "planner/frontend/imports.hpp"
#include "planner/frontend/lexer.hpp"
#include "planner/frontend/locations.hpp"
#include "planner/frontend/loops.hpp"
#include "planner/frontend/named_pipelines.hpp"
#include "planner/frontend/params.hpp"
#include "planner/frontend/row.hpp"
#include "planner/frontend/standard_library.hpp"
#include "planner/frontend/streams.hpp"
#include "planner/frontend/unused.hpp"
#include "planner/ir/mistake.hpp"
#include "planner/ir/watermarks.hpp"

namespace cleave::frontend {
namespace {

using ir::NodeId;

/// An input's `from`, as a source that means the same from the working directory.
std::string resolve_source(const std::string& from, const ir::SourceText& source, SourceSpan span) {
  const std::string address = from.substr(0, from.find('?'));
  if (address.empty() || address == "-" || address.find("://") != std::string::npos) return from;
  return path_beside(source, span, from);
}

class ProgramChecker {
 public:
  ProgramChecker(Context& context, const Settings& settings)
      : graph_(context.graph), settings_(settings), scope_{context} {}

  void check(const syntax::Program& program, const Taps& taps) {
    check_setting_names(program, settings_);
    declare_location(scope_, {{"main", {}}, nullptr});
    for (const syntax::Item& item : program.items) {
      std::visit([&](const auto& declaration) { check(declaration, item.keyword); }, item.declaration);
      ++scope_.item;
    }
    if (graph_.outputs.empty()) fail(program.end, "the program has no output", "add one, as in `output result = ...`");
    add_taps(program.items, taps);
    drop_unused(graph_);
    ir::follow_watermarks(graph_);
  }

 private:
  void check(const syntax::Param& param, const syntax::Name& /*keyword*/) { declare_param(scope_, param, settings_); }

  template <class Definition>
    requires requires(Definition definition) { definition.signature; }
  void check(const Definition& definition, const syntax::Name& /*keyword*/) {
    declare_function(scope_.context, {scope_.item, &definition.signature, &definition});
  }

  void check(const syntax::NamedPipeline& pipeline, const syntax::Name& /*keyword*/) {
    declare_pipeline(scope_, pipeline);
  }

  void check(const syntax::Import& import, const syntax::Name& /*keyword*/) { import_module(scope_, import); }

  void check(const syntax::Location& location, const syntax::Name& /*keyword*/) { declare_location(scope_, location); }

  void check(const syntax::Loop& loop, const syntax::Name& keyword) { check_loop(streams(), loop, keyword.span); }

  template <class Step>
    requires ir::is_one_of<Step, syntax::Next, syntax::Emit, syntax::Repeat>
  static void check(const Step& /*step*/, const syntax::Name& /*keyword*/) {
    throw InternalError("a step of a loop is outside one");
  }

  void check(const syntax::Input& written, const syntax::Name& keyword) {
    ir::Input input{
        written.name.text, {}, resolve_source(written.from, graph_.source, keyword.span), written.name.span};
    Row row(graph_);
    for (const syntax::Field& field : written.fields) {
      input.fields.push_back({field.name.text, check_type(scope_, field.type)});
      row.append(scope_.new_column(field.name, input.fields.back().type), field.name.span);
    }
    const std::size_t location = find_location(scope_.context, written.at);
    if (written.at && is_cluster(scope_.context, location)) {
      fail(written.at->span, fmt::format("an input cannot be at the cluster `{}`", written.at->text),
           "read it at a process, and `send` or `broadcast` its rows");
    }
    if (written.watermark) input.watermark = check_watermark(*written.watermark, row);
    const ir::Read read{graph_.inputs.size(), row.columns()};
    graph_.inputs.push_back(std::move(input));
    name_stream(streams(), written.name, add_node(graph_, read, {}, read.fields, location, keyword.span));
  }

  ir::Watermark check_watermark(const syntax::Watermark& written, const Row& row) {
    const VariableId column = row[written.column];
    const Type type = graph_[column].type;
    const bool fits = !type.is_array() && (type.scalar == Scalar::Time || ir::is_integer(type.scalar));
    if (!fits || type.optional) {
      fail(written.column.span,
           fmt::format("a watermark needs a time or an integer, but `{}` is {}", written.column.text,
                       ir::to_string(type)),
           fits ? "remove the `?`: every row must have one" : "name a field of type `time`, `i64` or `i32`");
    }
    const ir::Columns fields = row.columns();
    const auto constant = type.scalar == Scalar::Time ? constant_duration : constant_count;
    return {static_cast<std::size_t>(std::ranges::find(fields, column) - fields.begin()),
            constant(check_expression(scope_, written.lag), "the allowance of a watermark")};
  }

  void check(const syntax::Let& let, const syntax::Name& /*keyword*/) {
    name_stream(streams(), let.name, check_pipeline(streams(), let.pipeline));
  }

  void check(const syntax::Output& written, const syntax::Name& keyword) {
    const syntax::Name& name = written.name;
    if (written.pipeline) name_stream(streams(), name, check_pipeline(streams(), *written.pipeline));
    add_output(name, keyword.span);
  }

  void add_taps(const std::vector<syntax::Item>& items, const Taps& taps) {
    for (const syntax::Item& item : items) {
      if (const auto* loop = std::get_if<syntax::Loop>(&item.declaration)) refuse_taps(*loop, taps);
      const auto* let = std::get_if<syntax::Let>(&item.declaration);
      if (let == nullptr || outputs_.contains(let->name.text)) continue;
      const std::string& name = let->name.text;
      const std::size_t location = graph_.nodes[*streams_.find(name)].location;
      if (!taps.contains(name)) {
        if (!is_cluster(scope_.context, location)) graph_.lets.push_back(name);
      } else if (is_cluster(scope_.context, location)) {
        fail(let->name.span,
             fmt::format("`{}` is at the cluster `{}`, so it cannot be an output", name,
                         graph_.locations[location].name),
             fmt::format("name another `let`, such as `let seen = {} | send main from member`", format_name(name)));
      } else {
        add_output(let->name, item.keyword.span);
        graph_.outputs.back().is_tap = true;
      }
    }
  }

  /// A stream outside the loop may have the name of one inside, and is then the one that is meant.
  void refuse_taps(const syntax::Loop& loop, const Taps& taps) const {
    for (const syntax::Item& item : loop.body) {
      if (const auto* inner = std::get_if<syntax::Loop>(&item.declaration)) refuse_taps(*inner, taps);
      const auto* let = std::get_if<syntax::Let>(&item.declaration);
      if (let == nullptr || !taps.contains(let->name.text) || streams_.find(let->name.text) != nullptr) continue;
      fail(let->name.span, fmt::format("`{}` is inside a loop, so it cannot be an output", let->name.text),
           "gather its rows in a carried stream, and name that with a `let` below the loop");
    }
  }

  void add_output(const syntax::Name& name, SourceSpan keyword) {
    const NodeId input = check_pipeline(streams(), {name});
    if (!outputs_.insert(name.text).second) {
      fail(name.span, fmt::format("`{}` is already an output", name.text), "remove one of them");
    }
    const ir::Node& node = graph_.nodes[input];
    if (node.columns.empty()) fail(name.span, fmt::format("`{}` has no columns", name.text), "keep at least one");
    if (is_cluster(scope_.context, node.location)) {
      fail(name.span, fmt::format("an output cannot be at the cluster `{}`", graph_.locations[node.location].name),
           "move its rows to a process, as in `| send main`");
    }
    ir::Output output{name.text, {}, name.span};
    for (const VariableId column : node.columns) output.fields.push_back({graph_[column].name, graph_[column].type});
    const NodeId write =
        add_node(graph_, ir::Write{graph_.outputs.size(), node.columns}, {input}, {}, node.location, keyword);
    graph_.nodes[write].name = name.text;
    graph_.outputs.push_back(std::move(output));
  }

  Streams streams() { return {scope_, streams_}; }

  ir::Graph& graph_;
  const Settings& settings_;
  Scope scope_;
  Names<NodeId> streams_;
  std::unordered_set<std::string> outputs_;
};

}  // namespace

ir::Graph check(ir::SourceText source, const Settings& settings, const Taps& taps) {
  constexpr std::size_t spare_expressions = 500'000;
  Context context;
  context.graph.source = std::move(source);
  try {
    const syntax::Program program = parse_with_imports(context.graph.source);
    context.expressions_left = spare_expressions + 4 * context.graph.source.text.size();
    for (const ir::ImportedText& file : context.graph.source.imports) context.expressions_left += 4 * file.text.size();
    ProgramChecker(context, settings).check(program, taps);
  } catch (const Diagnostic& diagnostic) {
    throw ir::Mistake(context.graph.source, diagnostic.span, diagnostic.cause, diagnostic.hint);
  }
  return std::move(context.graph);
}

}  // namespace cleave::frontend
