#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "planner/ir/aggregate.hpp"
#include "planner/ir/row_steps.hpp"
#include "planner/ir/traits.hpp"
#include "planner/ir/until.hpp"

#pragma GCC diagnostic push
#pragma GCC diagnostic error "-Wmissing-field-initializers"

// Keys and arguments are columns: the checker computes and widens them in a Map before. An operator's *scope* is what
// it can emit: the columns that it `passes`, and the variables that it `binds`.
namespace cleave::ir {

/// `where`, `select`, `set` and `drop`.
struct Map {
  std::vector<RowStep> steps;
  bool stands_apart = false;  ///< From the planner: it is not to share a function with the steps before it.
  Columns shown{};            ///< From the planner: the whole of an incoming row, if `--rejects` may have to list it.

  [[nodiscard]] Traits traits() const {
    const StepEffects effects = effects_of(steps);
    return {.keyword = "compute",
            .ports = {{.distribution = Distribution::Any,
                       .key = {},
                       .reads = effects.reads + shown,
                       .needs_order = effects.may_fault,
                       .blocking = Blocking::No,
                       .released_by = {},
                       .watermarks = Watermarks::Forwarded,
                       .copies = effects.copies,
                       .derived = effects.derived}},
            .passes = Passes::All,
            .binds = effects.binds,
            .order = RowOrder::Kept,
            .may_fail = effects.may_fault,
            .combines = false,
            .unique = Unique::AsInput,
            .cardinality = {Cardinality::Of::FirstInput}};
  }
};

/// Stops the run at a row that has a complaint: the first, or in an unordered stream the least by `shown`.
struct Assert {
  VariableId complaint{};  ///< A text, which is null for a row that passes.
  Columns shown;           ///< The whole row, as the program has it there.

  [[nodiscard]] Traits traits() const {
    return {.keyword = "assert",
            .ports = {{.distribution = Distribution::Any,
                       .key = {},
                       .reads = Columns{complaint} + shown,
                       .needs_order = true,
                       .blocking = Blocking::No,
                       .released_by = {},
                       .watermarks = Watermarks::Forwarded,
                       .copies = {}}},
            .passes = Passes::All,
            .binds = {},
            .order = RowOrder::Kept,
            .may_fail = true,
            .combines = false,
            .unique = Unique::AsInput,
            .cardinality = {Cardinality::Of::FirstInput}};
  }
};

struct Scan {
  using State = ScanState;
  Columns keys;
  std::vector<State> states;
  std::vector<Define> steps;
  std::optional<Until> until{};
  Columns shown{};  ///< As in a Map.

  [[nodiscard]] bool emits_expiries() const { return until && until->expiries; }

  [[nodiscard]] Traits traits() const {
    const StepEffects effects = effects_of(states, steps);
    Traits traits{.keyword = "scan",
                  .ports = {{.distribution = Distribution::ByKey,
                             .key = keys,
                             .reads = effects.reads + shown,
                             .needs_order = true,
                             .blocking = Blocking::No,
                             .released_by = {},
                             .watermarks = Watermarks::Forwarded,
                             .copies = effects.copies,
                             .derived = effects.derived,
                             .watched = keys}},
                  .passes = Passes::All,
                  .binds = effects.binds,
                  .order = RowOrder::Kept,
                  .may_fail = effects.may_fault,
                  .combines = false,
                  .unique = Unique::Unknown,
                  .cardinality = {Cardinality::Of::FirstInput}};
    if (until) until->amend(traits);
    return traits;
  }
};

struct Number {
  Columns keys;
  VariableId ordinal{};

  [[nodiscard]] Traits traits() const {
    return {.keyword = "number",
            .ports = {{.distribution = Distribution::ByKey,
                       .key = keys,
                       .reads = {},
                       .needs_order = true,
                       .blocking = Blocking::No,
                       .released_by = {},
                       .watermarks = Watermarks::Forwarded,
                       .copies = {},
                       .watched = keys}},
            .passes = Passes::All,
            .binds = {ordinal},
            .order = RowOrder::Kept,
            .may_fail = false,
            .combines = false,
            .unique = Unique::Unknown,
            .cardinality = {Cardinality::Of::FirstInput}};
  }
};

struct Take {
  Columns keys;
  std::int64_t count = 0;
  bool ends_source = false;  ///< From the planner: see `find_limits`.
  bool after_top_k = false;  ///< From the planner: it is the `limit` of the Sort before it.

  [[nodiscard]] Traits traits() const {
    return {.keyword = "take",
            .ports = {{.distribution = Distribution::ByKey,
                       .key = keys,
                       .reads = {},
                       .needs_order = true,
                       .blocking = Blocking::No,
                       .released_by = {},
                       .watermarks = Watermarks::Forwarded,
                       .copies = {},
                       .watched = keys}},
            .passes = Passes::All,
            .binds = {},
            .order = RowOrder::Kept,
            .may_fail = false,
            .combines = keys.empty() || after_top_k,
            .unique = Unique::Unknown,
            .cardinality = keys.empty() ? Cardinality{Cardinality::Of::One, static_cast<double>(count)}
                                        : Cardinality{Cardinality::Of::FirstInput}};
  }
};

enum class Pieces : std::uint8_t { Range, Array, Split, Words, Elements };

struct Explode {
  Pieces pieces = Pieces::Range;
  Columns arguments;  ///< begin and end; the array; text and separator; else a text. A null gives no row.
  VariableId element{};
  std::optional<std::size_t> elements{};  ///< Of an array.
  Columns shown{};                        ///< As in a Map.

  [[nodiscard]] Traits traits() const {
    const bool may_fail = pieces == Pieces::Split || pieces == Pieces::Elements;
    return {.keyword = "explode",
            .ports = {{.distribution = Distribution::Any,
                       .key = {},
                       .reads = arguments + shown,
                       .needs_order = may_fail,
                       .blocking = Blocking::No,
                       .released_by = {},
                       .watermarks = Watermarks::Forwarded,
                       .copies = {}}},
            .passes = Passes::All,
            .binds = {element},
            .order = RowOrder::Kept,
            .may_fail = may_fail,
            .combines = false,
            .unique = Unique::Unknown,
            .cardinality =
                elements ? Cardinality{Cardinality::Of::FirstInput, static_cast<double>(*elements)} : Cardinality{}};
  }
};

/// The scope is the keys, in their canonical form, and the results.
struct Group {
  Columns keys;
  std::vector<Aggregate> aggregates;

  [[nodiscard]] Traits traits() const {
    return {.keyword = "group",
            .ports = {{.distribution = Distribution::ByKey,
                       .key = keys,
                       .reads = arguments_of(aggregates),
                       .needs_order = needs_order(aggregates),
                       .blocking = Blocking::Yes,
                       .released_by = releases_of(keys, Holding::No),
                       .watermarks = Watermarks::Forwarded,
                       .copies = {},
                       .watched = keys}},
            .passes = Passes::Key,
            .binds = results_of(aggregates),
            .order = RowOrder::Lost,
            .may_fail = false,
            .combines = true,
            .unique = Unique::Key,
            .cardinality = {keys.empty() ? Cardinality::Of::One : Cardinality::Of::FirstInput}};
  }
};

/// The scope is `start`, `end`, and that of the group. A window whose bounds no time can hold is left out.
struct Window {
  Group group;
  VariableId time{};
  std::int64_t every = 1;  ///< Microseconds above zero, as is `size`, which may be below it.
  std::int64_t size = 1;
  VariableId start{};
  VariableId end{};
  /// Unless 0, a multiple of `every`, which `size` equals. A key's window then reaches back to the last multiple of
  /// this.
  std::int64_t since = 0;

  [[nodiscard]] Traits traits() const {
    const WatermarkSteps first_start{add_step(-size), floor_step(every), add_step(every)};
    const WatermarkSteps first_end{add_step(-size), floor_step(every), add_step(every), add_step(size)};
    return {.keyword = "window",
            .ports = {{.distribution = Distribution::ByKey,
                       .key = group.keys,
                       .reads = Columns{time} + arguments_of(group.aggregates),
                       .needs_order = needs_order(group.aggregates),
                       .blocking = Blocking::Yes,
                       .released_by = {{time, Holding::ByValue, first_start}},
                       .watermarks = Watermarks::Forwarded,
                       .copies = {},
                       .derived = {{time, start, since != 0 ? WatermarkSteps{floor_step(since)} : first_start},
                                   {time, end, first_end}}}},
            .passes = Passes::Key,
            .binds = Columns{start} + results_of(group.aggregates) + Columns{end},
            .order = RowOrder::Made,
            .may_fail = false,
            .combines = true,
            .unique = Unique::Unknown,
            .cardinality = {Cardinality::Of::FirstInput, 1 + static_cast<double>(size) / static_cast<double>(every)}};
  }
};

/// The scope is the keys, in their canonical form, and the results.
struct Quorum {
  Columns keys;
  std::int64_t count = 1;            ///< At least 1.
  std::optional<std::int64_t> of{};  ///< At least `count`. One row more is Fault::TooManyRows.
  std::optional<VariableId> when{};  ///< A bool; null is false.
  bool keeps_order = false;
  std::vector<Aggregate> aggregates{};  ///< Of the rows that make the count. Only if it `keeps_order`.

  [[nodiscard]] Traits traits() const {
    return {.keyword = "quorum",
            .ports = {{.distribution = Distribution::ByKey,
                       .key = keys,
                       .reads = (when ? Columns{*when} : Columns{}) + arguments_of(aggregates),
                       .needs_order = keeps_order || of.has_value(),
                       .blocking = Blocking::No,
                       .released_by = {},
                       .watermarks = Watermarks::Forwarded,
                       .copies = {},
                       .watched = keys}},
            .passes = Passes::Key,
            .binds = results_of(aggregates),
            .order = keeps_order ? RowOrder::Kept : RowOrder::Lost,
            .may_fail = true,
            .combines = false,
            .unique = Unique::Key,
            .cardinality = {Cardinality::Of::FirstInput}};
  }
};

/// The scope is the keys, which are all the columns of the input, in their canonical form.
struct Distinct {
  Columns keys;

  [[nodiscard]] Traits traits() const {
    return {.keyword = "distinct",
            .ports = {{.distribution = Distribution::ByKey,
                       .key = keys,
                       .reads = {},
                       .needs_order = false,
                       .blocking = Blocking::No,
                       .released_by = {},
                       .watermarks = Watermarks::Forwarded,
                       .copies = {},
                       .watched = keys}},
            .passes = Passes::Key,
            .binds = {},
            .order = RowOrder::Lost,
            .may_fail = false,
            .combines = true,
            .unique = Unique::Key,
            .cardinality = {Cardinality::Of::FirstInput}};
  }
};

struct SortKey {
  VariableId column{};
  bool descending = false;
};

/// After an unordered input the keys go on through all the other columns, so rows that tie are equal.
struct Sort {
  std::vector<SortKey> keys;
  std::optional<Take> limit{};  ///< Set by the planner when this `take` is its only reader.

  [[nodiscard]] Traits traits() const {
    Columns sorted_by;
    for (const SortKey& key : keys) sorted_by.push_back(key.column);
    const bool ascends = !keys.empty() && !keys[0].descending;
    return {.keyword = "sort",
            .ports = {{.distribution = Distribution::Any,
                       .key = sorted_by,
                       .reads = {},
                       .needs_order = true,
                       .blocking = Blocking::Yes,
                       .released_by = releases_of(ascends ? Columns{sorted_by[0]} : Columns{}, Holding::ByValue),
                       .watermarks = Watermarks::Forwarded,
                       .copies = {}}},
            .passes = Passes::All,
            .binds = {},
            .order = RowOrder::Made,
            .may_fail = false,
            .combines = false,
            .unique = Unique::Unknown,
            .cardinality = {Cardinality::Of::FirstInput}};
  }
};

/// Makes a row of each `size` rows. The scope is `block`, `rows` and `arrays`.
struct Stack {
  std::int64_t size = 1;  ///< At least 1.
  Columns values;
  VariableId block{};
  VariableId rows{};
  Columns arrays;  ///< One for each of the `values`, with `size` as a new first dimension.

  [[nodiscard]] Traits traits() const {
    return {.keyword = "stack",
            .ports = {{.distribution = Distribution::ByKey,
                       .key = {},
                       .reads = values,
                       .needs_order = true,
                       .blocking = Blocking::No,
                       .released_by = {},
                       .watermarks = Watermarks::Dropped,
                       .copies = {}}},
            .passes = Passes::None,
            .binds = Columns{block, rows} + arrays,
            .order = RowOrder::Made,
            .may_fail = false,
            .combines = false,
            .unique = Unique::Bound,
            .cardinality = {Cardinality::Of::FirstInput, 1 / static_cast<double>(size)}};
  }
};

/// Each row is a tile of a grid. The least key that is repeated stops the run, or if it wraps, the least that is
/// missing beside a tile; then no row is emitted.
struct Halo {
  Columns keys;                      ///< Integers that are not optional.
  VariableId tile{};                 ///< An array that is not optional, with a leading dimension for each key.
  VariableId padded{};               ///< The tile, with `width` more elements at both ends of those dimensions.
  std::int64_t width = 0;            ///< At most the length of each.
  std::vector<std::int64_t> wrap{};  ///< The number of tiles along each key; empty if the grid does not wrap.
  Constant outside{};                ///< If it does not, the element where there is no tile.

  [[nodiscard]] Traits traits() const {
    return {.keyword = "halo",
            .ports = {{.distribution = Distribution::ByKey,
                       .key = keys,
                       .reads = {tile},
                       .needs_order = false,
                       .blocking = Blocking::Yes,
                       .released_by = {},
                       .watermarks = Watermarks::Dropped,
                       .copies = {}}},
            .passes = Passes::All,
            .binds = {padded},
            .order = RowOrder::Kept,
            .may_fail = true,
            .combines = false,
            .unique = Unique::Key,
            .cardinality = {Cardinality::Of::FirstInput}};
  }
};

}  // namespace cleave::ir

#pragma GCC diagnostic pop
