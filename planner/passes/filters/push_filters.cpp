#include <algorithm>
#include <cstddef>
#include <iterator>
#include <map>
#include <utility>
#include <variant>
#include <vector>

#include "planner/ir/rewriter.hpp"
#include "planner/kernels/analysis/cost_model.hpp"
#include "planner/passes/filters/crossing.hpp"
#include "planner/passes/filters/passes.hpp"
#include "planner/passes/filters/predicates.hpp"

namespace cleave::passes {
namespace {

using namespace ir;

/// More filters than this stop where they are, so that planning takes linear time.
constexpr std::size_t most_moving = 64;

/// Whether a filter that reads this value may compute it for itself, in order to move on.
bool is_worth_repeating(const Expr& value) {
  constexpr std::size_t most_parts = 200;
  return !value->type.is_array() && is_movable(value) && count_parts(value) <= most_parts &&
         kernels::cost_of(value).work <= 8 * kernels::costly_work;
}

/// Its state would lack what a filter before it had dropped, and a program with another filter could not tell. A match
/// keeps the rows of its right side, and those of its left only while that goes on.
bool keeps_live_rows(const Graph& graph, const Node& node) {
  const bool is_stateless = std::holds_alternative<Explode>(node.op) || std::holds_alternative<Union>(node.op);
  return !is_stateless && graph.nodes[node.inputs.back()].live;
}

/// Goes through the nodes from the last, and leaves filters on the ports of those that it has passed. A node takes
/// what it can from the ports that read it, and what is left there becomes steps at the end.
class FilterPusher {
 public:
  FilterPusher(Graph& graph, bool upgradable)
      : graph_(graph),
        upgradable_(upgradable),
        readers_(readers(graph)),
        at_ports_(graph.nodes.size()),
        leads_on_(graph.nodes.size()) {
    for (NodeId id = 0; id < graph.nodes.size(); ++id) {
      const Node& node = graph.nodes[id];
      const auto* const map = std::get_if<Map>(&node.op);
      at_ports_[id].resize(node.inputs.size());
      leads_on_[id] =
          map == nullptr ? lets_pass(node) : !node.loop && leads_on_[node.inputs[0]] && !map->traits().may_fail;
    }
  }

  void run() && {
    for (NodeId id = graph_.nodes.size(); id-- > 0;) visit(id);
    std::vector<std::vector<std::vector<RowStep>>> settled(graph_.nodes.size());
    for (NodeId id = 0; id < graph_.nodes.size(); ++id) {
      for (MovingFilters& filters : at_ports_[id]) settled[id].push_back(settle_filters(graph_, std::move(filters)));
    }
    rewrite_nodes(graph_, [&](NodeId id, Node node) { return rebuild(id, std::move(node), std::move(settled[id])); });
  }

 private:
  [[nodiscard]] bool lets_pass(const Node& node) const {
    return lets_filters_pass(graph_, node) && !(upgradable_ && keeps_live_rows(graph_, node));
  }

  MovingFilters& at(Reader reader) { return at_ports_[reader.node][reader.port]; }

  void visit(NodeId id) {
    Node& node = graph_.nodes[id];
    if (auto* const map = std::get_if<Map>(&node.op); map != nullptr && !node.loop) {
      at_ports_[id][0] = cross_map(node, *map, take_from_readers(id));
    } else if (lets_pass(node)) {
      Crossing crossing = cross_operator(graph_, id, take_from_readers(id));
      at_ports_[id] = std::move(crossing.before);
      if (crossing.freed_flag) freed_flags_[id] = *crossing.freed_flag;
      for (const Reader reader : readers_[id]) {
        for (const MovingFilter& filter : crossing.after) add_filter(at(reader), filter);
      }
    }
  }

  /// Takes the filters that all the readers have. If each has others too, a row must pass those of one of them.
  MovingFilters take_from_readers(NodeId id) {
    const std::vector<Reader>& all = readers_[id];
    if (all.size() == 1) return std::exchange(at(all[0]), {});
    MovingFilters common;
    if (all.empty() || all.size() > most_moving) return common;
    for (const Reader reader : all) {
      for (const MovingFilter& filter : at(reader)) {
        const auto has_it = [&](Reader other) { return has_condition(at(other), filter.condition); };
        if (std::ranges::all_of(all, has_it)) add_filter(common, filter);
      }
    }
    std::vector<Expr> alternatives;
    for (const Reader reader : all) {
      std::erase_if(at(reader), [&](const MovingFilter& filter) { return has_condition(common, filter.condition); });
      std::vector<Expr> own(at(reader).size());
      std::ranges::transform(at(reader), own.begin(), &MovingFilter::condition);
      if (!own.empty()) alternatives.push_back(connect(Op::And, own));
    }
    if (alternatives.size() != all.size()) return common;
    if (const Expr any = connect(Op::Or, alternatives); is_movable(any)) {
      add_filter(common, {any, at(all[0]).front().span, true, "no reader of the stream wants the other rows", true});
    }
    return common;
  }

  /// Gives the filters that come out before the Map's first step, its own among them.
  MovingFilters cross_map(const Node& node, Map& map, MovingFilters moving) {
    std::vector<RowStep> steps;
    for (RowStep& step : map.steps) {
      if (std::holds_alternative<Define>(step)) {
        steps.push_back(std::move(step));
      } else {
        for (const Expr& conjunct : conjuncts_of(expression_of(step))) steps.emplace_back(Filter{conjunct});
      }
    }
    const auto first_fault = std::ranges::find_if(steps, [](const RowStep& step) { return may_fault(step); });
    std::vector<RowStep> reversed;
    const auto stop = [&](MovingFilters filters) {
      std::ranges::reverse_copy(settle_filters(graph_, std::move(filters)), std::back_inserter(reversed));
    };
    const auto start = [&](const MovingFilter& filter) {
      MovingFilters later = std::exchange(moving, {});
      add_filter(moving, filter);
      for (const MovingFilter& other : later) {
        if (!has_condition(moving, other.condition) || filter.is_spare) add_filter(moving, other);
      }
    };
    for (auto step = steps.end(); step != steps.begin();) {
      --step;
      const Expr& value = expression_of(*step);
      if (may_fault(value) || moving.size() > most_moving) stop(std::exchange(moving, {}));
      if (const auto* const define = std::get_if<Define>(&*step)) {
        stop(cross_definition(*define, moving, step < first_fault && leads_on_[node.inputs[0]]));
      } else if (is_movable(value)) {
        start({value, node.span});
        continue;
      } else if (may_fault(value)) {
        for (const Expr& part : preconditions_of(value)) start({part, node.span, true});
      }
      reversed.push_back(*step);
    }
    map.steps.assign(reversed.rbegin(), reversed.rend());
    return moving;
  }

  /// Takes out and gives the filters that must stay after it.
  MovingFilters cross_definition(const Define& define, MovingFilters& moving, bool leads_on) {
    const auto reads_it = [&](const MovingFilter& filter) {
      return std::ranges::any_of(define.targets, [&](VariableId target) { return filter.reads.contains(target); });
    };
    MovingFilters stopped;
    if (std::ranges::none_of(moving, reads_it)) return stopped;
    const bool inlines = define.value->op == Op::Variable || (leads_on && is_worth_repeating(define.value));
    for (MovingFilter& filter : std::exchange(moving, {})) {
      if (!reads_it(filter)) {
        moving.push_back(std::move(filter));
        continue;
      }
      const Expr moved = inlines ? inline_value(graph_, filter.condition, define.targets[0], define.value) : nullptr;
      moved&& is_movable(moved) ? add_filter(moving, filter.with(moved)) : stopped.push_back(std::move(filter));
    }
    return stopped;
  }

  NodeId rebuild(NodeId id, Node node, std::vector<std::vector<RowStep>> at_ports) {
    if (auto* const map = std::get_if<Map>(&node.op)) {
      map->steps.insert(map->steps.begin(), at_ports[0].begin(), at_ports[0].end());
      Node& input = graph_.nodes[node.inputs[0]];
      if (!map->steps.empty() || node.loop || node.columns != input.columns) return append(graph_, std::move(node));
      if (input.name.empty()) input.name = node.name;
      return node.inputs[0];
    }
    for (std::size_t port = 0; port < at_ports.size(); ++port) {
      if (at_ports[port].empty()) continue;
      const SourceSpan span = expression_of(at_ports[port].front())->span;
      Node& filter = graph_.nodes[insert_before(graph_, node, port, Map{std::move(at_ports[port])}, node.loop)];
      filter.name = node.name;
      if (span.line != 0) filter.span = span;
    }
    const auto flag = freed_flags_.find(id);
    if (flag == freed_flags_.end()) return append(graph_, std::move(node));
    Node after = node;
    after.op = Map{{Define{{flag->second}, truth_value(true)}}};
    std::erase(node.columns, flag->second);
    after.inputs = {append(graph_, std::move(node))};
    return append(graph_, std::move(after));
  }

  Graph& graph_;
  bool upgradable_;
  std::vector<std::vector<Reader>> readers_;
  std::vector<std::vector<MovingFilters>> at_ports_;  ///< By node and port.
  std::vector<bool> leads_on_;  ///< By node: a filter that comes to it may pass an operator other than a Map.
  std::map<NodeId, VariableId> freed_flags_;
};

}  // namespace

Graph push_filters(Graph graph) {
  FilterPusher(graph, false).run();
  return graph;
}

Graph push_filters_up_to_state(Graph graph) {
  FilterPusher(graph, true).run();
  return graph;
}

}  // namespace cleave::passes
