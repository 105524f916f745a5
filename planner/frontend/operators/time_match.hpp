#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "planner/frontend/operator_builder.hpp"

// The item of a match that compares times: `l in r + A..r + B`, or `l >= r`. Either may be written the other way round.
namespace cleave::frontend {

class PipelineParser;

struct TimeItem {
  SourceSpan span;  ///< Of `in` or `>=`.
  syntax::Expr left;
  syntax::Expr begin;  ///< All that follows `>=`.
  syntax::Expr end{};  ///< Only an interval has one.
};

/// One element of the list after `on`, taken apart at each `and`.
struct Conjuncts {
  std::vector<syntax::Expr> others;
  std::vector<TimeItem> times;
};
Conjuncts parse_conjuncts(PipelineParser& in);

/// `right + lowest <= left <= right + highest`. Both offsets can be negated.
struct Offsets {
  std::int64_t lowest = 0;
  std::int64_t highest = 0;
};

/// Both are times, or both are integers. After `>=` they are not i32s.
struct TimePair {
  VariableId left{};
  VariableId right{};
  std::optional<Offsets> offsets{};   ///< Only an interval has them.
  std::optional<VariableId> named{};  ///< The right side's column as the program has it, unless `right` is computed.
};

/// A time that is computed or widened joins the builder's operands, or `right_operands`.
TimePair check_time_item(OperatorBuilder& builder, Scope& right_scope, const Row& right_row, Operands& right_operands,
                         const TimeItem& item);

}  // namespace cleave::frontend
