#pragma once

#include <functional>

#include "planner/kernels/rewriting.hpp"

// An estimate of the work in kernel code. The unit is one addition in a vectorised loop.
namespace cleave::kernels::front {

struct Effort {
  double work = 0;
  double repeats = 0;    ///< How often its busiest part runs.
  std::size_t size = 0;  ///< Operations as written, which is what compiling costs.

  Effort& operator+=(const Effort& other);
};

/// The work of `exp` and its like. A value that takes less is as cheap to compute again as to keep.
inline constexpr double costly_work = 24;

Effort effort_of(const Expr& expression);
Effort effort_of(const Step& step);
Effort effort_of(const Block& block);

/// The work of storing an array and fetching it again, beyond the instructions: it grows as caches are outgrown.
double traffic_of(const graph::Type& array);

}  // namespace cleave::kernels::front
