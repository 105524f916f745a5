#pragma once

// What a program calls the stages that keep state. Unlike a stage's number, that stays the same in another plan.

#include <compare>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "planner/plan/plan.hpp"

namespace cleave::checkpoint {

struct OperatorName {
  std::string stream;     ///< The `let`, `output` or `input`.
  std::string_view kind;  ///< Its keyword, if it has one.
  std::size_t place = 1;  ///< Among those of that stream and kind.
  bool operator==(const OperatorName&) const = default;

  /// As in "the `scan` of `totals`".
  [[nodiscard]] std::string describe() const;
};

/// For each stage. One that only passes rows on has none, and nor has a combiner.
std::vector<std::optional<OperatorName>> name_operators(const plan::Plan& plan);

/// How many leading columns of each port and saved table are its keys. A window's time is not among them.
std::size_t key_count(const plan::Stage& stage);

/// Null unless the stage has aggregates.
const std::vector<plan::Aggregate>* aggregates_of(const plan::Stage& stage);

}  // namespace cleave::checkpoint
