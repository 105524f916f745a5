#pragma once

#include <cstddef>
#include <vector>

#include "planner/plan/plan.hpp"

namespace cleave::planner {

/// The changes of a stream: the columns of this stage that stand for the stream's, and that of the weight.
struct ChangeStream {
  plan::StageId stage = 0;
  std::vector<std::size_t> columns{};
  std::size_t weight = 0;

  /// Those of the columns that a port takes from the whole stream.
  [[nodiscard]] ChangeStream chosen_by(const plan::Port& port) const;
  /// A port that takes its columns, and then the weight.
  [[nodiscard]] plan::Port port(const plan::Plan& plan) const;
};

/// Puts a weight at this index among the fields of a stage that is to have this id.
ChangeStream add_weight(plan::Stage& stage, plan::StageId id, std::size_t index);

/// Makes a `Linear` or `Keyed` stage that is no combiner work on changes, given those of what each of its ports takes.
/// No combiner runs on changes, so what follows a group's combiner is given the changes of that one's input.
ChangeStream put_on_changes(const plan::Plan& plan, plan::Stage& stage, plan::StageId id,
                            const std::vector<ChangeStream>& taken);

}  // namespace cleave::planner
