#pragma once

#include <cstddef>
#include <optional>
#include <string_view>
#include <vector>

#include "planner/ir/type.hpp"

namespace cleave::ir {

/// The name of the last field of a live job's partitioned output, which the planner adds and no file shows. All the
/// rows of a file have one value in it, their *period*, so the file is whole once its watermark has passed that.
inline constexpr std::string_view period_name = "`period`";

inline std::optional<std::size_t> period_among(const std::vector<Field>& fields) {
  return !fields.empty() && fields.back().name == period_name ? std::optional(fields.size() - 1) : std::nullopt;
}

}  // namespace cleave::ir
