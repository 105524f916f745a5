#pragma once

#include <variant>

#include "planner/plan/actions.hpp"
#include "planner/plan/as_of_action.hpp"
#include "planner/plan/change_actions.hpp"
#include "planner/plan/change_body.hpp"
#include "planner/plan/interval_actions.hpp"
#include "planner/plan/product_actions.hpp"
#include "planner/plan/rolling.hpp"
#include "planner/plan/table_actions.hpp"
#include "planner/plan/table_version_actions.hpp"

namespace cleave::plan {

using Action =
    std::variant<Read, Unit, Range, Compute, Number, Take, Explode, Group, Window, Quorum, Join, Lookup, Without, Union,
                 Distinct, Sort, Exchange, Write, Loop, Pin, Carry, Next, Leave, Renumber, GroupCombiner, Limit,
                 SampleKeys, ChooseSplitters, LabelBuckets, SortBuckets, RunningCount, Assert, Emit, Stack, Edges, Halo,
                 SieveKeys, Sieve, Rolling, IntervalJoin, IntervalWithout, AsOfLookup, SpanRows, MatchChanges,
                 GroupChanges, DistinctChanges, ToChanges, ToWhole, Hold, TableRows, TableFetch, TableEdit, TableLookup,
                 TableWithout, TableJoin, TableCommit, TableMirror, TableChanges, IndexEdges, AskForValues, KeepAsks,
                 Product, PlayBuffer, EmitThrough>;

}  // namespace cleave::plan
