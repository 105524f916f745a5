#include <fmt/format.h>

#include <algorithm>
#include <cstddef>
#include <functional>
#include <map>
#include <optional>
#include <utility>
#include <variant>
#include <vector>

#include "planner/ir/renaming.hpp"
#include "planner/ir/rewriter.hpp"
#include "planner/ir/source.hpp"
#include "planner/kernels/analysis/queries.hpp"
#include "planner/kernels/transforms/rewriting.hpp"
#include "planner/passes/filters/passes.hpp"
#include "planner/passes/filters/predicates.hpp"

namespace cleave::passes {
namespace {

using namespace ir;

/// Each column is followed by itself, so wider rows would take quadratic time.
constexpr std::size_t most_columns = 256;

bool is_wide(const Type& type) { return type.scalar == Scalar::Str || type.is_array(); }

bool lists(const Columns& columns, VariableId column) { return std::ranges::find(columns, column) != columns.end(); }

/// Null unless the operator appends columns of its second input.
std::vector<Copy>* appended_by(Operator& op) {
  if (auto* const join = std::get_if<Join>(&op)) return &join->appended;
  if (auto* const join = std::get_if<IntervalJoin>(&op)) return &join->appended;
  auto* const lookup = std::get_if<Lookup>(&op);
  return lookup == nullptr ? nullptr : &lookup->appended;
}

/// One node on the way of a wide column.
struct Hop {
  Reader reader;
  VariableId column;  ///< As it arrives.
};

/// Replaces a wide column by the few narrow values that are all that later steps want of it, before an operator holds
/// or moves its rows.
class ColumnNarrower {
 public:
  explicit ColumnNarrower(Graph& graph) : graph_(graph), read_by_(readers(graph)) {}

  void run() && {
    for (NodeId id = 0; id < graph_.nodes.size(); ++id) {
      Node& node = graph_.nodes[id];
      if (node.loop || (appended_by(node.op) == nullptr && !std::holds_alternative<Sort>(node.op))) continue;
      for (std::size_t port = 0; port < node.inputs.size(); ++port) {
        const Columns carried = port == 0 ? graph_.nodes[node.inputs[0]].columns : sources_of(*appended_by(node.op));
        if (carried.size() > most_columns) continue;
        for (const VariableId column : carried) {
          if (is_wide(graph_[column].type)) narrow({{id, port}, column});
        }
      }
    }
    if (!early_.empty()) rewrite_nodes(graph_, [this](NodeId id, Node node) { return rebuild(id, std::move(node)); });
  }

 private:
  /// Adds the largest cheap parts that make a narrow value of the column alone. False if it has another use.
  static bool add_summaries(const Expr& expression, VariableId column, std::vector<Expr>& found) {
    if (!kernels::mentions(expression, column)) return true;
    if (!is_wide(expression->type) && kernels::free_variables(expression).size() == 1 && is_movable(expression) &&
        expense_of(expression) < 2) {
      found.push_back(expression);
      return true;
    }
    const auto in_operand = [&](const Expr& operand) { return add_summaries(operand, column, found); };
    return expression->op != Op::Variable && std::ranges::all_of(expression->operands, in_operand);
  }

  /// The nodes that the column comes to, and the summaries of it under its first name. Nothing if more is wanted of it.
  std::optional<std::vector<Hop>> follow(Hop hop, std::vector<Expr>& summaries) {
    constexpr std::size_t most_hops = 32;
    for (std::vector<Hop> way{hop}; way.size() < most_hops; way.push_back(hop)) {
      Node& node = graph_.nodes[hop.reader.node];
      if (node.loop || std::holds_alternative<Exchange>(node.op)) return {};
      if (const auto* const map = std::get_if<Map>(&node.op)) {
        if (lists(map->shown, hop.column)) return {};
        std::vector<Expr> own;
        for (const Expr* const value : expressions_of(node.op)) {
          if (!add_summaries(*value, hop.column, own)) return {};
        }
        // A failure shows the columns that its steps read.
        if (!own.empty() && traits_of(node.op).may_fail) return {};
        for (const Expr& summary : own) add_unique(summaries, renamed(summary, {{hop.column, way[0].column}}));
      } else {
        const PortTraits port = traits_of(node.op).ports[hop.reader.port];
        const bool may_append = hop.reader.port == 1 && appended_by(node.op) != nullptr;
        if (lists(port.key, hop.column) || (!may_append && lists(port.reads, hop.column))) return {};
      }
      const std::optional<VariableId> leaving = emitted_as(hop);
      if (!leaving) return way;
      if (read_by_[hop.reader.node].size() != 1) return {};
      hop = {read_by_[hop.reader.node][0], *leaving};
    }
    return {};
  }

  std::optional<VariableId> emitted_as(const Hop& hop) {
    Node& node = graph_.nodes[hop.reader.node];
    if (hop.reader.port == 0) return lists(node.columns, hop.column) ? std::optional(hop.column) : std::nullopt;
    const std::vector<Copy>* const appended = appended_by(node.op);
    if (appended == nullptr) return {};
    const auto copy = std::ranges::find(*appended, hop.column, &Copy::from);
    return copy == appended->end() ? std::nullopt : std::optional(copy->to);
  }

  static void add_unique(std::vector<Expr>& all, const Expr& value) {
    if (std::ranges::none_of(all, [&](const Expr& one) { return kernels::same(one, value); })) all.push_back(value);
  }

  void narrow(const Hop& first) {
    constexpr std::size_t most_summaries = 2;
    std::vector<Expr> summaries;
    const std::optional<std::vector<Hop>> way = follow(first, summaries);
    if (!way || summaries.empty() || summaries.size() > most_summaries) return;
    // One summary may be a part of the other.
    std::ranges::sort(summaries, std::greater(), count_parts);
    for (const Expr& summary : summaries) carry(summary, *way);
    const Node& node = graph_.nodes[first.reader.node];
    graph_.choices.push_back(
        {"push-filters", summaries[0]->span,
         fmt::format("what is needed of {} is computed before the `{}` on {}", graph_[first.column].name,
                     traits_of(node.op).keyword, name_line(graph_.source, node.span.line)),
         "the result is smaller than the column, which nothing else reads"});
  }

  /// Computes the summary before the first hop, and passes it along beside the column, which is left to be pruned.
  void carry(const Expr& summary, const std::vector<Hop>& way) {
    const Variable variable{"summary of " + graph_[way[0].column].name, summary->type};
    VariableId value = graph_.add(variable);
    early_[{way[0].reader.node, way[0].reader.port}].emplace_back(Define{{value}, summary});
    for (const Hop& hop : way) {
      Node& node = graph_.nodes[hop.reader.node];
      const Expr here = renamed(summary, {{way[0].column, hop.column}});
      const auto read = [&](const Expr& part) {
        return kernels::same(part, here) ? graph_.read(value, part->span) : nullptr;
      };
      if (std::holds_alternative<Map>(node.op)) {
        for (Expr* const step : expressions_of(node.op)) *step = kernels::replace_parts(*step, read);
      }
      if (&hop == &way.back()) break;
      if (hop.reader.port == 1) value = appended_by(node.op)->emplace_back(Copy{value, graph_.add(variable)}).to;
      node.columns.push_back(value);
    }
  }

  NodeId rebuild(NodeId id, Node node) {
    for (std::size_t port = 0; port < node.inputs.size(); ++port) {
      const auto steps = early_.find({id, port});
      if (steps == early_.end()) continue;
      const Columns bound = effects_of(steps->second).binds;
      Node& map = graph_.nodes[insert_before(graph_, node, port, Map{std::move(steps->second)}, node.loop)];
      map.columns = std::move(map.columns) + bound;
      map.name = node.name;
    }
    return append(graph_, std::move(node));
  }

  Graph& graph_;
  std::vector<std::vector<Reader>> read_by_;
  std::map<std::pair<NodeId, std::size_t>, std::vector<RowStep>> early_;  ///< By the node and port that they go before.
};

}  // namespace

Graph narrow_columns(Graph graph) {
  ColumnNarrower(graph).run();
  return graph;
}

}  // namespace cleave::passes
