#pragma once

#include <algorithm>
#include <cstddef>
#include <vector>

#include "planner/plan/rolling.hpp"

namespace cleave::plan {

/// The columns of the input that a frame holds, each once: the time, if it has one, and the arguments.
inline std::vector<std::size_t> framed_columns(const Rolling& action) {
  std::vector<std::size_t> framed;
  if (action.time) framed.push_back(*action.time);
  for (const Aggregate& aggregate : action.aggregates) {
    for (const std::size_t column : aggregate.arguments) {
      if (std::ranges::count(framed, column) == 0) framed.push_back(column);
    }
  }
  return framed;
}

}  // namespace cleave::plan
