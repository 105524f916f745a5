#pragma once

#include <variant>

#include "planner/ir/as_of_lookup.hpp"
#include "planner/ir/boundaries.hpp"
#include "planner/ir/intervals.hpp"
#include "planner/ir/operators.hpp"
#include "planner/ir/rolling.hpp"
#include "planner/ir/span_rows.hpp"
#include "planner/ir/tables.hpp"
#include "planner/ir/two_inputs.hpp"

namespace cleave::ir {

using Operator = std::variant<Read, Range, Map, Scan, Number, Take, Explode, Group, Window, Quorum, Join, Lookup,
                              Without, Union, Distinct, Sort, Exchange, Renumber, Carry, Next, Leave, Repeat, Pin,
                              Write, Assert, Stack, Emit, Halo, SieveKeys, Sieve, Rolling, IntervalJoin,
                              IntervalWithout, AsOfLookup, SpanRows, TableRows, TableFetch, TableEdit>;

Traits traits_of(const Operator& op);

}  // namespace cleave::ir
