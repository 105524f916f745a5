#pragma once

#include <cstdint>
#include <optional>

#include "planner/ir/traits.hpp"

namespace cleave::ir {

/// Makes the last state of a scan its key's deadline, a `time?`. The key starts again once the time has reached that.
struct Until {
  /// With these, a key that expires has its last row emitted again, and the scan makes an order by their `time`.
  struct Expiries {
    VariableId time{};  ///< Of a row, or the later of that and the deadline. It is no copy, so no fact holds for it.
    VariableId flag{};
    std::int64_t offset = 0;  ///< Of the input's time, as a LeadingColumn.
  };

  VariableId time{};  ///< A leading column of the input. A null is the earliest time. Not optional with `expiries`.
  std::optional<Expiries> expiries{};

  /// Turns the traits of a plain scan into those of this one.
  void amend(Traits& traits) const;
};

}  // namespace cleave::ir
