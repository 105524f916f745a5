#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "planner/ir/tagged.hpp"

namespace cleave::ir {

/// A function that never descends, so a lower bound on its argument gives one on its result.
struct WatermarkStep {
  enum class Kind : std::uint8_t {
    Add,
    Floor,  ///< Down to a multiple. Here and below, `amount` is above zero.
    Multiply,
    Divide,   ///< Rounding down.
    StartOf,  ///< `truncate` by a unit of the calendar.
  };
  Kind kind = Kind::Add;
  std::int64_t amount = 0;
  std::string unit{};
  std::string zone{};  ///< Its name in a graph, and its rules in a plan. Empty for UTC.
  void serialize(auto& archive) {
    archive(tagged("kind", kind), tagged("amount", amount), tagged("unit", unit), tagged("zone", zone));
  }
};

/// Applied from the first to the last, without overflow. Only the result is clamped to an i64.
using WatermarkSteps = std::vector<WatermarkStep>;

inline WatermarkStep add_step(std::int64_t amount) { return {WatermarkStep::Kind::Add, amount}; }
inline WatermarkStep floor_step(std::int64_t multiple) { return {WatermarkStep::Kind::Floor, multiple}; }

/// Which rows of a port may still show in an operator's result, once it has done all that its watermarks allow. They
/// hold back the watermarks of all their columns. See `Release` for the bound.
enum class Holding : std::uint8_t {
  No,       ///< None: it emits what a row gives before it takes anything else.
  ByValue,  ///< Those whose column is not below the bound.
  InOrder,  ///< The first of those, and all that came after it.
};

}  // namespace cleave::ir
