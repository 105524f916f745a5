#pragma once

#include <optional>
#include <string>
#include <vector>

#include "planner/ir/type.hpp"
#include "tests/jobs/job.hpp"
#include "tests/jobs/random.hpp"

namespace cleave::tests {

using Fields = std::vector<ir::Field>;

/// What a random job may do, drawn once for all its parts.
struct Temper {
  bool extreme = false;   ///< Integers reach the ends of their types, so that most arithmetic on them can overflow.
  bool reckless = false;  ///< Some of what can fail goes unguarded, and an input may have bad rows.
  bool skips = false;     ///< The job will skip failing rows, so half of what can fail goes unguarded.
};

ir::Scalar random_scalar(Random& random);
/// [3] or [2, 2].
std::vector<std::int64_t> random_shape(Random& random);
ir::Type random_type(Random& random);

/// A file in one of the text formats. Values come mostly from small pools, so that keys repeat and match. With an
/// allowance, in seconds, the first field is a time that rises with that much jitter, and may at times be late.
InputFile random_input(Random& random, Temper temper, const std::string& name, const Fields& fields, std::size_t rows,
                       std::optional<int> allowance);

}  // namespace cleave::tests
