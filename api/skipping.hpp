#pragma once

#include <functional>

#include "planner/ir/graph.hpp"
#include "planner/plan/plan.hpp"
#include "runtime/io/bindings.hpp"

namespace cleave::api {

ir::FailingRows failing_rows_of(const io::Bindings& bindings);

/// Makes a stored plan fit for `--skip-failures`. Stored code that does not know of skipping gives way to that of
/// `plan_again`, which plans the same job without the flag. Throws a ProgramError if that is needed, and has other
/// stages.
void fit_for_skipping(plan::Plan& stored, const std::function<plan::Plan()>& plan_again);

}  // namespace cleave::api
