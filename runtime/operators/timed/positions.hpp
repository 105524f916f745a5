#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "runtime/columns/batch.hpp"
#include "runtime/columns/encoding.hpp"

// The order of a scan that emits its expiries. A position is the row's time, and then:
//
// | for                                   | comes                                |
// | the expiry of a row of an earlier time | 0, and its key                       |
// | a row of the input                    | 1, the rest of its position, and 0   |
// | an expiry straight after its row      | the same, with 1 at the end          |
//
// The input's positions start with a time too, and their *rest* is what follows that. So each shard can place its own
// rows, and can tell from a frontier of the input how far time has come.
namespace cleave::operators {

/// Of expiries at these times, which are later than their rows.
columns::EncodedRows expiry_positions(const columns::Column& times, const columns::Batch& keys);

/// Of rows that have these times and their positions in the input, or of the expiries that come straight `after` them.
columns::Column row_positions(const columns::Column& times, const columns::Batch& rows, bool after);

/// The frontier once the expiries up to this time are out, and the rows below that frontier of the input.
std::string timed_frontier(std::int64_t time, std::string_view input_frontier = {});

}  // namespace cleave::operators
