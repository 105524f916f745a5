#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <vector>

#include "planner/ir/sample.hpp"

namespace cleave::passes {

/// What is believed of a column where it is made, before any of its rows are dropped. Each fact is fetched once, when
/// it is first needed.
class ColumnFacts {
 public:
  using Summarise = std::function<ir::FieldSummary()>;
  using Sample = std::function<std::vector<ir::Constant>()>;

  /// Either function may be empty.
  ColumnFacts(ir::Type type, double rows, Summarise summarise = {}, Sample sample = {});

  /// In the rows of the sample. Empty if they are not known.
  const std::vector<ir::Constant>& values();
  double distinct();
  std::optional<ir::ValueSpan> span();
  /// Of one value in memory.
  double bytes() { return static_cast<double>(type_.bytes()) + text_bytes(); }
  double text_bytes();
  /// Whether the rows are about in the order of this column, and the sample has only a short stretch of them.
  bool is_sampled_unevenly();

 private:
  const ir::FieldSummary& summary();
  double count_distinct();

  ir::Type type_;
  double rows_;
  Summarise summarise_;
  Sample sample_;
  std::optional<ir::FieldSummary> summary_;
  std::optional<std::vector<ir::Constant>> values_;
  std::optional<double> distinct_;
  std::optional<double> text_bytes_;
};

/// Nothing for a null, a text or what is not finite.
std::optional<double> finite_number(const ir::Constant& value);

/// The value as it counts in a key, with one that is ordered in place of NaN.
ir::Constant as_sampled_key(const ir::Constant& value);

}  // namespace cleave::passes
