#include "planner/frontend/loops.hpp"

#include <algorithm>
#include <optional>
#include <utility>

#include "planner/frontend/aggregates.hpp"
#include "planner/frontend/exactness.hpp"
#include "planner/frontend/expressions.hpp"
#include "planner/frontend/hints.hpp"
#include "planner/frontend/lexer.hpp"
#include "planner/frontend/row.hpp"
#include "planner/frontend/spans.hpp"

namespace cleave::frontend {
namespace {

using ir::NodeId;

class LoopChecker {
 public:
  LoopChecker(Streams streams, const syntax::Loop& written)
      : streams_(streams), graph_(streams.scope.context.graph), written_(written), loop_(graph_.loops.size()) {}

  void check(SourceSpan span, ir::LoopId parent) {
    std::optional<SortedSpans> spans;
    if (written_.spans) {
      spans = check_spans(streams_, *written_.spans, span);
      claim_nodes(graph_, written_.spans->stream.text);
    }
    graph_.loops.push_back(spans ? spans->loop : ir::Loop{bound(written_.counter.begin), bound(written_.counter.end)});
    graph_.loops.back().parent = parent;
    graph_.loops.back().span = span;
    counter_ = ir::make({.op = Op::Counter, .type = {spans ? spans->counter : Scalar::I64}, .callee = loop_});
    std::vector<NodeId> sources;
    sources.reserve(written_.carried.size());
    for (const syntax::Let& let : written_.carried) {
      sources.push_back(check_pipeline(streams_, let.pipeline));
      claim_nodes(graph_, let.name.text);
    }

    const NodeId first = graph_.nodes.size();
    {
      const ValueBlock counter(streams_.scope.values);
      streams_.scope.bind(written_.counter.name, {counter_});
      for (std::size_t i = 0; i < sources.size(); ++i) carry(written_.carried[i].name, sources[i]);
      spans ? check_body_over(*spans, span) : check_body();
    }
    for (NodeId id = first; id < graph_.nodes.size(); ++id) {
      if (!graph_.nodes[id].loop) graph_.nodes[id].loop = loop_;
    }
    for (const Carried& stream : carried_) leave(stream);
    for (const Emitted& stream : emitted_) release(stream);
  }

 private:
  struct Carried {
    syntax::Name name;
    NodeId carry = 0;  ///< Its id is also the slot of the carried stream.
    std::optional<NodeId> next{};
  };

  struct Emitted {
    syntax::Name name;
    NodeId sorted = 0;
  };

  [[nodiscard]] Expr bound(const syntax::Expr& written) const {
    Scope scope = streams_.scope;
    scope.part = Part::LoopBound;
    return coerce(check_expression(scope, written), {Scalar::I64}, "a bound");
  }

  ir::Columns copies_of(const ir::Columns& columns) {
    ir::Columns copies;
    copies.reserve(columns.size());
    for (const VariableId column : columns) copies.push_back(graph_.add(graph_[column]));
    return copies;
  }

  void carry(const syntax::Name& name, NodeId source) {
    check_readable(streams_.scope, source, name);
    const ir::Columns& from = graph_.nodes[source].columns;
    const ir::Carry op{graph_.nodes.size(), from, copies_of(from)};
    carried_.push_back({name, add_node(graph_, op, {source}, op.to, location_of(source), name.span)});
    name_stream(streams_, name, carried_.back().carry);
  }

  NodeId check_step(const syntax::Pipeline& pipeline) {
    const auto* const source = std::get_if<syntax::Name>(&pipeline.source);
    const auto is_source = [&](const Emitted& stream) { return stream.name.text == source->text; };
    if (source != nullptr && streams_.names.find(source->text) == nullptr && std::ranges::any_of(emitted_, is_source)) {
      fail(source->span, fmt::format("`{}` is emitted, and has its rows only below the loop", source->text),
           "give this round's rows a name with `let`");
    }
    return check_pipeline(streams_, pipeline);
  }

  void check_body() {
    const Names<NodeId>::Block block(streams_.names);
    for (const syntax::Item& item : written_.body) {
      std::visit(ir::Overloaded{
                     [&](const syntax::Let& let) { name_stream(streams_, let.name, check_step(let.pipeline)); },
                     [&](const syntax::Loop& inner) { check_loop(streams_, inner, item.keyword.span, loop_); },
                     [&](const syntax::Next& step) { next(step, item.keyword.span); },
                     [&](const syntax::Emit& step) { emit(step, item.keyword.span); },
                     [&](const syntax::Repeat& step) {
                       const NodeId input = check_step(step.pipeline);
                       add_node(graph_, ir::Repeat{graph_.nodes[input].columns}, {input}, {}, location_of(input),
                                item.keyword.span);
                       claim_nodes(graph_, "repeat");
                     },
                     [](const auto& /*other*/) { throw InternalError("a loop holds a declaration"); },
                 },
                 item.declaration);
    }
  }

  /// In the body, the stream's name stands for the rows of one span.
  void check_body_over(const SortedSpans& spans, SourceSpan keyword) {
    const syntax::Name& name = written_.spans->stream;
    check_readable(streams_.scope, spans.stream, name);
    const NodeId rows = add_node(graph_, spans.rows, {spans.sorted}, graph_.nodes[spans.stream].columns,
                                 location_of(spans.stream), keyword);
    graph_.nodes[rows].name = name.text;
    claim_nodes(graph_, name.text);
    *streams_.names.find(name.text) = rows;
    check_body();
    *streams_.names.find(name.text) = spans.stream;
  }

  Carried& awaiting_next(const syntax::Name& name) {
    std::vector<std::string> names;
    names.reserve(carried_.size());
    for (Carried& stream : carried_) {
      names.push_back(stream.name.text);
      if (stream.name.text != name.text) continue;
      if (!stream.next) return stream;
      fail(name.span, fmt::format("`{}` already has a `next`", name.text), "remove one, or `union` the two streams");
    }
    fail(name.span, fmt::format("this loop does not carry `{}`", name.text),
         suggest(name.text, names, fmt::format("it carries `{}`", fmt::join(names, "`, `"))));
  }

  void next(const syntax::Next& step, SourceSpan keyword) {
    const syntax::Name& name = step.binding.name;
    Carried& stream = awaiting_next(name);
    NodeId input = check_step(step.binding.pipeline);
    const std::size_t location = location_of(stream.carry);
    if (location_of(input) != location) {
      fail(name.span,
           fmt::format("`{}` is at `{}`, but its `next` is at `{}`", name.text, graph_.locations[location].name,
                       graph_.locations[location_of(input)].name),
           "bring it back with `send` or `broadcast`");
    }
    const Row wanted(graph_, graph_.nodes[stream.carry].columns);
    const Row given(graph_, graph_.nodes[input].columns);
    need_same_names(name, wanted, given);

    Operands widened(graph_);
    ir::Next op{stream.carry, {}};
    for (const VariableId column : wanted.columns()) {
      const ir::Variable variable = graph_[column];
      op.from.push_back(widened.column(conform(name, given[{variable.name, name.span}], variable.type), variable.name));
    }
    if (!widened.steps().empty()) {
      input = add_node(graph_, ir::Map{widened.steps()}, {input}, op.from, location, keyword);
    }
    stream.next = add_node(graph_, std::move(op), {input}, {}, location, keyword);
    claim_nodes(graph_, name.text);
  }

  void need_same_names(const syntax::Name& stream, const Row& wanted, const Row& given) const {
    for (const VariableId column : wanted.columns()) {
      if (given.has(graph_[column].name)) continue;
      fail(stream.span, fmt::format("the `next` of `{}` has no column `{}`", stream.text, graph_[column].name),
           "give it the columns that the stream starts with");
    }
    for (const VariableId column : given.columns()) {
      if (wanted.has(graph_[column].name)) continue;
      fail(stream.span,
           fmt::format("`{}` starts without the column `{}` that its `next` has", stream.text, graph_[column].name),
           "`drop` it, or give it a first value before the loop");
    }
  }

  [[nodiscard]] Expr conform(const syntax::Name& stream, VariableId column, const Type& type) const {
    try {
      return coerce_exactly({graph_.read(column, stream.span)}, type, "the column");
    } catch (const Diagnostic&) {
      fail(stream.span,
           fmt::format("`{}` is {} in `{}`, but {} in its `next`", graph_[column].name, ir::to_string(type),
                       stream.text, ir::to_string(graph_[column].type)),
           "a carried column keeps the type that it starts with; " + hint_for_next(column, type));
    }
  }

  [[nodiscard]] std::string hint_for_next(VariableId column, const Type& first) const {
    const std::optional<Type> both = common_type({{ir::make({.type = first})}, {graph_.read(column)}});
    if (!both) return hint_for_pair(first, graph_[column].type, "convert one of them with `set`");
    return fmt::format("start it with `set {{ {0}: {1} = {0} }}`", format_name(graph_[column].name),
                       ir::to_string(*both));
  }

  void leave(const Carried& stream) {
    const syntax::Name& name = stream.name;
    if (!stream.next) {
      fail(name.span, fmt::format("the loop gives `{}` no `next`", name.text),
           fmt::format("add `next {} = ...`; a stream that never changes can be read without `with`",
                       format_name(name.text)));
    }
    const ir::Leave op{stream.carry, copies_of(graph_.nodes[stream.carry].columns)};
    const NodeId node = add_node(graph_, op, {*stream.next}, op.to, location_of(stream.carry), name.span);
    graph_.nodes[node].name = name.text;
    claim_nodes(graph_, name.text);
    *streams_.names.find(name.text) = node;
  }

  /// Puts the counter before the columns, and sorts each round's rows by them all.
  void emit(const syntax::Emit& step, SourceSpan keyword) {
    const NodeId input = check_step(step.binding.pipeline);
    const std::size_t location = location_of(input);
    const VariableId counter = graph_.add({written_.counter.name.text, counter_->type});
    const ir::Columns columns = ir::Columns{counter} + graph_.nodes[input].columns;
    const NodeId counted =
        add_node(graph_, ir::Map{{ir::Define{{counter}, counter_}}}, {input}, columns, location, keyword);
    ir::Sort sort;
    for (const VariableId column : columns) sort.keys.push_back({column});
    emitted_.push_back({step.binding.name, add_node(graph_, std::move(sort), {counted}, columns, location, keyword)});
    claim_nodes(graph_, step.binding.name.text);
  }

  void release(const Emitted& stream) {
    const ir::Node& sorted = graph_.nodes[stream.sorted];
    name_stream(streams_, stream.name,
                add_node(graph_, ir::Emit{}, {stream.sorted}, sorted.columns, sorted.location, sorted.span));
  }

  [[nodiscard]] std::size_t location_of(NodeId node) const { return graph_.nodes[node].location; }

  Streams streams_;
  ir::Graph& graph_;
  const syntax::Loop& written_;
  std::size_t loop_;
  Expr counter_;
  std::vector<Carried> carried_;
  std::vector<Emitted> emitted_;
};

}  // namespace

void check_loop(Streams streams, const syntax::Loop& loop, SourceSpan span, ir::LoopId parent) {
  LoopChecker(streams, loop).check(span, parent);
}

}  // namespace cleave::frontend
