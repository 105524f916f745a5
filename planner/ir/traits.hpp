#pragma once

#include <cstdint>
#include <vector>

#include "planner/ir/expression.hpp"
#include "planner/ir/watermark_steps.hpp"

// All that the passes and the runtime know of an operator in general. The headers that define operators make it an
// error to leave out a member that has no default.
namespace cleave::ir {

using Columns = std::vector<VariableId>;

/// A column under a new identity, with the same type.
struct Copy {
  VariableId from{};
  VariableId to{};
};

Columns operator+(Columns left, const Columns& right);
Columns sources_of(const std::vector<Copy>& copies);
Columns targets_of(const std::vector<Copy>& copies);
std::vector<Copy> pair_up(const Columns& from, const Columns& to);

/// Which rows of an input must be on the same shard.
enum class Distribution : std::uint8_t {
  Any,
  ByKey,    ///< Those that agree on the key; with no key, all of them.
  Matched,  ///< Those of both inputs that agree on their keys. The second input may instead be copied to every shard.
};

/// Whether the operator emits rows before an input has ended.
enum class Blocking : std::uint8_t {
  No,
  IfItEnds,  ///< It need not wait, but holds less if it takes all of this input first.
  Yes,       ///< It takes all of this input, and emits nothing before that ends or a watermark releases it.
};

/// What becomes of the watermarks of an input's columns.
enum class Watermarks : std::uint8_t {
  Dropped,
  /// They hold for the same columns of the result, and for their `copies` and what is `derived` from them. Where
  /// several inputs give a column, the lowest holds. A port that blocks forwards them only if a watermark releases it.
  Forwarded,
  IfReleased,   ///< The same, but only if a watermark releases it.
  OnlyDerived,  ///< Only what is `derived` straight from a column of the port has one.
};

/// A variable whose watermark is that of another, put through the steps.
struct Derived {
  VariableId from{};
  VariableId to{};
  WatermarkSteps steps{};
};

/// A column whose watermark lets an operator emit rows or forget state. It is a time, a duration, an i64 or an i32, and
/// a column that has a watermark has no nulls, whatever its type says.
struct Release {
  VariableId column{};
  Holding holding = Holding::No;
  /// They make the bound of `holding`, from the watermark that releases the other port, or this one if it is alone.
  WatermarkSteps bound{};
  bool only_if_live = false;  ///< It is not a choice unless this port's rows come from a live input.
};

/// A choice for each of the columns.
std::vector<Release> releases_of(const Columns& columns, Holding holding);

struct PortTraits {
  Distribution distribution;
  Columns key;    ///< The leading columns of its stage.
  Columns reads;  ///< What else it reads for its own work. A variable that the operator binds itself may be among them.
  bool needs_order;  ///< Of an input that has one, if only to name the earliest row that fails.
  Blocking blocking;
  /// Choices, which pair up with those of the other port. The planner takes one that has a watermark on every port, if
  /// there is one. That ends the wait of an operator that blocks.
  std::vector<Release> released_by;
  Watermarks watermarks;
  std::vector<Copy> copies;        ///< The variables that it binds to a value of this input, unchanged. They may chain.
  std::vector<Derived> derived{};  ///< They may chain, also with `copies`.
  Columns watched{};               ///< Other columns whose watermarks it is told of, if they have any.
};

/// Which columns of the first input an operator can emit, beside those that it binds.
enum class Passes : std::uint8_t { All, Key, None };

enum class RowOrder : std::uint8_t {
  Kept,  ///< That of its first input.
  Made,
  Lost,
};

/// Columns on which no two of its rows agree.
enum class Unique : std::uint8_t { Unknown, Key, Bound, AsInput };

/// About how many rows it emits. Only plans depend on it, never results.
struct Cardinality {
  enum class Of : std::uint8_t { Nothing, One, FirstInput, Sum, Product, File };
  Of of = Of::Nothing;
  double times = 1;
};

/// Of the range `begin..end`; unknown unless both are constants.
Cardinality length_of(const Expr& begin, const Expr& end);

struct Traits {
  const char* keyword;  ///< The program's word for it.
  std::vector<PortTraits> ports;
  Passes passes;
  Columns binds;
  RowOrder order;
  bool may_fail;  ///< False is a proof that it cannot stop the run.
  bool combines;  ///< It can do part of its work before the exchange that feeds it.
  Unique unique;
  Cardinality cardinality;
};

}  // namespace cleave::ir
