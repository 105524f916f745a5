// Where a stream's order comes from, and where it was lost.

#include "planner/frontend/order.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <optional>
#include <variant>
#include <vector>

#include "planner/frontend/lexer.hpp"
#include "planner/frontend/locations.hpp"
#include "planner/frontend/operator_builder.hpp"
#include "planner/ir/source.hpp"
#include "planner/ir/time_order.hpp"

namespace cleave::frontend {
namespace {

using ir::NodeId;

ir::Send* send_of(ir::Node& node) {
  auto* const exchange = std::get_if<ir::Exchange>(&node.op);
  return exchange != nullptr && exchange->send ? &*exchange->send : nullptr;
}

/// What stands between a stream and the order of a process's stream.
struct Obstacles {
  std::vector<NodeId> sends{};    ///< From a cluster and not `in order`. The nearest is first.
  std::optional<NodeId> other{};  ///< The nearest operator that loses the order, or makes one at a cluster.
};

Obstacles find_obstacles(Context& context, NodeId id) {
  Obstacles found;
  for (;; id = context.graph.nodes[id].inputs[0]) {
    ir::Node& node = context.graph.nodes[id];
    if (node.ordered && !is_cluster(context, node.location)) return found;
    const ir::Send* const send = send_of(node);
    if (send != nullptr && send->in_order) return found;
    if (ir::traits_of(node.op).order == ir::RowOrder::Kept) continue;
    if (send == nullptr) break;
    found.sends.push_back(id);
  }
  found.other = id;
  return found;
}

std::string name_operator(Context& context, NodeId id) {
  ir::Node& node = context.graph.nodes[id];
  const ir::Send* const send = send_of(node);
  const bool broadcasts = send != nullptr && !send->member && is_cluster(context, node.location);
  return fmt::format("the `{}` on {}", broadcasts ? "broadcast" : ir::traits_of(node.op).keyword,
                     ir::name_line(context.graph.source, node.span.line));
}

std::string add_in_order(Context& context, const std::vector<NodeId>& sends) {
  std::vector<std::string> names(sends.size());
  std::ranges::transform(sends, names.rbegin(), [&](NodeId send) { return name_operator(context, send); });
  return fmt::format("add `in order` to {}", fmt::join(names, " and "));
}

std::string cure_for(Context& context, const ir::Node& obstacle) {
  if (!is_cluster(context, obstacle.location)) {
    return fmt::format("`sort` the rows before they leave `{}`", context.graph.locations[obstacle.location].name);
  }
  if (std::holds_alternative<ir::Range>(obstacle.op)) return "make the range at a process, and `broadcast` it";
  return "leave out `in order`, and `sort` the rows where they arrive";
}

void check_order(Context& context, NodeId stream, SourceSpan span) {
  const Obstacles obstacles = find_obstacles(context, stream);
  if (!obstacles.other && obstacles.sends.empty()) return;
  const NodeId id = obstacles.other ? *obstacles.other : obstacles.sends.front();
  const ir::Node& node = context.graph.nodes[id];
  fail(span,
       fmt::format("`in order` needs rows that still have the order of one process's stream, but {} {}",
                   name_operator(context, id), node.ordered ? "gives each member an order of its own" : "loses it"),
       obstacles.other ? cure_for(context, node) : add_in_order(context, obstacles.sends));
}

}  // namespace

void prepare_send_in_order(Context& context, NodeId stream, SourceSpan span) {
  check_order(context, stream, span);
  std::vector<ir::Node>& nodes = context.graph.nodes;
  if (context.graph.locations[nodes[stream].location].members == 1) return;
  while (send_of(nodes[stream]) == nullptr) stream = nodes[stream].inputs[0];
  send_of(nodes[stream])->extends_positions = true;
}

std::string how_to_order(Context& context, NodeId stream) {
  const Obstacles obstacles = find_obstacles(context, stream);
  const std::string sort = "put `sort` before it";
  return obstacles.other ? sort : fmt::format("{}, or {}", sort, add_in_order(context, obstacles.sends));
}

void require_time_order(OperatorBuilder& builder, VariableId column, SourceSpan span) {
  const std::vector<ir::LeadingColumn> leading = ir::leading_columns(builder.graph, builder.input);
  if (std::ranges::count(leading, column, &ir::LeadingColumn::column) != 0) return;
  const std::string& name = builder.graph[column].name;
  fail(span, fmt::format("`{}` needs a stream that is ordered by `{}` first", builder.keyword.text, name),
       fmt::format("put `sort {}` before it", format_name(name)));
}

}  // namespace cleave::frontend
