#include <fmt/format.h>

#include <algorithm>

#include "planner/ir/analysis.hpp"
#include "planner/ir/watermarks.hpp"
#include "planner/passes/passes.hpp"
#include "planner/passes/relational/lost_watermarks.hpp"

namespace cleave::passes {
namespace {

using namespace ir;

/// Null unless the operator blocks until this input ends. If it does, a hint at how the program can avoid that.
const char* hint_for_waiting(const Node& node, const Traits& traits, std::size_t port, bool in_outer_join) {
  if (node.loop) return "a loop reads a stream whole, so give it a file";
  if (traits.ports[port].blocking != Blocking::Yes || node.streams) return nullptr;
  if (std::holds_alternative<Halo>(node.op)) return "any later row could be a neighbour, so read the tiles from a file";
  if (in_outer_join) {
    return "any later row could be a match for one that has none, so match on a column that has a watermark on both "
           "sides too, or read that side from a file";
  }
  if (port == 1) {
    return "match on a column that has a watermark on both sides too, use `join`, or read the right side from a file";
  }
  if (std::holds_alternative<Sort>(node.op)) return "sort first by a column that has a watermark, ascending";
  if (traits.order == RowOrder::Made) return "go by a time that an input has a `watermark` on";
  return "use `window` or `scan`, or add a key that has a watermark";
}

}  // namespace

Graph mark_live(Graph graph, const std::set<std::string>& live_inputs, bool until_end) {
  // What a watermark releases may depend on what is live, so at first nothing is taken to wait.
  for (Node& node : graph.nodes) {
    const auto* const read = std::get_if<Read>(&node.op);
    node.live = read != nullptr ? live_inputs.contains(graph.inputs[read->input].name)
                                : std::ranges::any_of(node.inputs, [&](NodeId id) { return graph.nodes[id].live; });
  }
  const std::vector<VariableSet> marked = follow_watermarks(graph);
  std::vector<std::string> causes(graph.nodes.size());  // The live input behind each node.
  std::set<SourceSpan> outer_joins;  // An outer join may be several nodes, which share the span of the first.
  for (NodeId id = 0; id < graph.nodes.size(); ++id) {
    Node& node = graph.nodes[id];
    const auto* const join = std::get_if<Join>(&node.op);
    if ((join && join->matched) || std::holds_alternative<IntervalJoin>(node.op)) outer_joins.insert(node.span);
    const bool in_outer_join = outer_joins.contains(node.span);
    if (const auto* read = std::get_if<Read>(&node.op); read && live_inputs.contains(graph.inputs[read->input].name)) {
      causes[id] = graph.inputs[read->input].name;
    }
    for (std::size_t port = 0; port < node.inputs.size(); ++port) {
      const std::string& cause = causes[node.inputs[port]];
      if (cause.empty()) continue;
      const Traits traits = traits_of(node.op);
      const char* const hint = hint_for_waiting(node, traits, port, in_outer_join);
      if (hint == nullptr) {
        causes[id] = cause;
      } else if (!until_end) {
        const std::string missing = node.loop ? "" : explain_missing_watermark(graph, marked, node);
        throw ProgramError(
            format_diagnostic(graph.source, node.span,
                              fmt::format("`{}` would wait for the end of the live input `{}`",
                                          in_outer_join ? "join" : traits.keyword, cause),
                              fmt::format("{}; or pass --until-end to get its rows when the job is stopped",
                                          missing.empty() ? hint : missing)));
      }
    }
    node.live = !causes[id].empty();
  }
  return graph;
}

}  // namespace cleave::passes
