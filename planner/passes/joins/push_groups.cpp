// Eager aggregation: rows of one side that agree in all that the join and the group read of them are joined as one.

#include <fmt/format.h>

#include <algorithm>
#include <cstdint>
#include <optional>
#include <ranges>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "planner/ir/analysis.hpp"
#include "planner/ir/renaming.hpp"
#include "planner/ir/rewriter.hpp"
#include "planner/passes/estimates/estimates.hpp"
#include "planner/passes/joins/passes.hpp"
#include "planner/passes/joins/stakes.hpp"
#include "planner/passes/passes.hpp"

namespace cleave::passes {
namespace {

using namespace ir;

/// Grouping early must leave at most this share of a side's rows.
constexpr double most_left_by_early_group = 0.25;
/// It is wasted on rows that the join drops, so that must emit at least this many for each.
constexpr double least_joined_share = 0.5;

/// A `group`, and the join that only it reads, through some movable steps.
struct GroupedJoin {
  Node group;
  std::vector<RowStep> steps{};
  NodeId join = 0;
  std::vector<NodeId> between{};
};

bool is_a_count(Reducer reducer) { return reducer == Reducer::Count || reducer == Reducer::CountIf; }
bool is_an_extreme(Reducer reducer) { return reducer == Reducer::Min || reducer == Reducer::Max; }

/// How one side of the join would be grouped. Counts and extremes can be taken in two steps. A sum cannot: a part of it
/// may overflow or be rounded where the whole is not.
class EarlyGroup {
 public:
  EarlyGroup(Graph& graph, const GroupedJoin& found, std::size_t side)
      : graph_(graph),
        found_(found),
        side_(side),
        node_(graph.nodes[found.join]),
        join_(std::get<Join>(node_.op)),
        is_optional_(side == 1 && join_.matched) {
    for (const Copy& copy : side == 0 ? pair_up(own_columns(), own_columns()) : join_.appended)
      sources_[copy.to] = copy.from;
  }

  /// The keys of the early group, unless there can be none.
  std::optional<Columns> find_keys() {
    const Group& group = std::get<Group>(found_.group.op);
    VariableSet live(group.keys.begin(), group.keys.end());
    bool moves_any = false;
    for (const Aggregate& aggregate : group.aggregates) {
      const bool ignores_repeats = is_an_extreme(aggregate.reducer) || aggregate.reducer == Reducer::CountDistinct;
      if (!moves(aggregate) && !ignores_repeats) return {};
      if (!moves(aggregate)) live.insert(aggregate.arguments.begin(), aggregate.arguments.end());
      moves_any = moves_any || moves(aggregate);
    }
    for (const RowStep& step : found_.steps | std::views::reverse) {
      const auto* const define = std::get_if<Define>(&step);
      if (define != nullptr && !live.contains(define->targets[0])) continue;
      add_reads(expression_of(step), live);
      steps_.insert(steps_.begin(), step);
    }
    const Columns& matched_by = side_ == 0 ? join_.match.left : join_.match.right;
    VariableSet keys(matched_by.begin(), matched_by.end());
    for (const auto& [column, source] : sources_) {
      if (live.contains(column)) keys.insert(source);
    }
    // A group would give a float key its canonical form.
    const auto is_unfit = [&](VariableId key) {
      return is_float(graph_[key].type.scalar) || graph_[key].type.is_array();
    };
    if (!moves_any || keys.empty() || std::ranges::any_of(keys, is_unfit)) return {};
    return Columns(keys.begin(), keys.end());
  }

  /// Appends what replaces the join and all after it. `keys` are those that `find_keys` gave.
  NodeId rewrite(const Columns& keys) {
    Group early{keys, {}};
    Group late = std::get<Group>(found_.group.op);
    std::erase_if(join_.appended,
                  [&](const Copy& copy) { return side_ == 1 && std::ranges::count(keys, copy.from) == 0; });
    std::vector<RowStep> totals;
    for (Aggregate& aggregate : late.aggregates) {
      if (moves(aggregate)) split(aggregate, early, totals);
    }
    const Columns grouped = keys + results_of(early.aggregates);
    std::vector<NodeId> inputs = node_.inputs;
    inputs[side_] = append_like(graph_, found_.group, std::move(early), {inputs[side_]}, grouped);
    Columns columns = graph_.nodes[inputs[0]].columns + join_.traits().binds;
    NodeId stream = append_like(graph_, node_, join_, std::move(inputs), columns);
    columns = std::move(columns) + effects_of(steps_).binds;
    stream = append_like(graph_, found_.group, Map{steps_}, {stream}, std::move(columns));
    columns = late.keys + results_of(late.aggregates);
    stream = append_like(graph_, found_.group, std::move(late), {stream}, std::move(columns));
    stream = append_like(graph_, found_.group, Map{std::move(totals)}, {stream}, found_.group.columns);
    graph_.nodes[stream].name = found_.group.name;
    return stream;
  }

 private:
  [[nodiscard]] const Columns& own_columns() const { return graph_.nodes[node_.inputs[side_]].columns; }

  /// The column of this side whose value the variable has, and which is null in a row without a match.
  [[nodiscard]] std::optional<VariableId> source_of(VariableId variable) const {
    bool is_guarded = false;
    for (const RowStep& step : found_.steps | std::views::reverse) {
      const auto* const define = std::get_if<Define>(&step);
      if (define == nullptr || define->targets[0] != variable) continue;
      const Expression* value = define->value.get();
      if (is_optional_ && value->op == Op::If && is_null_without_match(*value)) {
        is_guarded = true;
        value = value->operands[1].get();
      }
      if (value->op != Op::Variable) return {};
      variable = value->variables[0];
    }
    const auto source = sources_.find(variable);
    return source != sources_.end() && is_guarded == is_optional_ ? std::optional(source->second) : std::nullopt;
  }

  [[nodiscard]] bool is_null_without_match(const Expression& choice) const {
    const Expression& test = *choice.operands[0];
    const Expression& otherwise = *choice.operands[2];
    return test.op == Op::Variable && test.variables[0] == join_.matched && otherwise.op == Op::Constant &&
           otherwise.constant == Constant();
  }

  [[nodiscard]] bool moves(const Aggregate& aggregate) const {
    if (!is_a_count(aggregate.reducer) && !is_an_extreme(aggregate.reducer)) return false;
    return aggregate.arguments.empty() || source_of(aggregate.arguments[0]);
  }

  /// Adds its first step to `early`, and makes it the second.
  void split(Aggregate& aggregate, Group& early, std::vector<RowStep>& totals) {
    const SourceSpan span = found_.group.span;
    const bool counts = is_a_count(aggregate.reducer);
    const std::string name = graph_[aggregate.result].name;
    Aggregate part{aggregate.reducer};
    if (!aggregate.arguments.empty()) part.arguments = {source_of(aggregate.arguments[0]).value()};
    Type type = counts ? Type{Scalar::I64} : graph_[part.arguments[0]].type;
    VariableId argument = part.result = graph_.add({name, type});
    if (side_ == 1) argument = join_.appended.emplace_back(Copy{part.result, graph_.add({name, type})}).to;
    if (is_optional_) {
      type.optional = !counts;
      const Constant unmatched = counts ? Constant(std::int64_t{part.arguments.empty() ? 1 : 0}) : Constant();
      const std::vector<Expr> operands{graph_.read(join_.matched.value(), span), graph_.read(argument, span),
                                       make({.type = type, .span = span, .constant = unmatched})};
      argument = graph_.add({name, type});
      steps_.emplace_back(Define{{argument}, make({Op::If, type, span, operands})});
    }
    early.aggregates.push_back(std::move(part));
    aggregate.arguments = {argument};
    if (!counts) return;
    // A sum of counts cannot overflow, but its type allows for that.
    const VariableId count = std::exchange(aggregate.result, graph_.add({name, {Scalar::I64, {}, true}}));
    aggregate.reducer = Reducer::Sum;
    const Expr zero = make({.span = span, .constant = std::int64_t{0}});
    totals.emplace_back(
        Define{{count}, make({Op::Coalesce, {Scalar::I64}, span, {graph_.read(aggregate.result, span), zero}})});
  }

  Graph& graph_;
  const GroupedJoin& found_;
  std::size_t side_;
  Node node_;
  Join join_;
  bool is_optional_;  ///< It is the right side of a left join.
  Renames sources_;   ///< From the join's columns to this side's.
  std::vector<RowStep> steps_;
};

class GroupPusher {
 public:
  GroupPusher(Graph& graph, const Statistics& statistics) : graph_(graph), estimates_(graph, statistics) {}

  void run() {
    const auto read_by = readers(graph_);
    rewrite_nodes(graph_, [&](NodeId id, Node node) {
      const std::optional<GroupedJoin> found = find_join_below(node);
      const std::optional<NodeId> pushed = found ? push(*found) : std::nullopt;
      const NodeId result = pushed ? *pushed : append(graph_, std::move(node));
      if (read_by[id].size() == 1) read_once_.insert(result);
      return result;
    });
    drop_unread_nodes(graph_, [&](NodeId id) { return replaced_.contains(id); });
  }

 private:
  [[nodiscard]] std::optional<GroupedJoin> find_join_below(const Node& node) const {
    if (!std::holds_alternative<Group>(node.op)) return {};
    GroupedJoin found{node};
    for (found.join = node.inputs[0]; read_once_.contains(found.join);) {
      const Node& below = graph_.nodes[found.join];
      if (node.loop || below.loop || below.live) break;
      found.between.push_back(found.join);
      if (std::holds_alternative<Join>(below.op)) return found;
      if (!has_only_movable_steps(below)) break;
      const std::vector<RowStep>& steps = std::get<Map>(below.op).steps;
      found.steps.insert(found.steps.begin(), steps.begin(), steps.end());
      found.join = below.inputs[0];
    }
    return {};
  }

  std::optional<NodeId> push(const GroupedJoin& found) {
    for (const std::size_t side : {1, 0}) {
      EarlyGroup early(graph_, found, side);
      const std::optional<Columns> keys = early.find_keys();
      if (!keys || !estimates_.is_known(found.join)) continue;
      const NodeId stream = graph_.nodes[found.join].inputs[side];
      const double rows = estimates_.rows(stream);
      const double groups = estimates_.distinct(stream, *keys);
      if (groups > most_left_by_early_group * rows || estimates_.rows(found.join) < least_joined_share * rows) continue;
      graph_.choices.push_back(
          {"push-groups", found.group.span,
           fmt::format("{} is grouped by {} before the `join`", name_of_stream(graph_, stream), names(graph_, *keys)),
           fmt::format("that leaves about {} of {} rows", round_count(groups), round_count(rows))});
      replaced_.insert(found.between.begin(), found.between.end());
      return early.rewrite(*keys);
    }
    return {};
  }

  Graph& graph_;
  Estimates estimates_;
  std::set<NodeId> read_once_;
  std::set<NodeId> replaced_;
};

}  // namespace

Graph push_groups(Graph graph, const Statistics& statistics) {
  if (!has_joins_worth_planning(graph, statistics)) return graph;
  graph = prune_columns(std::move(graph));
  GroupPusher(graph, statistics).run();
  return graph;
}

}  // namespace cleave::passes
