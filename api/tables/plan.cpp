#include <memory>
#include <utility>

#include "api/job.hpp"
#include "api/library_errors.hpp"
#include "api/skipping.hpp"
#include "api/tables/table_job.hpp"
#include "planner/codegen/remarks/hot_loops.hpp"
#include "planner/explain/explain.hpp"
#include "planner/ir/warning_redirect.hpp"

namespace cleave {

struct Plan::State {
  ir::Graph optimised;
  plan::Plan plan;
  std::vector<deploy::Host> hosts;

  [[nodiscard]] std::string explain_with(decltype(explain::as_text) spell) const {
    return api::with_public_errors(
        [&] { return spell(plan, hosts, codegen::describe_hot_loops(optimised, plan.code)); });
  }
};

Plan::Plan(const Program& program, const Inputs& inputs, const RunOptions& options) {
  const WarningRedirect redirect([&](std::string_view text) {
    if (options.job.on_warning) options.job.on_warning(text);
  });
  api::with_public_errors([&] {
    api::TableJob job(program, inputs, options);
    job.planning.failing_rows = api::failing_rows_of(job.bindings);
    api::JobBuilder builder(std::move(job.graph));
    plan::Plan planned = builder.plan(job.bindings.sources, job.planning);
    state_ = std::make_shared<const State>(State{builder.graph(), std::move(planned), job.hosts});
  });
}

std::string Plan::text() const { return state().explain_with(explain::as_text); }
std::string Plan::json() const { return state().explain_with(explain::as_json); }
std::string Plan::dot() const { return explain::as_dot(state().plan, state().hosts); }

std::string Plan::svg() const {
  return api::with_public_errors([&] { return explain::as_svg(state().plan, state().hosts); });
}

const Plan::State& Plan::state() const {
  if (!state_) throw BadCall("error: this plan has been moved from");
  return *state_;
}

}  // namespace cleave
