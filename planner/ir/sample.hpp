#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "planner/ir/expression.hpp"

namespace cleave::ir {

/// The least and the greatest of some numbers, times or decimals, as their cells hold them.
struct ValueSpan {
  double least = 0;
  double greatest = 0;
};

/// What an input's files say of one field, without a row being read.
struct FieldSummary {
  std::optional<ValueSpan> span{};
  std::optional<double> distinct{};
  std::optional<double> text_bytes{};  ///< The mean length of a text.
};

/// A glance at an input, for the planner. Each answer is worked out when it is first asked for, and none throws. They
/// may be wrong, so they may choose a plan but prove nothing.
class InputSample {
 public:
  virtual ~InputSample() = default;
  /// Of the whole input. Nothing if it cannot be told.
  virtual std::optional<double> rows() = 0;
  virtual FieldSummary summary(std::size_t field) = 0;
  /// The field's values in some runs of neighbouring rows, which are the same for each field. Empty for an array, and
  /// where they would cost too much to read.
  virtual const std::vector<Constant>& values(std::size_t field) = 0;
};

}  // namespace cleave::ir
