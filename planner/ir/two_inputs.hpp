#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "planner/ir/traits.hpp"

#pragma GCC diagnostic push
#pragma GCC diagnostic error "-Wmissing-field-initializers"

// The operators with a second input.
namespace cleave::ir {

/// Pairs of columns, which differ at most in `optional`.
struct Match {
  Columns left;
  Columns right;
};

/// A choice for each key of one side of a match, where that side is live. Rows of a file can all be read first.
inline std::vector<Release> live_releases_of(const Columns& keys, Holding holding) {
  std::vector<Release> choices = releases_of(keys, holding);
  for (Release& choice : choices) choice.only_if_live = true;
  return choices;
}

/// With no keys, every pair matches. With `matched` it is a left join: a left row that has no match is emitted once,
/// and its appended columns hold nothing that may be used, as after a Lookup. A full join is the union of a left join
/// and a Without.
struct Join {
  Match match;
  std::vector<Copy> appended;
  std::optional<VariableId> matched{};

  /// A watermark releases a left join if its right side is live, and an inner join if either is.
  [[nodiscard]] std::vector<Release> releases(std::size_t port) const {
    const Columns& keys = port == 0 ? match.left : match.right;
    const Holding holding = port == 0 || !matched ? Holding::ByValue : Holding::No;
    std::vector<Release> choices = port == 1 ? live_releases_of(keys, holding) : releases_of(keys, holding);
    if (matched) return choices;
    const std::vector<Release> more = port == 0 ? live_releases_of(keys, holding) : releases_of(keys, holding);
    choices.insert(choices.end(), more.begin(), more.end());
    return choices;
  }

  [[nodiscard]] Traits traits() const {
    return {.keyword = "join",
            .ports = {{.distribution = Distribution::Matched,
                       .key = match.left,
                       .reads = {},
                       .needs_order = false,
                       .blocking = Blocking::No,
                       .released_by = releases(0),
                       .watermarks = matched ? Watermarks::Forwarded : Watermarks::IfReleased,
                       .copies = {}},
                      {.distribution = Distribution::Matched,
                       .key = match.right,
                       .reads = sources_of(appended),
                       .needs_order = false,
                       .blocking = matched ? Blocking::Yes : Blocking::IfItEnds,
                       .released_by = releases(1),
                       .watermarks = Watermarks::Dropped,
                       .copies = {}}},
            .passes = Passes::All,
            .binds = targets_of(appended) + (matched ? Columns{*matched} : Columns{}),
            .order = RowOrder::Lost,
            .may_fail = false,
            .combines = false,
            .unique = Unique::Unknown,
            .cardinality = {Cardinality::Of::Product}};
  }
};

enum class Unmatched : std::uint8_t { Fail, Drop, Flag };

/// With `Flag`, every row is kept and `matched` tells which found a match. The appended columns of the others hold
/// nothing that may be used: the Map after it chooses with `If`.
struct Lookup {
  Match match;
  std::vector<Copy> appended;
  Unmatched unmatched = Unmatched::Fail;
  std::optional<VariableId> matched{};

  [[nodiscard]] Traits traits() const {
    return {.keyword = "lookup",
            .ports = {{.distribution = Distribution::Matched,
                       .key = match.left,
                       .reads = {},
                       .needs_order = unmatched == Unmatched::Fail,
                       .blocking = Blocking::No,
                       .released_by = releases_of(match.left, Holding::InOrder),
                       .watermarks = Watermarks::Forwarded,
                       .copies = {}},
                      {.distribution = Distribution::Matched,
                       .key = match.right,
                       .reads = sources_of(appended),
                       .needs_order = true,
                       .blocking = Blocking::Yes,
                       .released_by = live_releases_of(match.right, Holding::No),
                       .watermarks = Watermarks::Dropped,
                       .copies = {}}},
            .passes = Passes::All,
            .binds = targets_of(appended) + (matched ? Columns{*matched} : Columns{}),
            .order = RowOrder::Kept,
            .may_fail = true,
            .combines = false,
            .unique = Unique::AsInput,
            .cardinality = {Cardinality::Of::FirstInput}};
  }
};

/// The left rows that match nothing, or with `within` those that match something.
struct Without {
  Match match;
  bool within = false;

  [[nodiscard]] Traits traits() const {
    return {.keyword = within ? "within" : "without",
            .ports = {{.distribution = Distribution::Matched,
                       .key = match.left,
                       .reads = {},
                       .needs_order = false,
                       .blocking = Blocking::No,
                       .released_by = releases_of(match.left, Holding::InOrder),
                       .watermarks = Watermarks::Forwarded,
                       .copies = {}},
                      {.distribution = Distribution::Matched,
                       .key = match.right,
                       .reads = {},
                       .needs_order = false,
                       .blocking = Blocking::Yes,
                       .released_by = live_releases_of(match.right, Holding::No),
                       .watermarks = Watermarks::Dropped,
                       .copies = {}}},
            .passes = Passes::All,
            .binds = {},
            .order = RowOrder::Kept,
            .may_fail = false,
            .combines = false,
            .unique = Unique::AsInput,
            .cardinality = {Cardinality::Of::FirstInput}};
  }
};

/// From the planner: turns the values of a column into the codes that a Sieve takes. The scope is `code` alone.
struct SieveKeys {
  VariableId key{};        ///< A scalar.
  VariableId code{};       ///< An optional i64.
  double sifted_rows = 0;  ///< About how many rows the codes will be tried on.

  [[nodiscard]] Traits traits() const {
    return {.keyword = "keys",
            .ports = {{.distribution = Distribution::Any,
                       .key = {},
                       .reads = {key},
                       .needs_order = false,
                       .blocking = Blocking::No,
                       .released_by = {},
                       .watermarks = Watermarks::Dropped,
                       .copies = {}}},
            .passes = Passes::None,
            .binds = {code},
            .order = RowOrder::Lost,
            .may_fail = false,
            .combines = false,
            .unique = Unique::Unknown,
            .cardinality = {Cardinality::Of::FirstInput}};
  }
};

/// From the planner: an approximate `within`, whose second input is a SieveKeys. It passes every row whose key is among
/// those, and may pass any other. A failure that cuts the second input makes it pass them all.
struct Sieve {
  VariableId key{};
  VariableId code{};
  double share = 1;  ///< Of the rows, about how many pass.

  [[nodiscard]] Traits traits() const {
    const auto side = [](VariableId column, Blocking blocking, Watermarks watermarks) -> PortTraits {
      return {.distribution = Distribution::Matched,
              .key = {},
              .reads = {column},
              .needs_order = false,
              .blocking = blocking,
              .released_by = {},
              .watermarks = watermarks,
              .copies = {}};
    };
    return {.keyword = "sieve",
            .ports = {side(key, Blocking::No, Watermarks::Forwarded), side(code, Blocking::Yes, Watermarks::Dropped)},
            .passes = Passes::All,
            .binds = {},
            .order = RowOrder::Kept,
            .may_fail = false,
            .combines = false,
            .unique = Unique::AsInput,
            .cardinality = {Cardinality::Of::FirstInput, share}};
  }
};

/// The scope is `merged` alone. The three lists pair up, and their types differ at most in `optional`.
struct Union {
  Columns left;
  Columns right;
  Columns merged;

  [[nodiscard]] Traits traits() const {
    const auto side = [&](const Columns& own) -> PortTraits {
      return {.distribution = Distribution::Any,
              .key = {},
              .reads = own,
              .needs_order = false,
              .blocking = Blocking::No,
              .released_by = {},
              .watermarks = Watermarks::Forwarded,
              .copies = pair_up(own, merged)};
    };
    return {.keyword = "union",
            .ports = {side(left), side(right)},
            .passes = Passes::None,
            .binds = merged,
            .order = RowOrder::Lost,
            .may_fail = false,
            .combines = false,
            .unique = Unique::Unknown,
            .cardinality = {Cardinality::Of::Sum}};
  }
};

}  // namespace cleave::ir

#pragma GCC diagnostic pop
