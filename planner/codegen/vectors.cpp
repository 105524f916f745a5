#include "planner/codegen/vectors.hpp"

#include <algorithm>

#include "planner/codegen/expression.hpp"

namespace cleave::codegen {

bool write_vectorised(Body& body, const graph::For& loop, bool,
                      const std::function<void(const graph::Block&)>& write_steps) {
  const auto is_assignment = [](const graph::Step& step) { return std::holds_alternative<graph::Assign>(step.action); };
  if (!loop.independent || loop.index.step != 1 || !std::ranges::all_of(loop.body, is_assignment)) return false;
  Value begin = evaluate(body, loop.index.begin);
  Value end = evaluate(body, loop.index.end);
  end.code = body.local("cl_i64", end.code);
  body.open_loop(loop.index.variable, begin, end);
  write_steps(loop.body);
  body.close();
  return true;
}

}  // namespace cleave::codegen
