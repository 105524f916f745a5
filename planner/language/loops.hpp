#pragma once

#include "planner/language/streams.hpp"

namespace cleave::language {

/// Adds a loop and its nodes to the graph, and declares its carried names for what follows it.
void check_loop(Streams streams, const syntax::Loop& loop, Place place, graph::LoopId parent = {});

}  // namespace cleave::language
