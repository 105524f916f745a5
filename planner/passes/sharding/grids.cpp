#include "planner/passes/sharding/grids.hpp"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <variant>
#include <vector>

#include "planner/passes/sharding/column_ranges.hpp"

namespace cleave::passes {
namespace {

using namespace ir;

/// A carried stream is taken to keep as many rows as it starts with.
double likely_tiles(const Graph& graph, const std::vector<double>& rows, NodeId id) {
  const auto keeps_count = [&](const Node& node) {
    return std::holds_alternative<Carry>(node.op) || traits_of(node.op).cardinality.of == Cardinality::Of::FirstInput;
  };
  while (!std::isfinite(rows[id]) && keeps_count(graph.nodes[id])) id = graph.nodes[id].inputs[0];
  return rows[id];
}

/// A grid that is larger than the real one leaves shards idle, while a smaller one only repeats. So it errs small.
Grid estimate_grid(const Halo& halo, const ColumnRanges& ranges, double tiles) {
  constexpr double most_tiles = 1 << 24;
  constexpr double tiles_if_unknown = 64;
  constexpr double margin_of_error = 2;
  double places = 1;
  for (const VariableId key : halo.keys) places *= range_of(ranges, key).size();
  Grid grid;
  if (places <= std::min(most_tiles, margin_of_error * tiles)) {
    for (const VariableId key : halo.keys)
      grid.extents.push_back(static_cast<std::int64_t>(range_of(ranges, key).size()));
    return grid;
  }
  const double count = std::isfinite(tiles) ? std::min(tiles / margin_of_error, most_tiles) : tiles_if_unknown;
  const double side = std::ceil(std::pow(std::max(count, 2.0), 1 / static_cast<double>(halo.keys.size())));
  return {std::vector(halo.keys.size(), static_cast<std::int64_t>(side)), true};
}

}  // namespace

std::map<NodeId, Grid> choose_grids(const Graph& graph, const InputBytes& input_bytes) {
  const auto is_halo = [](const Node& node) { return std::holds_alternative<Halo>(node.op); };
  if (std::ranges::none_of(graph.nodes, is_halo)) return {};
  const ColumnRanges ranges = find_column_ranges(graph);
  const std::vector<double> rows = estimate_rows(graph, input_bytes);
  std::map<NodeId, Grid> grids;
  for (NodeId id = 0; id < graph.nodes.size(); ++id) {
    const auto* const halo = std::get_if<Halo>(&graph.nodes[id].op);
    if (halo == nullptr) continue;
    grids[id] = halo->wrap.empty() ? estimate_grid(*halo, ranges, likely_tiles(graph, rows, id)) : Grid{halo->wrap};
  }
  return grids;
}

}  // namespace cleave::passes
