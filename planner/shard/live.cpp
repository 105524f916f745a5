#include <fmt/format.h>

#include "planner/graph/analysis.hpp"
#include "planner/shard/passes.hpp"

namespace cleave::shard {
namespace {

using namespace graph;

/// If the operator emits nothing until this input ends: how to do without that.
const char* cure_for_waiting(const Operator& op, std::size_t port) {
  const char* const watermark = "give the input a `watermark` on the time that comes first here";
  const char* const right = port == 1 ? "use `join`, or read the right side from a file" : nullptr;
  return std::visit(Overloaded{
                        [](const Group&) { return "use `window` or `scan`"; },
                        [&](const Window& window) { return window.streams ? nullptr : watermark; },
                        [&](const Sort& sort) { return sort.streams ? nullptr : watermark; },
                        [&](const Lookup&) { return right; },
                        [&](const Without&) { return right; },
                        [](const auto&) -> const char* { return nullptr; },
                    },
                    op);
}

}  // namespace

Graph mark_live(Graph graph, const std::set<std::string>& live_inputs, bool until_end) {
  std::vector<std::string> causes(graph.nodes.size());  // The live input behind each node.
  for (NodeId id = 0; id < graph.nodes.size(); ++id) {
    Node& node = graph.nodes[id];
    if (const auto* read = std::get_if<Read>(&node.op); read && live_inputs.contains(graph.inputs[read->input].name)) {
      causes[id] = graph.inputs[read->input].name;
    }
    for (std::size_t port = 0; port < node.inputs.size(); ++port) {
      const std::string& cause = causes[node.inputs[port]];
      if (cause.empty()) continue;
      const char* const cure =
          node.loop ? "a loop reads a stream whole, so give it a file" : cure_for_waiting(node.op, port);
      if (cure == nullptr) {
        causes[id] = cause;
      } else if (!until_end) {
        throw ProgramError(
            diagnostic(graph.source, node.place,
                       fmt::format("`{}` would wait for the end of the live input `{}`", keyword(node.op), cause),
                       fmt::format("{}; or pass --until-end to get its rows when the job is stopped", cure)));
      }
    }
    node.live = !causes[id].empty();
  }
  return graph;
}

}  // namespace cleave::shard
