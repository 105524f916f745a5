#include <fmt/format.h>

#include <algorithm>
#include <bitset>
#include <cstddef>
#include <map>
#include <utility>
#include <variant>
#include <vector>

#include "planner/ir/analysis.hpp"
#include "planner/ir/renaming.hpp"
#include "planner/ir/rewriter.hpp"
#include "planner/passes/filters/predicates.hpp"
#include "planner/passes/sharing/passes.hpp"

namespace cleave::passes {
namespace {

using namespace ir;

/// An input with more readers than this is read once.
constexpr std::size_t most_readings = 16;
using TapSet = std::bitset<most_readings>;

/// Where an input's rows leave the steps that are cheap to do again.
struct Tap {
  Reader reader;
  std::vector<NodeId> path;  ///< The Read, and then those steps.
};

/// A filter is not among them, since the rows that it leaves may be few enough to hold.
bool is_cheap_to_repeat(const Node& node) {
  const auto is_light = [](const RowStep& step) {
    return std::holds_alternative<Define>(step) && is_movable(expression_of(step)) &&
           expense_of(expression_of(step)) < 2;
  };
  const auto* const map = std::get_if<Map>(&node.op);
  return map != nullptr && std::ranges::all_of(map->steps, is_light);
}

std::vector<Tap> find_taps(const Graph& graph, const std::vector<std::vector<Reader>>& read_by, NodeId read) {
  constexpr std::size_t longest_path = 8;
  std::vector<Tap> taps;
  for (std::vector<std::vector<NodeId>> open{{read}}; !open.empty();) {
    const std::vector<NodeId> path = std::move(open.back());
    open.pop_back();
    for (const Reader reader : read_by[path.back()]) {
      if (path.size() < longest_path && is_cheap_to_repeat(graph.nodes[reader.node])) {
        open.emplace_back(path).push_back(reader.node);
      } else {
        taps.push_back({reader, path});
      }
    }
  }
  return taps;
}

/// Those whose rows come to one side of a match while another's come to the other side.
TapSet find_waiting(const Graph& graph, const std::vector<Tap>& taps) {
  std::map<std::pair<NodeId, std::size_t>, std::size_t> at_port;
  for (std::size_t tap = 0; tap < taps.size(); ++tap) at_port[{taps[tap].reader.node, taps[tap].reader.port}] = tap;
  std::vector<TapSet> upstream(graph.nodes.size());
  TapSet waiting;
  for (NodeId id = 0; id < graph.nodes.size(); ++id) {
    const Node& node = graph.nodes[id];
    std::size_t fed_ports = 0;
    for (std::size_t port = 0; port < node.inputs.size(); ++port) {
      TapSet arriving = upstream[node.inputs[port]];
      if (const auto tap = at_port.find({id, port}); tap != at_port.end()) arriving.set(tap->second);
      fed_ports += arriving.any() ? 1 : 0;
      upstream[id] |= arriving;
    }
    if (fed_ports > 1 && upstream[id].count() > 1 && !std::holds_alternative<Union>(node.op)) waiting |= upstream[id];
  }
  return waiting;
}

class Rereader {
 public:
  explicit Rereader(Graph& graph)
      : graph_(graph), old_(graph.nodes), read_by_(readers(graph)), sources_(graph.nodes.size()) {}

  /// Decides which of the Read's taps get one of their own.
  void plan(NodeId read) {
    std::vector<Tap> taps = find_taps(graph_, read_by_, read);
    if (taps.size() < 2 || taps.size() > most_readings) return;
    TapSet moving = find_waiting(graph_, taps);
    if (moving.count() == taps.size()) moving.reset(0);
    if (moving.none()) return;
    for (std::size_t tap = 0; tap < taps.size(); ++tap) {
      for (const NodeId step : taps[tap].path) is_kept_[step] = is_kept_[step] || !moving[tap];
      if (moving[tap]) moving_[read].push_back(std::move(taps[tap]));
    }
    graph_.choices.push_back({"share", old_[moving_[read].front().reader.node].span,
                              fmt::format("{} is read {} times", input_of(old_[read]).name, moving.count() + 1),
                              "its rows would wait for each other, and each reading decodes only what it needs"});
  }

  void rewrite() && {
    if (moving_.empty()) return;
    rewrite_nodes(graph_, [this](NodeId id, Node node) { return rebuild(id, std::move(node)); });
  }

 private:
  /// The last node of a tap's own steps, and the variables that those have in place of the first reading's.
  struct Reading {
    NodeId node = 0;
    Renames variables{};
  };

  Input& input_of(const Node& read) { return graph_.inputs[std::get<Read>(read.op).input]; }

  NodeId rebuild(NodeId id, Node node) {
    if (const auto kept = is_kept_.find(id); kept != is_kept_.end() && !kept->second) return node.inputs[0];
    for (std::size_t port = 0; port < node.inputs.size(); ++port) {
      const Reading* reading = sources_[old_[id].inputs[port]];
      if (const auto own = readings_.find({id, port}); own != readings_.end()) {
        reading = &own->second;
        node.inputs[port] = reading->node;
      }
      if (reading == nullptr) continue;
      rename_port(node, port, reading->variables);
      // Only the first input's variables are passed on.
      if (port == 0) sources_[id] = reading;
    }
    const NodeId added = append(graph_, std::move(node));
    // Failures are ranked by the order of the Reads, so the others stand just after the first.
    if (const auto taps = moving_.find(id); taps != moving_.end()) {
      for (const Tap& tap : taps->second) readings_[{tap.reader.node, tap.reader.port}] = add_reading(tap.path);
    }
    return added;
  }

  Reading add_reading(const std::vector<NodeId>& path) {
    Reading reading;
    for (const NodeId step : path) {
      Node node = old_[step];
      for (const VariableId variable : traits_of(node.op).binds)
        reading.variables.emplace(variable, graph_.add(graph_[variable]));
      rename_port(node, 0, reading.variables);
      if (auto* const read = std::get_if<Read>(&node.op)) {
        Input again = input_of(node);
        again.rereads = std::exchange(read->input, graph_.inputs.size());
        graph_.inputs.push_back(std::move(again));
        read->fields = renamed(std::move(read->fields), reading.variables);
      } else {
        for (RowStep& own : std::get<Map>(node.op).steps) {
          auto& define = std::get<Define>(own);
          define.targets = renamed(std::move(define.targets), reading.variables);
        }
        node.inputs = {reading.node};
      }
      reading.node = append(graph_, std::move(node));
    }
    return reading;
  }

  Graph& graph_;
  std::vector<Node> old_;
  std::vector<std::vector<Reader>> read_by_;
  std::map<NodeId, std::vector<Tap>> moving_;                   ///< By Read.
  std::map<NodeId, bool> is_kept_;                              ///< Whether the first reading still needs that step.
  std::map<std::pair<NodeId, std::size_t>, Reading> readings_;  ///< By the node and port that read them.
  std::vector<const Reading*> sources_;                         ///< By node: that which its passed columns come from.
};

}  // namespace

Graph reread_inputs(Graph graph, const std::set<std::string>& rereadable) {
  if (rereadable.empty() || !graph.loops.empty() || std::ranges::any_of(graph.nodes, &Node::live)) return graph;
  Rereader rereader(graph);
  for (NodeId id = 0; id < graph.nodes.size(); ++id) {
    const auto* const read = std::get_if<Read>(&graph.nodes[id].op);
    if (read == nullptr) continue;
    if (const Input& input = graph.inputs[read->input]; rereadable.contains(input.name) && !input.watermark) {
      rereader.plan(id);
    }
  }
  std::move(rereader).rewrite();
  return graph;
}

}  // namespace cleave::passes
