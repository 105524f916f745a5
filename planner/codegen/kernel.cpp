#include "planner/codegen/kernel.hpp"

#include <algorithm>
#include <optional>
#include <span>
#include <tuple>
#include <utility>

#include "planner/codegen/accumulator.hpp"
#include "planner/codegen/expression.hpp"
#include "planner/codegen/lanes/loop.hpp"
#include "planner/codegen/outline.hpp"
#include "planner/codegen/remarks/marks.hpp"
#include "planner/codegen/speculation.hpp"
#include "planner/codegen/turn_order.hpp"
#include "planner/codegen/vectors.hpp"
#include "planner/kernels/analysis/assumptions.hpp"
#include "planner/kernels/analysis/ranges.hpp"
#include "planner/kernels/transforms/rewriting.hpp"

namespace cleave::codegen {
namespace {

using ir::Expr;
using ir::Op;
using ir::VariableId;
using kernels::mentions;
using Steps = std::span<const ir::Step>;

/// What the functions of one kernel have in common.
struct KernelUnit {
  std::string name;
  Options options;
  ChunkBounds chunk;
  std::string_view attributes{};  ///< Of each of its functions.
  kernels::StoredIntervals stored{};
  std::string outlined{};  ///< The functions that its loops have become.
  std::size_t loops = 0;
  bool assigns_text = false;  ///< A text may outlive the block that made it.
};

/// A fallback seldom runs, so it gets little of the C compiler's time.
constexpr std::string_view fallback_attributes = R"(__attribute__((noinline, optimize("O1"))) )";

/// GCC makes a call of memmove from a loop that shifts an array, which for a short one costs more than the moves.
constexpr std::int64_t longest_unrolled_shift = 64;

bool shifts_an_array(const ir::For& loop) {
  const auto* step = loop.body.size() == 1 ? std::get_if<ir::Assign>(&loop.body[0].action) : nullptr;
  return step != nullptr && step->destination->op == Op::Element && step->value->op == Op::Element &&
         mentions(step->value, kernels::assigned(step->destination));
}

/// The last of the loops that are each the whole body of the one before.
const ir::For& innermost(const ir::For& loop) {
  const auto* inner = loop.body.size() == 1 ? std::get_if<ir::For>(&loop.body[0].action) : nullptr;
  return inner != nullptr ? innermost(*inner) : loop;
}

/// Writes one function: a kernel, or a loop that was moved out of one.
class KernelWriter {
 public:
  KernelWriter(const ir::Graph& graph, const std::vector<Callee>& earlier, KernelUnit& unit, bool in_chunk)
      : graph_(graph), unit_(unit), body_(graph, earlier), in_chunk_(in_chunk) {}

  Written write(const ir::Kernel& kernel) {
    std::string parameters;
    for (const VariableId parameter : kernel.parameters) {
      const ir::Type& type = graph_[parameter].type;
      const Value& value = body_.bound[parameter] = {.code = body_.name("in"), .range = range_of(parameter)};
      parameters += fmt::format(", {}{} {}", c_type(type), type.is_array() ? " restrict" : "", value.code);
    }
    std::string returns;
    for (const VariableId result : kernel.results) {
      const ir::Type& type = graph_[result].type;
      const std::string pointer = body_.name("out");
      parameters += fmt::format(", {}* restrict {}", c_type(type.scalar), pointer);
      declare({result, kernel.zeroed}, pointer);
      if (!type.is_array()) returns += fmt::format("  *{} = {};\n", pointer, body_.bound[result].code);
    }
    test_parameters(body_, kernel.assumptions);
    block(kernel.body, {});
    return body_.finish_function(unit_.name, parameters, returns, unit_.options.reuse);
  }

 private:
  [[nodiscard]] Interval range_of(VariableId variable) const {
    return unit_.stored.contains(variable) ? unit_.stored.at(variable) : Interval();
  }

  /// `after` is the arrays that are needed once the steps are done.
  void block(Steps steps, const kernels::VariableSet& after) {
    const bool defines_text = std::ranges::any_of(steps, [](const ir::Step& step) {
      const auto* define = std::get_if<ir::Define>(&step.action);
      return define && define->value->type.scalar == ir::Scalar::Str;
    });
    const std::string texts = defines_text ? body_.local("cl_size", "call->texts") : "";
    const kernels::Lifetimes lifetimes = liveness_.analyse(steps, after);
    const kernels::VariableSet outer = std::exchange(body_.live, lifetimes.live_at(0));
    std::vector<ir::Declare> unused;  // An array needs no memory before its first use.
    for (std::size_t index = 0; index < steps.size(); ++index) {
      const ir::Step& step = steps[index];
      const Steps rest = steps.subspan(index);
      if (accumulators_ && accumulators_->write(step)) {
        lifetimes.pass(index, body_.live);
        continue;
      }
      if (!unused.empty()) allocate_for(rest, unused);
      const std::size_t top = body_.scratch_top;
      std::visit(ir::Overloaded{[&](const ir::Declare& action) {
                                  graph_[action.target].type.is_array() ? unused.push_back(action)
                                                                        : declare(action, "");
                                },
                                [&](const ir::Define& action) { run(action, rest); },
                                [&](const ir::For& action) { run(action, step); },
                                [&](const ir::While& action) { run(action, step); },
                                [&](const ir::Branch& action) { run(action, lifetimes.live_at(index + 1)); },
                                [&](const auto& action) { run(action); }},
                 step.action);
      body_.scratch_top = top;
      lifetimes.pass(index, body_.live);
    }
    if (defines_text && !unit_.assigns_text) body_.line("call->texts = {};", texts);
    body_.live = outer;
  }

  /// Makes those of the declared arrays that the first of these steps uses.
  void allocate_for(Steps steps, std::vector<ir::Declare>& unused) {
    const auto used = kernels::free_variables(steps.first(1)).used;
    const auto is_used = [&](const ir::Declare& array) { return used.contains(array.target); };
    for (const ir::Declare& array : unused) {
      if (!is_used(array)) continue;
      const std::size_t top = body_.scratch_top;
      declare(array, body_.reserve(graph_[array.target].type).code);
      body_.entrust(top, {array.target});
      in_arena_.insert(array.target);
    }
    std::erase_if(unused, is_used);
  }

  /// Makes a variable. An array lives in `memory`.
  void declare(const ir::Declare& step, const std::string& memory) {
    const ir::Type& type = graph_[step.target].type;
    unit_.assigns_text = unit_.assigns_text || type.scalar == ir::Scalar::Str;
    Value& value = body_.bound[step.target] = {type.is_array() ? memory : body_.local(c_type(type))};
    value.range = range_of(step.target);
    if (type.optional) value.null = body_.local("cl_u8", "0");
    if (type.is_array() && step.zeroed) {
      body_.line("__builtin_memset({}, 0, {});", memory, type.bytes());
    }
  }

  /// `scope` is the steps that can see the targets.
  void run(const ir::Define& step, Steps scope) {
    const std::size_t top = body_.scratch_top;
    const auto room = [&](VariableId target) { return body_.reserve(graph_[target].type); };
    const auto changes = [&](VariableId array) { return kernels::free_variables(scope).assigned.contains(array); };
    if (std::ranges::any_of(kernels::possible_aliases(step.value), changes)) {
      Value copy = room(step.targets[0]);
      copy.null = evaluate_into(body_, step.value, copy.code);
      body_.bound[step.targets[0]] = copy;
    } else {
      define(body_, step, room);
    }
    body_.entrust(top, step.targets);
    for (const VariableId target : step.targets) {
      Value& value = body_.bound[target];
      if (!value.null.empty()) value.null = body_.local("cl_u8", value.null);
      if (graph_[target].type.is_array()) in_arena_.insert(target);
    }
  }

  void run(const ir::DefineBox& step) {
    const ir::Variable& target = graph_[step.target];
    ir::Expression comprehension{
        .op = Op::Comprehension, .type = target.type, .operands = {step.value}, .origin = target.origin};
    for (const ir::Index& index : step.box) comprehension.variables.push_back(index.variable);
    run(ir::Define{{step.target}, ir::make(std::move(comprehension))}, {});
  }

  void run(const ir::Assign& step) {
    const VariableId target = kernels::assigned(step.destination);
    const ir::Type& type = step.destination->type;
    const Value destination = body_.bound.at(target);
    std::string null;
    if (step.destination->op == Op::Element) {
      store(destination.code, step.destination, step.value);
    } else if (!step.value->type.is_array()) {
      const Value value = evaluate(body_, step.value);
      null = value.null;
      if (type.is_array()) {
        body_.line("for (cl_i64 at = 0; at < {}; ++at) {}[at] = {};", type.elements(), destination.code, value.code);
      } else {
        body_.line("{} = {};", destination.code, value.code);
      }
    } else if (mentions(step.value, target)) {
      const Value temporary = body_.reserve(type);
      null = evaluate_into(body_, step.value, temporary.code);
      body_.copy(type, destination.code, temporary.code);
    } else {
      null = evaluate_into(body_, step.value, destination.code);
    }
    if (!destination.null.empty()) body_.line("{} = {};", destination.null, null.empty() ? "0" : null);
  }

  void run(const ir::AssignBox& step) {
    const VariableId target = kernels::assigned(step.destination);
    const ir::Type& type = graph_[target].type;
    const Value array = body_.bound.at(target);
    const auto fill = [&](const std::string& memory) {
      nest(step.box, [&] { store(memory, step.destination, step.value); });
    };
    const auto bound_reads = [&](const ir::Index& index) {
      return mentions(index.begin, target) || mentions(index.end, target);
    };
    if (std::ranges::any_of(step.box, bound_reads)) {
      // The box itself would change under a second pass, so the reads go to a copy of the whole array.
      const Value old = body_.reserve(type);
      body_.copy(type, old.code, array.code);
      body_.bound[target] = old;
      fill(array.code);
      body_.bound[target] = array;
    } else if (!mentions(step.value, target)) {
      fill(array.code);
    } else {
      const Value next = body_.reserve(type);
      fill(next.code);
      nest(step.box, [&] {
        body_.line("{0}[{2}] = {1}[{2}];", array.code, next.code, element_offset(body_, *step.destination));
      });
    }
  }

  void run(const ir::For& loop, const ir::Step& step) {
    const kernels::FreeVariables variables = kernels::free_variables({&step, 1});
    const auto is_array = [&](VariableId variable) { return variables.used.at(variable).is_array(); };
    if (loop.threaded && !in_chunk_) {
      const kernels::Accumulators folded = kernels::accumulators(loop);
      const auto can_share = [&](VariableId variable) { return is_array(variable) || folded.contains(variable); };
      if (std::ranges::all_of(variables.assigned, can_share)) return share(loop, variables, folded);
    }
    write_apart(loop, variables);
  }

  void run(const ir::While& loop, const ir::Step& step) { write_apart(loop, kernels::free_variables({&step, 1})); }

  /// Makes the loop a function of its own if the C compiler could not otherwise tell its arrays apart.
  void write_apart(const auto& loop, const kernels::FreeVariables& variables) {
    const auto is_array = [&](VariableId variable) { return variables.used.at(variable).is_array(); };
    const bool may_seem_to_overlap =
        std::ranges::any_of(variables.assigned, is_array) &&
        std::ranges::any_of(in_arena_, [&](VariableId array) { return variables.used.contains(array); });
    if (!may_seem_to_overlap) return write_loop(loop);
    KernelWriter inner(graph_, body_.callees, unit_, in_chunk_);
    Outline function(body_, inner.body_, next_name(), variables);
    inner.write_loop(loop);
    unit_.outlined.append(unit_.attributes).append(function.call(unit_.options.reuse));
  }

  void share(ir::For loop, const kernels::FreeVariables& variables, const kernels::Accumulators& folded) {
    const Value begin = evaluate_bound(body_, loop.index.begin);
    const Value end = evaluate_bound(body_, loop.index.end);
    KernelWriter inner(graph_, body_.callees, unit_, true);
    Outline function(body_, inner.body_, next_name(), variables, folded);
    std::tie(inner.body_.bound[unit_.chunk.begin], inner.body_.bound[unit_.chunk.end]) = Outline::chunk_of(begin, end);
    loop.index.begin = graph_.read(unit_.chunk.begin);
    loop.index.end = graph_.read(unit_.chunk.end);
    loop.threaded = false;
    inner.write_loop(loop);
    unit_.outlined += function.share(unit_.options.reuse, begin, end, shared_step(graph_, loop));
  }

  std::string next_name() { return fmt::format("{}_loop_{}", unit_.name, unit_.loops++); }

  void write_loop(const ir::For& loop) {
    const ir::Step step{loop};
    const kernels::FreeVariables variables = kernels::free_variables({&step, 1});
    const kernels::VariableSet outer = std::exchange(body_.invariants, {});
    for (const auto& [variable, type] : variables.used) {
      if (!variables.assigned.contains(variable)) body_.invariants.insert(variable);
    }
    should_gather_doubts(body_, step) ? gather_doubts(body_, [&] { write_turns(loop); }) : write_turns(loop);
    body_.invariants = outer;
  }

  void write_turns(const ir::For& loop) {
    const kernels::VariableSet live = body_.live;
    const auto write_steps = [&](const ir::Block& steps) { block(steps, live); };
    const bool outer = std::exchange(body_.in_recurrence, kernels::is_recurrence(innermost(loop)));
    if (loop.lane_vectors == 0 && is_vector_loop(graph_, loop)) accumulators_.emplace(body_, loop);
    if (!write_vectorised(body_, loop, unit_.options.tile, write_steps)) {
      const auto turn = [&] {
        keep_turns_in_order(body_, loop);
        write_steps(loop.body);
      };
      nest({&loop.index, 1}, turn, shifts_an_array(loop));
    }
    if (accumulators_) accumulators_->finish();
    accumulators_.reset();
    body_.in_recurrence = outer;
  }

  void write_loop(const ir::While& loop) {
    const kernels::VariableSet live = body_.live;
    const auto turn = [&] {
      body_.line("if (!({})) break;", truth_of(loop.condition));
      block(loop.body, live);
    };
    if (!loop.box.empty()) return nest(loop.box, turn);
    // C lets a compiler assume that a loop ends, unless its head has no condition.
    body_.open("for (;;) {}", mark_of(loop));
    turn();
    body_.close();
  }

  std::string truth_of(const Expr& condition) {
    const Value value = evaluate(body_, condition);
    return value.null.empty() ? value.code : fmt::format("!{} && {}", value.null, value.code);
  }

  void run(const ir::Branch& step, const kernels::VariableSet& after) {
    body_.open("if ({})", truth_of(step.condition));
    block(step.then, after);
    if (!step.otherwise.empty()) body_.otherwise();
    block(step.otherwise, after);
    body_.close();
  }

  void store(const std::string& memory, const Expr& element, const Expr& value) {
    const std::string offset = element_offset(body_, *element);
    body_.line("{}[{}] = {};", memory, offset, evaluate(body_, value).code);
  }

  void nest(std::span<const ir::Index> indexes, const std::function<void()>& inside, bool shifts = false) {
    if (indexes.empty()) return inside();
    const ir::Index& index = indexes.front();
    const Value begin = evaluate_bound(body_, index.begin);
    const Value end = evaluate_bound(body_, index.end);
    if (shifts && Interval{0, longest_unrolled_shift}.holds(begin.range) &&
        Interval{0, longest_unrolled_shift}.holds(end.range)) {
      body_.line("#pragma GCC unroll {}", longest_unrolled_shift);
    }
    body_.open_loop(index.variable, begin, end, index.reverse, index.step);
    nest(indexes.subspan(1), inside);
    body_.close();
  }

  const ir::Graph& graph_;
  KernelUnit& unit_;
  Body body_;
  bool in_chunk_;                                 ///< It runs beside other threads already.
  std::optional<LoopAccumulators> accumulators_;  ///< Of the vector loop that is being written.
  kernels::Liveness liveness_;
  kernels::VariableSet in_arena_;  ///< The arrays that are not `restrict` parameters of this function.
};

Written write_functions(const ir::Graph& graph, const std::vector<Callee>& earlier, const ir::Kernel& kernel,
                        KernelUnit unit) {
  unit.stored = kernels::stored_intervals(kernel);
  Written function = KernelWriter(graph, earlier, unit, false).write(kernel);
  function.code = fmt::format("{}{}{}", unit.outlined, unit.attributes, function.code);
  return function;
}

}  // namespace

Written write_kernel(const ir::Graph& graph, const std::vector<Callee>& earlier, const Options& options,
                     ChunkBounds chunk) {
  const ir::Kernel& kernel = graph.kernels.at(earlier.size());
  const std::string name = fmt::format("kernel_{}", earlier.size());
  Written function;
  if (kernel.fallback.empty()) {
    function = write_functions(graph, earlier, kernel, {name, options, chunk});
  } else {
    const Written speculative = write_functions(graph, earlier, kernel, {name + "_speculative", options, chunk});
    const Written fallback = write_functions(graph, earlier, kernels::as_written(kernel),
                                             {name + "_fallback", options, chunk, fallback_attributes});
    function = with_fallback(graph, kernel, name, speculative, fallback);
  }
  function.code = fmt::format("\n/* The kernel at line {}. */\n{}", kernel.span.line, function.code);
  return function;
}

}  // namespace cleave::codegen
