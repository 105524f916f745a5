#include "planner/shard/sizes.hpp"

#include <algorithm>
#include <limits>

namespace cleave::shard {
namespace {

using namespace graph;

constexpr double unknown = std::numeric_limits<double>::infinity();
constexpr double small_bytes = 2 << 20;
constexpr double file_bytes_per_field = 6;

double length(const Range& range) {
  const auto* begin = std::get_if<std::int64_t>(&range.begin->constant);
  const auto* end = std::get_if<std::int64_t>(&range.end->constant);
  if (range.begin->op != Op::Constant || range.end->op != Op::Constant || !begin || !end) return unknown;
  return static_cast<double>(*end) - static_cast<double>(*begin);
}

double estimate_rows(const Graph& graph, const Node& node, const std::vector<double>& rows,
                     const InputBytes& input_bytes) {
  const auto input = [&](std::size_t port) { return rows[node.inputs[port]]; };
  return std::visit(
      Overloaded{
          [&](const Read& read) {
            const auto bytes = input_bytes.find(graph.inputs[read.input].name);
            if (bytes == input_bytes.end()) return unknown;
            double fields = 0;
            for (const VariableId field : read.fields) fields += static_cast<double>(graph[field].type.elements());
            return static_cast<double>(bytes->second) / (file_bytes_per_field * std::max(fields, 1.0));
          },
          [](const Range& range) { return length(range); },
          [&](const Take& take) { return take.keys.empty() ? static_cast<double>(take.count) : input(0); },
          [&](const Group& group) { return group.keys.empty() ? 1 : input(0); },
          [&](const Explode& explode) {
            if (explode.pieces != Pieces::Array) return unknown;
            return input(0) * static_cast<double>(graph[explode.arguments[0]].type.elements());
          },
          [&](const Window& window) {
            return input(0) * (1 + static_cast<double>(window.size) / static_cast<double>(window.every));
          },
          [&](const Exchange&) {
            return input(0) * static_cast<double>(graph.locations[graph.nodes[node.inputs[0]].location].members);
          },
          [](const Carry&) { return unknown; },
          [&](const Join&) { return input(0) * input(1); },
          [&](const Union&) { return input(0) + input(1); },
          [&](const auto&) { return input(0); },
      },
      node.op);
}

}  // namespace

std::vector<bool> find_small_streams(const Graph& graph, const InputBytes& input_bytes) {
  std::vector<double> rows;
  std::vector<bool> small;
  for (const Node& node : graph.nodes) {
    rows.push_back(std::max(1.0, estimate_rows(graph, node, rows, input_bytes)));
    double row_bytes = 1;
    for (const VariableId column : node.columns) row_bytes += static_cast<double>(graph[column].type.bytes());
    small.push_back(rows.back() * row_bytes <= small_bytes);
  }
  return small;
}

}  // namespace cleave::shard
