#include <fmt/format.h>

#include <algorithm>

#include "planner/ir/analysis.hpp"
#include "planner/ir/spans.hpp"
#include "planner/ir/watermarks.hpp"
#include "planner/passes/passes.hpp"
#include "planner/passes/relational/lost_watermarks.hpp"

namespace cleave::passes {
namespace {

using namespace ir;

/// The checker gives such a sort the place of its loop.
bool sorts_spans(const Graph& graph, const Node& node) {
  return std::ranges::count(graph.loops, node.span, &Loop::span) != 0;
}

/// Null unless the operator blocks until this input ends. If it does, a hint at how the program can avoid that.
const char* hint_for_waiting(const Graph& graph, const Node& node, std::size_t port, bool in_outer_join) {
  if (std::holds_alternative<SpanRows>(node.op) && node.streams) return nullptr;
  if (node.loop && graph.loops[*node.loop].every != 0) {
    return "only the stream that an outermost loop goes `over` may be live, so make this one from that in the body, or "
           "read it from a file";
  }
  if (node.loop) return "a loop reads a stream whole, so give it a file, or go `over` it by a column with a watermark";
  if (std::holds_alternative<Leave>(node.op)) return "`emit` the carried rows in each round";
  const Traits traits = traits_of(node.op);
  if (traits.ports[port].blocking != Blocking::Yes || node.streams) return nullptr;
  if (std::holds_alternative<Halo>(node.op)) return "any later row could be a neighbour, so read the tiles from a file";
  if (matches_on_time(node)) {
    return "compare two columns that each have a watermark, or read the right side from a file";
  }
  if (in_outer_join) {
    return "any later row could be a match for one that has none, so match on a column that has a watermark on both "
           "sides too, or read that side from a file";
  }
  if (port == 1) {
    return "match on a column that has a watermark on both sides too, use `join`, or read the right side from a file";
  }
  if (sorts_spans(graph, node)) return "go by a column that has a watermark";
  if (std::holds_alternative<Sort>(node.op)) return "sort first by a column that has a watermark, ascending";
  if (traits.order == RowOrder::Made) return "go by a time that an input has a `watermark` on";
  return "use `window` or `scan`, or add a key that has a watermark";
}

/// The stream that makes a node live, if that is. The rounds of a loop over spans each end, and so its body is not
/// live, but what leaves it is.
NodeId live_source(const Graph& graph, const Node& node, std::size_t port) {
  const std::optional<NodeId> spans = span_rows_behind(graph, node);
  return spans ? graph.nodes[*spans].inputs[0] : node.inputs[port];
}

/// What waits, in the program's words.
std::string waiting_step(const Graph& graph, const Node& node, bool in_outer_join) {
  if (std::holds_alternative<Leave>(node.op)) return fmt::format("below its loop, `{}`", node.name);
  return fmt::format("`{}`", sorts_spans(graph, node) ? "loop" : in_outer_join ? "join" : traits_of(node.op).keyword);
}

}  // namespace

Graph mark_live(Graph graph, const std::set<std::string>& live_inputs, bool until_end) {
  // What a watermark releases may depend on what is live, so at first nothing is taken to wait.
  for (Node& node : graph.nodes) {
    const auto* const read = std::get_if<Read>(&node.op);
    node.live = read != nullptr && live_inputs.contains(graph.inputs[read->input].name);
    for (std::size_t port = 0; port < node.inputs.size(); ++port) {
      node.live = node.live || graph.nodes[live_source(graph, node, port)].live;
    }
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
      const std::string& cause = causes[live_source(graph, node, port)];
      if (cause.empty()) continue;
      const char* const hint = hint_for_waiting(graph, node, port, in_outer_join);
      if (hint == nullptr) {
        if (!node.loop) causes[id] = cause;
      } else if (!until_end) {
        const std::string missing = node.loop ? "" : explain_missing_watermark(graph, marked, node);
        throw ProgramError(
            format_diagnostic(graph.source, node.span,
                              fmt::format("{} would wait for the end of the live input `{}`",
                                          waiting_step(graph, node, in_outer_join), cause),
                              fmt::format("{}; or pass --until-end to get its rows when the job is stopped",
                                          missing.empty() ? hint : missing)));
      }
    }
    node.live = !causes[id].empty();
  }
  return graph;
}

}  // namespace cleave::passes
