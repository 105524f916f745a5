#include "planner/codegen/vectors.hpp"

#include <algorithm>

#include "planner/codegen/column_sums.hpp"
#include "planner/codegen/expression.hpp"
#include "planner/codegen/lanes/loop.hpp"
#include "planner/codegen/stencil.hpp"
#include "planner/codegen/tile_loops.hpp"
#include "planner/codegen/turn_order.hpp"

namespace cleave::codegen {
namespace {

using ir::Expr;

bool is_straight_block(const ir::Graph& graph, const ir::Block& steps) {
  return std::ranges::all_of(steps, [&](const ir::Step& step) {
    const auto scalar = [](const Expr& value) { return !value->type.is_array() && is_straight(value); };
    if (const auto* define = std::get_if<ir::Define>(&step.action)) return scalar(define->value);
    if (const auto* assign = std::get_if<ir::Assign>(&step.action)) {
      return scalar(assign->destination) && scalar(assign->value);
    }
    if (const auto* branch = std::get_if<ir::Branch>(&step.action)) {
      return scalar(branch->condition) && is_straight_block(graph, branch->then) &&
             is_straight_block(graph, branch->otherwise);
    }
    const auto* declare = std::get_if<ir::Declare>(&step.action);
    return declare && !graph[declare->target].type.is_array();
  });
}

/// Tiles the last loops of a band for registers: three if that pays, or else two.
bool write_band(Body& body, const ir::For& loop, const StepWriter& write_steps) {
  std::vector<const ir::For*> loops{&loop};
  while (loops.size() < loop.band) {
    const ir::For* const last = loops.back();
    const auto* inner = last->body.size() == 1 ? std::get_if<ir::For>(&last->body[0].action) : nullptr;
    if (!inner || inner->threaded) return false;
    loops.push_back(inner);
  }
  for (std::size_t depth = std::min(loops.size(), deepest_band); depth >= 2; --depth) {
    const std::size_t outside = loops.size() - depth;
    const auto band = Band::of(*loops[outside], depth);
    const auto tiling = band ? choose_register_tiling(*band, Registers::Narrow) : std::nullopt;
    if (!band || !tiling) continue;
    for (std::size_t level = 0; level < outside; ++level) {
      const ir::Index& index = loops[level]->index;
      const Value begin = evaluate_bound(body, index.begin);
      body.open_loop(index.variable, begin, evaluate_bound(body, index.end), index.reverse, index.step);
    }
    write_register_tiles(body, *band, *tiling, write_steps);
    for (std::size_t level = 0; level < outside; ++level) body.close();
    return true;
  }
  return false;
}

}  // namespace

std::string declare_vector_type(Body& body, ir::Scalar scalar, std::int64_t lanes) {
  std::string vector = body.name("vector");
  body.line("typedef {0} {1} __attribute__((vector_size({2} * sizeof({0})), aligned(1), may_alias));", c_type(scalar),
            vector, lanes);
  return vector;
}

std::string write_broadcast(Body& body, const std::string& vector, std::int64_t lanes, const std::string& scalar) {
  const std::vector copies(static_cast<std::size_t>(lanes), scalar);
  return body.local(vector, fmt::format("{{{}}}", fmt::join(copies, ", ")));
}

std::string write_vector_operation(Body& body, const std::string& vector, const ir::Expression& operation,
                                   const std::vector<std::string>& operands) {
  if (const std::string_view macro = vector_macro(operation); !macro.empty()) {
    std::string result = body.local(vector);
    body.line("{}({}, {}, {});", macro, suffix(operation.type.scalar), result, fmt::join(operands, ", "));
    return result;
  }
  const std::string left = operands.size() == 2 ? operands[0] : "";
  return body.local(vector, fmt::format("{} {} {}", left, vector_operator(operation.op), operands.back()));
}

bool is_vector_loop(const ir::Graph& graph, const ir::For& loop) {
  return loop.independent && loop.index.step == 1 && is_straight_block(graph, loop.body);
}

bool write_vectorised(Body& body, const ir::For& loop, bool block, const StepWriter& write_steps) {
  if (write_in_lanes(body, loop, write_steps)) return true;
  if (block && write_band(body, loop, write_steps)) return true;
  if (!is_vector_loop(body.graph, loop)) return block && write_column_sums(body, loop);
  const Value begin = evaluate_bound(body, loop.index.begin);
  const Value end = evaluate_bound(body, loop.index.end);
  if (block && write_stencil(body, loop, begin, end, write_steps)) return true;
  body.line("#pragma GCC ivdep");
  body.open_loop(loop.index.variable, begin, end);
  keep_turns_in_order(body, loop);
  write_steps(loop.body);
  body.close();
  return true;
}

}  // namespace cleave::codegen
