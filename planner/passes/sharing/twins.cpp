#include "planner/passes/sharing/twins.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cstddef>
#include <functional>
#include <map>
#include <string>
#include <tuple>
#include <utility>
#include <variant>

#include "planner/ir/analysis.hpp"
#include "planner/ir/renaming.hpp"
#include "planner/passes/relational/failing_rows.hpp"

namespace cleave::passes {
namespace {

using namespace ir;

std::string numbered(const Columns& columns) {
  std::string text = "[";
  for (const VariableId column : columns) text += fmt::format("{} ", static_cast<std::size_t>(column));
  return text + "]";
}

/// What an operator's traits and expressions leave unsaid. Nothing for one that is never merged.
std::optional<std::string> settings_of(const Operator& op) {
  using Settings = std::optional<std::string>;
  return std::visit(
      Overloaded{
          [](const Map& map) -> Settings {
            std::string text;
            for (const RowStep& step : map.steps) text += fmt::to_string(step.index());
            return text;
          },
          [](const Sort& sort) -> Settings {
            std::string text;
            for (const SortKey& key : sort.keys) text += key.descending ? 'd' : 'a';
            return text;
          },
          [](const Take& take) -> Settings { return fmt::to_string(take.count); },
          [](const Lookup& lookup) -> Settings { return fmt::to_string(static_cast<int>(lookup.unmatched)); },
          [](const Explode& explode) -> Settings { return fmt::to_string(static_cast<int>(explode.pieces)); },
          [](const Scan& scan) -> Settings { return scan.until ? Settings() : fmt::to_string(scan.states.size()); },
          []<class Kind>(const Kind& /*op*/) {
            return is_one_of<Kind, Group, Distinct, Number, Join, Without, Union> ? Settings("") : Settings();
          },
      },
      op);
}

/// Where it can fail, in the order of its expressions.
std::vector<SourceSpan> failing_spans(Node node) {
  const std::vector<Expr*> expressions = expressions_of(node.op);
  std::vector<SourceSpan> spans;
  if (expressions.empty() && traits_of(node.op).may_fail) spans.push_back(node.span);
  for (const Expr* const expression : expressions) {
    walk(*expression, [&](const Expression& part) {
      if (faults_itself(part)) spans.push_back(part.span);
    });
  }
  return spans;
}

/// For each node, whether a later step can fail on one of its rows, and be ranked by that row's position.
std::vector<bool> find_failing_in_order(const Graph& graph) {
  std::vector<bool> fails(graph.nodes.size());
  for (NodeId id = graph.nodes.size(); id-- > 0;) {
    const Node& node = graph.nodes[id];
    const Traits traits = traits_of(node.op);
    if (traits.may_fail && !std::holds_alternative<Write>(node.op)) {
      for (const NodeId input : node.inputs) fails[input] = true;
    }
    if (fails[id] && traits.order == RowOrder::Kept) fails[node.inputs[0]] = true;
  }
  return fails;
}

class TwinFinder {
 public:
  explicit TwinFinder(const Graph& graph) : graph_(graph), twins_(graph.nodes.size()) {}

  std::vector<std::optional<Twin>> run() && {
    for (NodeId id = 0; id < graph_.nodes.size(); ++id) {
      const Node& node = graph_.nodes[id];
      const bool is_released = node.streams && !std::holds_alternative<Group>(node.op);
      if (node.loop || node.live || is_released || may_skip(graph_, node) || !settings_of(node.op)) continue;
      std::vector<NodeId> inputs = node.inputs;
      for (NodeId& input : inputs) input = twins_[input] ? twins_[input]->node : input;
      const auto [found, is_first] = siblings_.try_emplace({node.op.index(), inputs}, Siblings{id});
      if (is_first) continue;
      Siblings& siblings = found->second;
      if (siblings.by_work.empty()) siblings.by_work.emplace(work_of(siblings.first), siblings.first);
      const NodeId equal = siblings.by_work.try_emplace(work_of(id), id).first->second;
      if (equal != id && fails_alike(equal, id)) pair_off(equal, id);
    }
    return std::move(twins_);
  }

 private:
  /// The nodes of one kind that read the same rows. Most have no sibling, and then their work is never spelt out.
  struct Siblings {
    NodeId first = 0;
    std::map<std::string, NodeId> by_work{};
  };

  /// Equal for two siblings that compute the same columns, under the same names, since messages show those.
  [[nodiscard]] std::string work_of(NodeId id) const {
    Node node = graph_.nodes[id];
    for (std::size_t port = 0; port < node.inputs.size(); ++port) rename_port(node, port, canonical_);
    if (const auto* const group = std::get_if<Group>(&node.op)) return numbered(group->keys);
    const Traits traits = traits_of(node.op);
    std::string text = traits.keyword + settings_of(node.op).value_or("");
    Renames own;
    std::size_t unused = graph_.variables.size();
    for (const VariableId variable : traits.binds) {
      own.emplace(variable, static_cast<VariableId>(unused++));
      text += fmt::format(" {:?} {}", graph_[variable].name, to_string(graph_[variable].type));
    }
    const std::vector<Expr*> expressions = expressions_of(node.op);
    for (const Expr* const expression : expressions) text += fingerprint(renamed(*expression, own)) + ";";
    for (const PortTraits& port : traits.ports) {
      text += numbered(port.key) + (expressions.empty() ? numbered(port.reads) : "");
    }
    if (const auto* const scan = std::get_if<Scan>(&node.op)) {
      for (const ScanState& state : scan->states) text += numbered(renamed(Columns{state.next}, own));
    }
    return text + numbered(renamed(node.columns, own));
  }

  /// Failures are ranked by the node that ordered the row, then by its position, and then by their place in the text.
  bool fails_alike(NodeId earlier, NodeId later) {
    if (std::holds_alternative<Sort>(graph_.nodes[later].op)) {
      if (failing_in_order_.empty()) failing_in_order_ = find_failing_in_order(graph_);
      return !failing_in_order_[later];
    }
    return std::ranges::equal(failing_spans(graph_.nodes[earlier]), failing_spans(graph_.nodes[later]),
                              std::less_equal());
  }

  void pair_off(NodeId earlier, NodeId later) {
    Twin twin{earlier};
    const Operator& first = graph_.nodes[earlier].op;
    if (const auto* const group = std::get_if<Group>(&graph_.nodes[later].op)) {
      const auto work = [this](const Aggregate& one) {
        return std::tuple(one.reducer, renamed(one.arguments, canonical_), one.fraction, one.separator);
      };
      const std::vector<Aggregate>& known = std::get<Group>(first).aggregates;
      for (const Aggregate& aggregate : group->aggregates) {
        const auto equal = std::ranges::find(known, work(aggregate), work);
        const auto is_taken = [&](const Copy& copy) { return copy.to == equal->result; };
        if (equal == known.end() || graph_[equal->result].type != graph_[aggregate.result].type) continue;
        if (std::ranges::none_of(twin.variables, is_taken)) twin.variables.push_back({aggregate.result, equal->result});
      }
    } else {
      twin.variables = pair_up(traits_of(graph_.nodes[later].op).binds, traits_of(first).binds);
    }
    for (const Copy& copy : twin.variables) canonical_.emplace(copy.from, copy.to);
    twins_[later] = std::move(twin);
  }

  const Graph& graph_;
  std::vector<std::optional<Twin>> twins_;
  std::map<std::pair<std::size_t, std::vector<NodeId>>, Siblings> siblings_;
  Renames canonical_;  ///< To the variables of the twins.
  std::vector<bool> failing_in_order_;
};

}  // namespace

std::vector<std::optional<Twin>> find_twins(const Graph& graph) { return TwinFinder(graph).run(); }

}  // namespace cleave::passes
