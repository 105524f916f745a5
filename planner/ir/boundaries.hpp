#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "planner/ir/grid.hpp"
#include "planner/ir/row_steps.hpp"
#include "planner/ir/tables.hpp"

#pragma GCC diagnostic push
#pragma GCC diagnostic error "-Wmissing-field-initializers"

// The operators by which rows enter and leave a job, a shard or a loop.
namespace cleave::ir {

struct Read {
  std::size_t input = 0;
  Columns fields;  ///< One for each of the input's fields.

  [[nodiscard]] Traits traits() const {
    return {.keyword = "input",
            .ports = {},
            .passes = Passes::None,
            .binds = fields,
            .order = RowOrder::Made,
            .may_fail = true,
            .combines = false,
            .unique = Unique::Unknown,
            .cardinality = {Cardinality::Of::File}};
  }
};

struct Range {
  VariableId value{};
  Expr begin;
  Expr end;

  [[nodiscard]] Traits traits() const {
    return {.keyword = "range",
            .ports = {},
            .passes = Passes::None,
            .binds = {value},
            .order = RowOrder::Made,
            .may_fail = may_fault(begin) || may_fault(end),
            .combines = false,
            .unique = Unique::Bound,
            .cardinality = length_of(begin, end)};
  }
};

/// `send` and `broadcast`: to the node's location, from that of its input.
struct Send {
  std::optional<VariableId> member{};  ///< An i64 that is in range and not optional. Without it, every member.
  std::optional<VariableId> sender{};  ///< Bound by `from`.
  bool from_cluster = false;
  bool in_order = false;  ///< The senders' rows are merged by position, so no two of them may share one.
  /// Each receiver appends its member's number to the positions, for a later send that is `in_order`. What `explode`
  /// appends comes after that, so the merge goes by the place on arrival, then by member, then in that member's order.
  bool extends_positions = false;
  Columns keys{};  ///< Of `send … by`: the columns whose hash is the `member`. They need not be read any longer.

  [[nodiscard]] bool keeps_order() const { return !from_cluster || in_order; }
};

/// Which shards of the receiving member get a row. `Blocks` keeps each run of an ordered stream's positions, such as a
/// split of an input, whole on some shard.
enum class Route : std::uint8_t { Hash, Replicate, Gather, Any, Blocks };

constexpr const char* route_name(Route route) {
  switch (route) {
    case Route::Hash: return "hash";
    case Route::Replicate: return "replicate";
    case Route::Gather: return "gather";
    case Route::Blocks: return "blocks";
    case Route::Any: break;
  }
  return "any";
}

/// Moves rows between members if it is a `send`, and otherwise only between the shards of each, which no program can
/// see. All but `send` is the planner's choice.
struct Exchange {
  Route route = Route::Any;
  Columns key{};
  bool combined = false;  ///< Its only reader does what it can of its work before the rows move.
  std::string why{};
  std::optional<Send> send{};
  bool orders = false;  ///< It only puts rows in order for an output.
  Grid grid{};          ///< Of Hash.
  /// Of Hash, before a step that matches rows. Of a key that proves hot, left rows stay where they are, and right rows
  /// that only repeat it are dropped.
  bool splits_hot_keys = false;

  [[nodiscard]] Traits traits() const {
    return {.keyword = send ? "send" : "exchange",
            .ports = {{.distribution = Distribution::Any,
                       .key = key,
                       .reads = send && send->member ? Columns{*send->member} : Columns{},
                       .needs_order = false,
                       .blocking = Blocking::No,
                       .released_by = {},
                       .watermarks = Watermarks::Forwarded,
                       .copies = {}}},
            .passes = Passes::All,
            .binds = send && send->sender ? Columns{*send->sender} : Columns{},
            .order = !send || send->keeps_order() ? RowOrder::Kept : RowOrder::Lost,
            .may_fail = false,
            .combines = false,
            .unique = Unique::Unknown,
            .cardinality = {Cardinality::Of::FirstInput}};
  }
};

/// Replaces the positions of its rows with a count. Only the planner makes one.
struct Renumber {
  [[nodiscard]] Traits traits() const {
    return {.keyword = "renumber",
            .ports = {{.distribution = Distribution::ByKey,
                       .key = {},
                       .reads = {},
                       .needs_order = true,
                       .blocking = Blocking::No,
                       .released_by = {},
                       .watermarks = Watermarks::Forwarded,
                       .copies = {}}},
            .passes = Passes::All,
            .binds = {},
            .order = RowOrder::Made,
            .may_fail = false,
            .combines = false,
            .unique = Unique::AsInput,
            .cardinality = {Cardinality::Of::FirstInput}};
  }
};

// A carried stream is a Carry, a Next and perhaps a Leave with one `slot`, which no other stream of the graph has.
// Their lists of columns pair up, with equal types.

/// In a loop: the rows of its input, which is outside, in the first round, and then those of the last round's Next.
/// The scope is `to` alone.
struct Carry {
  std::size_t slot = 0;
  Columns from;
  Columns to;
  std::optional<Table> table{};  ///< From the planner: the stream is held so.

  [[nodiscard]] Traits traits() const {
    return {.keyword = "loop",
            .ports = {{.distribution = Distribution::Any,
                       .key = {},
                       .reads = from,
                       .needs_order = false,
                       .blocking = Blocking::Yes,
                       .released_by = {},
                       .watermarks = Watermarks::Dropped,
                       .copies = pair_up(from, to)}},
            .passes = Passes::None,
            .binds = to,
            .order = RowOrder::Lost,
            .may_fail = true,
            .combines = false,
            .unique = Unique::Unknown,
            .cardinality = {}};
  }
};

/// In the same loop. It emits nothing.
struct Next {
  std::size_t slot = 0;
  Columns from;

  [[nodiscard]] Traits traits() const {
    return {.keyword = "next",
            .ports = {{.distribution = Distribution::Any,
                       .key = {},
                       .reads = from,
                       .needs_order = false,
                       .blocking = Blocking::No,
                       .released_by = {},
                       .watermarks = Watermarks::Dropped,
                       .copies = {}}},
            .passes = Passes::All,
            .binds = {},
            .order = RowOrder::Lost,
            .may_fail = true,
            .combines = false,
            .unique = Unique::Unknown,
            .cardinality = {Cardinality::Of::FirstInput}};
  }
};

/// Just outside the loop, and its input is the Next: the rows that one more round would start with. The scope is `to`.
struct Leave {
  std::size_t slot = 0;
  Columns to;

  [[nodiscard]] Traits traits() const {
    return {.keyword = "loop",
            .ports = {{.distribution = Distribution::Any,
                       .key = {},
                       .reads = {},
                       .needs_order = false,
                       .blocking = Blocking::Yes,
                       .released_by = {},
                       .watermarks = Watermarks::Dropped,
                       .copies = {}}},
            .passes = Passes::None,
            .binds = to,
            .order = RowOrder::Lost,
            .may_fail = true,
            .combines = false,
            .unique = Unique::Unknown,
            .cardinality = {Cardinality::Of::FirstInput}};
  }
};

/// Just outside a loop: the rows that its input has in each round, one round after another. That input is in the loop,
/// and is sorted with the loop's counter as its first key, so its positions ascend from round to round.
struct Emit {
  [[nodiscard]] Traits traits() const {
    return {.keyword = "emit",
            .ports = {{.distribution = Distribution::Any,
                       .key = {},
                       .reads = {},
                       .needs_order = false,
                       .blocking = Blocking::No,
                       .released_by = {},
                       .watermarks = Watermarks::Dropped,
                       .copies = {}}},
            .passes = Passes::All,
            .binds = {},
            .order = RowOrder::Made,
            .may_fail = true,
            .combines = false,
            .unique = Unique::Unknown,
            .cardinality = {}};
  }
};

/// `repeat if`. It emits nothing.
struct Repeat {
  Columns shown;  ///< The columns of its input, of which it shows a row if the loop does not converge.

  [[nodiscard]] Traits traits() const {
    return {.keyword = "repeat if",
            .ports = {{.distribution = Distribution::Any,
                       .key = {},
                       .reads = shown,
                       .needs_order = false,
                       .blocking = Blocking::No,
                       .released_by = {},
                       .watermarks = Watermarks::Dropped,
                       .copies = {}}},
            .passes = Passes::All,
            .binds = {},
            .order = RowOrder::Lost,
            .may_fail = true,
            .combines = false,
            .unique = Unique::Unknown,
            .cardinality = {Cardinality::Of::FirstInput}};
  }
};

/// In a loop: the rows of its input, which is outside, in every round. Only the planner makes one.
struct Pin {
  bool once = false;  ///< Its reader keeps the rows itself, so it gives them in the first round only.

  [[nodiscard]] Traits traits() const {
    return {.keyword = "pin",
            .ports = {{.distribution = Distribution::Any,
                       .key = {},
                       .reads = {},
                       .needs_order = false,
                       .blocking = Blocking::Yes,
                       .released_by = {},
                       .watermarks = Watermarks::Dropped,
                       .copies = {}}},
            .passes = Passes::All,
            .binds = {},
            .order = RowOrder::Kept,
            .may_fail = true,
            .combines = false,
            .unique = Unique::Unknown,
            .cardinality = {Cardinality::Of::FirstInput}};
  }
};

/// Writes to `Graph::outputs[output]`.
struct Write {
  std::size_t output = 0;
  Columns written;  ///< One for each of its fields.

  [[nodiscard]] Traits traits() const {
    return {.keyword = "output",
            .ports = {{.distribution = Distribution::Any,
                       .key = {},
                       .reads = written,
                       .needs_order = true,
                       .blocking = Blocking::No,
                       .released_by = {},
                       .watermarks = Watermarks::Dropped,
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

}  // namespace cleave::ir

#pragma GCC diagnostic pop
