#pragma once

#include <vector>

#include "planner/graph/graph.hpp"

namespace cleave::shard {

/// Whether an operator needs the order of an input that has one, if only to name the earliest row that faults.
bool uses_order(const graph::Operator& op, std::size_t port);

/// Whether an operator's rows stand in the order of its first input.
bool keeps_order(const graph::Operator& op);

/// For each node, whether its rows must carry positions: something downstream uses their order.
std::vector<bool> find_positioned(const graph::Graph& graph);

/// For each node, whether it is a `window` or `sort` that a watermark releases, or passes a watermark on to one.
std::vector<bool> find_watermarked(const graph::Graph& graph);

}  // namespace cleave::shard
