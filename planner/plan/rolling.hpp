#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "planner/plan/actions.hpp"

namespace cleave::plan {

/// Makes each aggregate's result for the frame of each row. The time and the arguments follow the keys in its input,
/// and are not emitted.
struct Rolling {
  static constexpr std::string_view stored_as = "rolling";
  std::size_t keys = 0;
  std::optional<std::size_t> time{};  ///< A column of its input.
  std::int64_t size = 1;              ///< Rows, or with a `time` microseconds.
  std::vector<Aggregate> aggregates{};
  void serialize(auto& archive) {
    archive(tagged("keys", keys), tagged("time", time), tagged("size", size), tagged("aggregates", aggregates));
  }
};

}  // namespace cleave::plan
