#pragma once

#include <cstdint>
#include <vector>

#include "runtime/io/split.hpp"

namespace cleave::io {

/// For `clock=`: makes bad rows of those whose time, in that field, is more than the arrival's `lead` ahead of it. The
/// split's positions start at `base`.
void reject_early_rows(ParsedSplit& parsed, const std::vector<ir::Field>& fields, std::size_t field,
                       const Arrival& arrival, std::int64_t base, bool skips_bad_rows);

}  // namespace cleave::io
