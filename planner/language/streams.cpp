#include "planner/language/streams.hpp"

#include <algorithm>
#include <span>
#include <utility>

#include "planner/language/aggregates.hpp"
#include "planner/language/builtins.hpp"
#include "planner/language/expressions.hpp"
#include "planner/language/locations.hpp"
#include "planner/language/row.hpp"

namespace cleave::language {
namespace {

using graph::Columns;
using graph::NodeId;

bool is_row_wise(const syntax::Stage& stage) {
  return std::holds_alternative<syntax::Where>(stage.op) || std::holds_alternative<syntax::Set>(stage.op);
}

/// Adds the nodes of one operator, and gives the last.
class StageChecker {
 public:
  StageChecker(Streams streams, NodeId input, const syntax::Name& keyword)
      : streams_(streams),
        graph_(streams.scope.context.graph),
        input_(input),
        ordered_(graph_.nodes[input].ordered),
        keyword_(keyword),
        row_(graph_, graph_.nodes[input].columns),
        scope_(streams.scope.with_row(row_.columns())),
        operands_(graph_) {}

  /// Checks the first of the stages, which is a `where` or `set`. Every node lists its columns, so in a wide stream
  /// those that follow it share its node. Drops from `stages` all that it has checked.
  NodeId row_wise(std::span<const syntax::Stage>& stages) {
    constexpr std::size_t wide = 128;
    std::vector<graph::RowStep> steps;
    do {
      if (const auto* where = std::get_if<syntax::Where>(&stages.front().op)) {
        steps.emplace_back(graph::Filter{check_condition(scope_, where->condition)});
      } else {
        set(std::get<syntax::Set>(stages.front().op), steps);
      }
      stages = stages.subspan(1);
    } while (!stages.empty() && is_row_wise(stages.front()) && row_.columns().size() >= wide);
    return map(input_, std::move(steps), row_.columns());
  }

  NodeId operator()(const syntax::Select& select) {
    Row result(graph_);
    std::vector<graph::RowStep> steps;
    for (const syntax::Assign& entry : select.columns) {
      if (entry.value) {
        steps.emplace_back(append(scope_, entry, result));
      } else {
        result.append(row_[entry.targets[0]], entry.targets[0].place);
      }
    }
    return map(input_, std::move(steps), result.columns());
  }

  NodeId operator()(const syntax::Drop& drop) {
    Columns dropped;
    for (const syntax::Name& name : drop.columns) dropped.push_back(row_[name]);
    return map(input_, {}, all_but(row_.columns(), dropped));
  }

  NodeId operator()(const syntax::Number& number) {
    need_order();
    const Columns keys = appended_keys(number.keys);
    const VariableId place = new_column(number.name, {Scalar::I64});
    return add(graph::Number{keys, place}, {prepared()}, row_.columns(), true);
  }

  NodeId operator()(const syntax::Take& take) {
    need_order();
    const std::int64_t count = constant_count(check_expression(scope_, take.count), "the count of `take`");
    const Columns keys = appended_keys(take.keys);
    return add(graph::Take{keys, count}, {prepared()}, row_.columns(), true);
  }

  NodeId operator()(const syntax::Explode& written) {
    const auto [pieces, arguments] = explode_arguments(written);
    graph::Explode explode{.pieces = pieces};
    for (const Expr& argument : arguments) {
      explode.arguments.push_back(operands_.column(argument, "argument of explode"));
    }
    explode.element = new_column(written.name, {arguments[0]->type.scalar});
    return add(std::move(explode), {prepared()}, row_.columns(), ordered_);
  }

  NodeId operator()(const syntax::Scan& written) {
    need_order();
    graph::Scan scan{.keys = appended_keys(written.keys)};
    Row states(graph_);
    for (const syntax::Assign& assign : written.states) {
      const Values values = check_assign_apart(scope_, assign);
      for (std::size_t i = 0; i < values.size(); ++i) {
        const Expr first = settle(values[i]);
        scan.states.push_back({new_column(assign.targets[i], first->type), first});
        states.set(scan.states.back().variable);
      }
    }
    for (const VariableId state : states.columns()) scope_.show(state);
    for (const syntax::Assign& assign : written.steps) scan_step(assign, states, scan.steps);
    for (graph::Scan::State& state : scan.states) state.next = row_[{graph_[state.variable].name, {}}];
    return add(std::move(scan), {prepared()}, row_.columns(), true);
  }

  NodeId operator()(const syntax::Group& written) {
    if (written.keys.empty() && written.columns.empty()) {
      fail(keyword_.place, "this `group` has no keys and no aggregates", "add one, as in `group { n = count() }`");
    }
    return summarise(written, {}, [](graph::Group group) { return group; });
  }

  NodeId operator()(const syntax::Window& written) {
    graph::Window window{.group = {}, .time = row_[written.time]};
    if (const Type& type = graph_[window.time].type; type.scalar != Scalar::Time) {
      fail(written.time.place,
           fmt::format("`window` needs a time, but `{}` is {}", written.time.text, graph::to_string(type)),
           "make one with `set` and `time(...)` first");
    }
    window.every = length(written.every, "the `every` of a window");
    window.size = written.size ? length(written.size, "the `size` of a window") : window.every;
    window.start = scope_.new_column({"window_start", keyword_.place}, {Scalar::Time});
    window.end = scope_.new_column({"window_end", keyword_.place}, {Scalar::Time});
    return summarise(written.group, {window.start, window.end}, [&](graph::Group group) {
      window.group = std::move(group);
      return window;
    });
  }

  NodeId operator()(const syntax::Quorum& written) {
    graph::Quorum quorum;
    quorum.count = at_least(1, written.needed, "the count of `quorum`");
    if (written.most) quorum.of = at_least(quorum.count, written.most, "the `of` of this `quorum`");
    quorum.keys = visible_keys(written.keys);
    if (written.condition)
      quorum.when = operands_.column(check_condition(scope_, written.condition), "condition of quorum");
    return add(quorum, {prepared()}, quorum.keys, false);
  }

  NodeId operator()(const syntax::Send& written) {
    const syntax::Name& to = written.to;
    const std::size_t target = find_location(scope_.context, to);
    if (!is_cluster(scope_.context, target)) {
      if (!written.member) return send(target, std::nullopt, written.from);
      fail(to.place, fmt::format("`{}` is a process, so it has no members", to.text), "remove the brackets");
    }
    if (!written.member) {
      fail(to.place, fmt::format("`send` needs a member of the cluster `{}`", to.text),
           fmt::format("choose one, as in `{0}[id % size({0})]`, or use `broadcast`", to.text));
    }
    const Expr member =
        graph::make({.op = Op::Within,
                     .type = {Scalar::I64},
                     .place = to.place,
                     .operands = {coerce(check_expression(scope_, written.member), {Scalar::I64}, "a member's number")},
                     .constant = static_cast<std::int64_t>(graph_.locations[target].members)});
    return send(target, operands_.column(member, "member"), written.from);
  }

  NodeId operator()(const syntax::Broadcast& written) {
    const std::size_t target = find_location(scope_.context, written.to);
    if (!is_cluster(scope_.context, target)) {
      fail(written.to.place, fmt::format("`broadcast` needs a cluster, but `{}` is a process", written.to.text),
           "use `send`");
    }
    return send(target, std::nullopt, written.from);
  }

  NodeId operator()(const syntax::Join& join) {
    const Right right = matched(join.right, join.match);
    graph::Join op{right.match, appended(right)};
    return add(std::move(op), {prepared(), right.node}, row_.columns(), false);
  }

  NodeId operator()(const syntax::Without& without) {
    const Right right = matched(without.right, without.match);
    return add(graph::Without{right.match}, {prepared(), right.node}, row_.columns(), ordered_);
  }

  NodeId operator()(const syntax::Lookup& written) {
    const Right right = matched(written.right, written.match);
    graph::Lookup lookup{right.match, appended(right), written.drop ? graph::Unmatched::Drop : graph::Unmatched::Fail};
    if (written.otherwise.empty()) return add(std::move(lookup), {prepared(), right.node}, row_.columns(), ordered_);
    lookup.unmatched = graph::Unmatched::Flag;
    lookup.matched = graph_.add({"matched", {Scalar::Bool}});
    const NodeId flagged =
        add(lookup, {prepared(), right.node}, concatenate(row_.columns(), {*lookup.matched}), ordered_);
    std::vector<graph::RowStep> steps = fallbacks(written.otherwise, lookup);
    return map(flagged, std::move(steps), row_.columns());
  }

  NodeId operator()(const syntax::Union& written) {
    const NodeId right = second_input(written.right);
    const Row other(graph_, graph_.nodes[right].columns);
    need_all(row_, other, "right");
    need_all(other, row_, "left");
    Operands right_operands(graph_);
    graph::Union both;
    for (const VariableId column : row_.columns()) {
      const syntax::Name name{graph_[column].name, keyword_.place};
      const Agreed agreed = agree(column, other[name], right_operands, name.place);
      both.left.push_back(agreed.left);
      both.right.push_back(agreed.right);
      both.merged.push_back(graph_.add({name.text, agreed.type}));
    }
    return add(both, {prepared(), prepared(right, right_operands)}, both.merged, false);
  }

  NodeId operator()(const syntax::Distinct& /*distinct*/) {
    return add(graph::Distinct{row_.columns()}, {input_}, row_.columns(), false);
  }

  NodeId operator()(const syntax::Sort& written) {
    graph::Sort sort;
    Row keys(graph_);
    for (const syntax::SortKey& key : written.keys) {
      // A column that comes again can break no tie.
      if (keys.has(key.column.text)) continue;
      sort.keys.push_back({row_[key.column], key.descending});
      keys.set(sort.keys.back().column);
    }
    if (!ordered_) {
      for (const VariableId column : all_but(row_.columns(), keys.columns())) sort.keys.push_back({column});
    }
    return add(std::move(sort), {input_}, row_.columns(), true);
  }

 private:
  /// The second input of an operator that matches rows.
  struct Right {
    NodeId node = 0;
    graph::Match match;
    Columns others;  ///< Its columns that are not keys.
  };

  struct Agreed {
    VariableId left;
    VariableId right;
    Type type;
  };

  void set(const syntax::Set& written, std::vector<graph::RowStep>& steps) {
    for (const syntax::Assign& assign : written.columns) {
      Row targets(graph_);
      steps.emplace_back(append(scope_, assign, targets));
      for (const VariableId target : targets.columns()) replace(target);
    }
  }

  /// A `group`, or with `bounds` a `window`. `make` gives the operator.
  template <class Make>
  NodeId summarise(const syntax::Group& written, const Columns& bounds, const Make& make) {
    const Columns keys = visible_keys(written.keys);
    Row result(graph_, bounds);
    for (std::size_t i = 0; i < keys.size(); ++i) result.append(keys[i], written.keys[i].targets[0].place);
    Columns grouped = result.columns();
    Aggregates aggregates(scope_, operands_, !grouped.empty(), ordered_);
    Scope after = streams_.scope.with_row(grouped);
    after.aggregates = &aggregates;
    std::vector<graph::RowStep> steps;
    steps.reserve(written.columns.size());
    for (const syntax::Assign& assign : written.columns) steps.emplace_back(append(after, assign, result));
    for (const graph::Aggregate& aggregate : aggregates.all()) grouped.push_back(aggregate.result);
    const NodeId node = add(make(graph::Group{keys, aggregates.all()}), {prepared()}, grouped, !bounds.empty());
    return steps.empty() ? node : map(node, std::move(steps), result.columns());
  }

  NodeId send(std::size_t target, std::optional<VariableId> member, const std::optional<syntax::Name>& from) {
    graph::Send send{.member = member};
    if (from) send.sender = new_column(*from, {Scalar::I64});
    const bool ordered = ordered_ && !is_cluster(scope_.context, graph_.nodes[input_].location);
    return add_node(graph_,
                    {graph::Exchange{.send = send}, {prepared()}, row_.columns(), ordered, target, keyword_.place});
  }

  std::int64_t length(const syntax::Expr& written, std::string_view what) {
    const Value value = check_expression(scope_, written);
    const std::int64_t microseconds = constant_duration(value, what);
    if (microseconds == 0) fail(value.place(), fmt::format("{} is zero", what), "make it longer");
    return microseconds;
  }

  std::int64_t at_least(std::int64_t least, const syntax::Expr& written, std::string_view what) {
    const Value value = check_expression(scope_, written);
    const std::int64_t count = constant_integer(value, what);
    if (count < least)
      fail(value.place(), fmt::format("{} is {}", what, count), fmt::format("make it at least {}", least));
    return count;
  }

  NodeId second_input(const syntax::Pipeline& pipeline) {
    const NodeId node = check_pipeline(streams_, pipeline);
    const std::string& left = graph_.locations[graph_.nodes[input_].location].name;
    const std::string& right = graph_.locations[graph_.nodes[node].location].name;
    if (left == right) return node;
    fail(keyword_.place,
         fmt::format("the left side of `{}` is at `{}`, but the right side is at `{}`", keyword_.text, left, right),
         "bring them to one location with `send` or `broadcast`");
  }

  void need_order() const {
    if (ordered_) return;
    fail(keyword_.place, fmt::format("`{}` needs an ordered stream, and this one has no order", keyword_.text),
         "put `sort` before it");
  }

  void need_all(const Row& wanted, const Row& side, std::string_view side_name) const {
    for (const VariableId column : wanted.columns()) {
      if (side.has(graph_[column].name)) continue;
      fail(keyword_.place, fmt::format("the {} side of `union` has no column `{}`", side_name, graph_[column].name),
           "give both sides the same columns with `select`");
    }
  }

  NodeId add(graph::Operator op, std::vector<NodeId> inputs, Columns columns, bool ordered) {
    const std::size_t location = graph_.nodes[inputs[0]].location;
    return add_node(graph_, {std::move(op), std::move(inputs), std::move(columns), ordered, location, keyword_.place});
  }

  NodeId map(NodeId input, std::vector<graph::RowStep> steps, Columns columns) {
    return add(graph::Map{std::move(steps)}, {input}, std::move(columns), graph_.nodes[input].ordered);
  }

  /// An input, with the columns that were computed for the operator.
  NodeId prepared(NodeId input, const Operands& operands) {
    if (operands.steps().empty()) return input;
    return map(input, operands.steps(), concatenate(graph_.nodes[input].columns, operands.defined()));
  }
  NodeId prepared() { return prepared(input_, operands_); }

  VariableId new_column(const syntax::Name& name, const Type& type) {
    const VariableId column = scope_.new_column(name, type);
    row_.append(column, name.place);
    return column;
  }

  void replace(VariableId column) {
    row_.set(column);
    scope_.show(column);
  }

  /// Checks an assignment whose targets are new columns of `row`.
  static graph::Define append(Scope& scope, const syntax::Assign& assign, Row& row) {
    const Assigned assigned = check_assign(scope, assign);
    graph::Define define{{}, assigned.value};
    for (std::size_t i = 0; i < assign.targets.size(); ++i) {
      define.targets.push_back(scope.new_column(assign.targets[i], assigned.types[i]));
      row.append(define.targets.back(), assign.targets[i].place);
    }
    return define;
  }

  Columns check_keys(const syntax::Assigns& written) {
    Row keys(graph_);
    for (const syntax::Assign& key : written) {
      if (key.value) {
        const graph::Define define = append(scope_, key, keys);
        operands_.define(define.targets[0], define.value);
      } else {
        keys.append(row_[key.targets[0]], key.targets[0].place);
      }
    }
    return keys.columns();
  }

  /// Keys of which the computed ones can be read, unless a column has the same name.
  Columns visible_keys(const syntax::Assigns& written) {
    Columns keys = check_keys(written);
    for (const VariableId key : keys) {
      if (!row_.has(graph_[key].name)) scope_.show(key);
    }
    return keys;
  }

  /// Keys of which the computed ones join the row.
  Columns appended_keys(const syntax::Assigns& written) {
    Columns keys = check_keys(written);
    for (std::size_t i = 0; i < keys.size(); ++i) {
      if (!written[i].value) continue;
      row_.append(keys[i], written[i].targets[0].place);
      scope_.show(keys[i]);
    }
    return keys;
  }

  std::pair<graph::Pieces, std::vector<Expr>> explode_arguments(const syntax::Explode& explode) {
    const syntax::Expression& value = *explode.value;
    if (explode.end) {
      const auto bound = [&](const syntax::Expr& written) {
        return coerce_scalar(check_expression(scope_, written), Scalar::I64, "a bound");
      };
      return {graph::Pieces::Range, {bound(explode.value), bound(explode.end)}};
    }
    if (value.form == syntax::Form::Call && !scope_.function(value.text)) {
      if (value.text == "split")
        return {graph::Pieces::Split, scalar_arguments(scope_, value, {Scalar::Str, Scalar::Str})};
      if (value.text == "words") return {graph::Pieces::Words, scalar_arguments(scope_, value, {Scalar::Str})};
    }
    const Value array = check_expression(scope_, explode.value);
    if (!array.type().is_array()) {
      fail(array.place(), fmt::format("cannot explode {}", describe(array)),
           "give a range, an array, `split(s, sep)` or `words(s)`");
    }
    return {graph::Pieces::Array, {array.expr}};
  }

  /// Like a step of `set`, but a state keeps its type.
  void scan_step(const syntax::Assign& assign, const Row& states, std::vector<graph::Define>& steps) {
    const auto keep = [&](const syntax::Name& name, const Value& value) {
      const Type type = graph_[states[name]].type;
      try {
        steps.push_back(
            {{graph_.add({name.text, type})}, coerce(value, type, fmt::format("the state `{}`", name.text))});
      } catch (Mistake& mistake) {
        mistake.cure = "a state keeps the type that it has in `with`; declare another there, as in `total: f64? = 0`";
        throw;
      }
      replace(steps.back().targets[0]);
    };
    if (assign.targets.size() == 1 && states.has(assign.targets[0].text)) {
      return keep(assign.targets[0], check_assign_apart(scope_, assign)[0]);
    }
    Row targets(graph_);
    steps.push_back(append(scope_, assign, targets));
    for (const syntax::Name& name : assign.targets) {
      const VariableId target = targets[name];
      replace(target);
      if (states.has(name.text) && graph_[target].type != graph_[states[name]].type) {
        keep(name, {graph_.read(target, name.place)});
      }
    }
  }

  /// Widens a column of each input to one type.
  Agreed agree(VariableId left, VariableId right, Operands& right_operands, Place place) {
    const Values values{{graph_.read(left, place)}, {graph_.read(right, place)}};
    const std::string left_name = graph_[left].name;
    const std::string right_name = graph_[right].name;
    const std::optional<Type> type = common_type(values);
    if (!type) {
      fail(place,
           fmt::format("`{}` is {} on the left, but `{}` is {} on the right", left_name, describe(values[0]),
                       right_name, describe(values[1])),
           "convert one of them with `set` first");
    }
    const auto widened = [&](const std::string& name) {
      return fmt::format("{}({})", graph::to_string({type->scalar}), name);
    };
    return {operands_.column(widen(values[0], *type), widened(left_name)),
            right_operands.column(widen(values[1], *type), widened(right_name)), *type};
  }

  Right matched(const syntax::Pipeline& pipeline, const std::vector<syntax::Pair>& pairs) {
    const NodeId node = second_input(pipeline);
    const Row other(graph_, graph_.nodes[node].columns);
    Operands right_operands(graph_);
    graph::Match match;
    Columns keys;
    for (const syntax::Pair& pair : pairs) {
      const VariableId left = row_[pair.left];
      if (!other.has(pair.right.text) && pair.left.place == pair.right.place) {
        fail(pair.right.place, fmt::format("the right side has no column named `{}`", pair.right.text),
             fmt::format("name its column, as in `{} == other`", pair.left.text));
      }
      keys.push_back(other[pair.right]);
      const Agreed agreed = agree(left, keys.back(), right_operands, pair.left.place);
      match.left.push_back(agreed.left);
      match.right.push_back(agreed.right);
    }
    return {prepared(node, right_operands), std::move(match), all_but(other.columns(), keys)};
  }

  std::vector<graph::Copy> appended(const Right& right) {
    std::vector<graph::Copy> copies;
    for (const VariableId column : right.others) {
      if (row_.has(graph_[column].name)) {
        fail(keyword_.place,
             fmt::format("both sides of `{}` have a column named `{}`", keyword_.text, graph_[column].name),
             "rename one with `select`, or `drop` it");
      }
      copies.push_back({column, graph_.add(graph_[column])});
      row_.set(copies.back().to);
    }
    return copies;
  }

  /// The steps that give a row with no match the values of `else`. Those see only the left side's columns.
  std::vector<graph::RowStep> fallbacks(const syntax::Assigns& assigns, const graph::Lookup& lookup) {
    Row found(graph_);
    for (const graph::Copy& copy : lookup.appended) found.set(copy.to);
    Row given(graph_);
    std::vector<graph::RowStep> steps;
    for (const syntax::Assign& assign : assigns) {
      const Values values = check_assign_apart(scope_, assign);
      for (std::size_t i = 0; i < values.size(); ++i) {
        const syntax::Name& name = assign.targets[i];
        if (row_.has(name.text) && !found.has(name.text)) {
          fail(name.place, fmt::format("`lookup` does not append `{}`", name.text),
               "`else` gives only what it appends");
        }
        const Expr value = choose(graph_.read(*lookup.matched, name.place), {graph_.read(found[name], name.place)},
                                  values[i], name.place, fmt::format("the column `{}` and its `else`", name.text));
        const VariableId column = graph_.add({name.text, value->type});
        given.append(column, name.place);
        row_.set(column);
        steps.emplace_back(graph::Define{{column}, value});
      }
    }
    for (const VariableId column : found.columns()) {
      const std::string& name = graph_[column].name;
      if (given.has(name)) continue;
      fail(keyword_.place, fmt::format("`else` gives no value for `{}`", name),
           fmt::format("add one, such as `{} = null`", name));
    }
    return steps;
  }

  Streams streams_;
  graph::Graph& graph_;
  NodeId input_;
  bool ordered_;
  const syntax::Name& keyword_;
  Row row_;  ///< Starts as the input's columns, and becomes the result's.
  Scope scope_;
  Operands operands_;  ///< For the first input.
};

NodeId check_source(Streams streams, const syntax::Name& name) {
  const NodeId* node = streams.names.find(name.text);
  if (!node) unknown(name.place, "stream", name.text, streams.names.names());
  check_readable(streams.scope, *node, name);
  return *node;
}

NodeId check_source(Streams streams, const syntax::Range& range) {
  const auto bound = [&](const syntax::Expr& written) {
    return coerce(check_expression(streams.scope, written), {Scalar::I64}, "a bound");
  };
  graph::Graph& graph = streams.scope.context.graph;
  const graph::Range op{streams.scope.new_column(range.index.name, {Scalar::I64}), bound(range.index.begin),
                        bound(range.index.end)};
  return add_node(graph, {op, {}, {op.value}, true, find_location(streams.scope.context, range.at), range.place});
}

}  // namespace

NodeId check_pipeline(Streams streams, const syntax::Pipeline& pipeline) {
  NodeId node = std::visit([&](const auto& source) { return check_source(streams, source); }, pipeline.source);
  for (std::span<const syntax::Stage> stages = pipeline.stages; !stages.empty();) {
    StageChecker checker(streams, node, stages.front().keyword);
    const auto check = [&]<class Written>(const Written& written) {
      if constexpr (graph::is_one_of<Written, syntax::Where, syntax::Set>) {
        return checker.row_wise(stages);
      } else {
        stages = stages.subspan(1);
        return checker(written);
      }
    };
    node = std::visit(check, stages.front().op);
  }
  return node;
}

void name_stream(Streams streams, const syntax::Name& name, NodeId node) {
  streams.names.declare(name, node);
  if (std::string& own = streams.scope.context.graph.nodes[node].name; own.empty()) own = name.text;
}

void check_readable(const Scope& scope, NodeId node, const syntax::Name& name) {
  const graph::Graph& graph = scope.context.graph;
  for (const VariableId column : graph.nodes[node].columns) {
    if (!scope.is_counter(graph[column].name)) continue;
    fail(name.place,
         fmt::format("the column `{}` of `{}` has the name of a loop counter", graph[column].name, name.text),
         "rename the counter or the column");
  }
}

NodeId add_node(graph::Graph& graph, graph::Node node) {
  constexpr std::size_t most_columns = 65'536;
  if (node.columns.size() > most_columns) {
    fail(node.place, fmt::format("this stream has {} columns, and the most is {}", node.columns.size(), most_columns),
         "hold numbers in an array, as in `f64[1000]`");
  }
  graph.nodes.push_back(std::move(node));
  return graph.nodes.size() - 1;
}

}  // namespace cleave::language
