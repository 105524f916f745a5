#include "planner/codegen/kernel.hpp"

#include <algorithm>
#include <span>
#include <utility>

#include "planner/codegen/expression.hpp"
#include "planner/codegen/overwrite.hpp"

namespace cleave::codegen {
namespace {

using graph::Expr;
using graph::Op;
using graph::VariableId;
using Steps = std::span<const graph::Step>;

VariableId array_of(const Expr& destination) {
  return (destination->op == Op::Element ? destination->operands[0] : destination)->variables[0];
}

class KernelWriter {
 public:
  KernelWriter(const graph::Graph& graph, const std::vector<Callee>& earlier)
      : graph_(graph), kernel_(graph.kernels.at(earlier.size())), body_(graph, earlier) {}

  KernelFunction write() {
    std::string code =
        fmt::format("\n/* The kernel at line {}. */\nstatic int kernel_{}(cl_call* call, char* restrict scratch",
                    kernel_.place.line, body_.callees.size());
    for (const VariableId parameter : kernel_.parameters) {
      const graph::Type& type = graph_[parameter].type;
      const Value& value = body_.bound[parameter] = {body_.name("in")};
      code += fmt::format(", {}{} {}", c_type(type), type.is_array() ? " restrict" : "", value.code);
    }
    std::string returns;
    for (const VariableId result : kernel_.results) {
      const graph::Type& type = graph_[result].type;
      const std::string pointer = body_.name("out");
      code += fmt::format(", {}* restrict {}", c_type(type.scalar), pointer);
      declare(result, pointer, kernel_.body);
      if (!type.is_array()) returns += fmt::format("  *{} = {};\n", pointer, body_.bound[result].code);
    }
    block(kernel_.body);
    const Callee& needs = body_.needs();
    code += fmt::format(") {{\n{}{}  return 0;\n{}}}\n", body_.code(), returns,
                        needs.may_fault ? "fail:\n  return 1;\n" : "");
    return {code, needs, {kernel_.name, nests_, needs.scratch_bytes, needs.scratch_bytes_without_reuse}};
  }

 private:
  void block(Steps steps) {
    const std::size_t top = body_.scratch_top;
    const bool defines_text = std::ranges::any_of(steps, [](const graph::Step& step) {
      const auto* define = std::get_if<graph::Define>(&step.action);
      return define && define->value->type.scalar == graph::Scalar::Str;
    });
    const std::string texts = defines_text ? body_.local("cl_size", "call->texts") : "";
    for (std::size_t place = 0; place < steps.size(); ++place) {
      std::visit(graph::Overloaded{[&](const graph::Declare& step) {
                                     const graph::Type& type = graph_[step.target].type;
                                     declare(step.target, type.is_array() ? body_.reserve(type).code : "",
                                             steps.subspan(place + 1));
                                   },
                                   [&](const auto& step) { run(step); }},
                 steps[place].action);
    }
    if (defines_text && !assigns_text_) body_.line("call->texts = {};", texts);
    body_.scratch_top = top;
  }

  /// Makes a variable that is zero when `later` starts. An array lives in `memory`.
  void declare(VariableId variable, const std::string& memory, Steps later) {
    const graph::Type& type = graph_[variable].type;
    assigns_text_ = assigns_text_ || type.scalar == graph::Scalar::Str;
    Value& value = body_.bound[variable] = {type.is_array() ? memory : body_.local(c_type(type))};
    if (type.optional) value.null = body_.local("cl_u8", "0");
    if (!type.is_array()) return;
    changing_arrays_.push_back(variable);
    if (!overwrites(later, variable, type)) body_.line("__builtin_memset({}, 0, {});", memory, type.bytes());
  }

  void run(const graph::Define& step) {
    const auto room = [&](VariableId target) { return body_.reserve(graph_[target].type); };
    const VariableId first = step.targets[0];
    const bool may_alias = step.targets.size() == 1 && step.value->type.is_array() &&
                           std::ranges::any_of(changing_arrays_, [&](VariableId id) { return reads(step.value, id); });
    if (may_alias) {
      Value copy = room(first);
      copy.null = evaluate_into(body_, step.value, copy.code);
      body_.bound[first] = copy;
    } else {
      define(body_, step, room);
    }
    for (const VariableId target : step.targets) {
      std::string& null = body_.bound[target].null;
      if (!null.empty()) null = body_.local("cl_u8", null);
    }
    if (may_alias || makes_array(step.value)) note_whole(first, step.value);
  }

  void run(const graph::DefineBox& step) {
    const graph::Variable& target = graph_[step.target];
    graph::Expression comprehension{
        .op = Op::Comprehension, .type = target.type, .operands = {step.value}, .origin = target.origin};
    for (const graph::Index& index : step.box) comprehension.variables.push_back(index.variable);
    run(graph::Define{{step.target}, graph::make(std::move(comprehension))});
  }

  void run(const graph::Assign& step) {
    const VariableId target = array_of(step.destination);
    const graph::Type& type = step.destination->type;
    const Value destination = body_.bound.at(target);
    const std::size_t top = body_.scratch_top;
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
    } else if (reads(step.value, target)) {
      const Value temporary = body_.reserve(type);
      null = evaluate_into(body_, step.value, temporary.code);
      body_.copy(type, destination.code, temporary.code);
    } else {
      null = evaluate_into(body_, step.value, destination.code);
    }
    if (!destination.null.empty()) body_.line("{} = {};", destination.null, null.empty() ? "0" : null);
    body_.scratch_top = top;
    type.is_array() ? note_whole(target, step.value) : note_write(target);
  }

  void run(const graph::AssignBox& step) {
    const VariableId target = array_of(step.destination);
    const graph::Type& type = graph_[target].type;
    const Value array = body_.bound.at(target);
    const std::size_t top = body_.scratch_top;
    const auto fill = [&](const std::string& memory) {
      nest(step.box, [&] {
        store(memory, step.destination, step.value);
        note_write(target);
      });
    };
    const auto bound_reads = [&](const graph::Index& index) {
      return reads(index.begin, target) || reads(index.end, target);
    };
    if (std::ranges::any_of(step.box, bound_reads)) {
      // The box itself would change under a second pass, so the reads go to a copy of the whole array.
      const Value old = body_.reserve(type);
      body_.copy(type, old.code, array.code);
      body_.bound[target] = old;
      fill(array.code);
      body_.bound[target] = array;
    } else if (works_in_place(step)) {
      fill(array.code);
    } else {
      const Value next = body_.reserve(type);
      fill(next.code);
      nest(step.box, [&] {
        body_.line("{0}[{2}] = {1}[{2}];", array.code, next.code, element_offset(body_, *step.destination));
      });
    }
    body_.scratch_top = top;
  }

  void run(const graph::For& step) {
    nest({&step.index, 1}, [&] { block(step.body); });
  }

  void run(const graph::Branch& step) {
    const Value condition = evaluate(body_, step.condition);
    body_.open("if ({}{})", condition.null.empty() ? "" : "!" + condition.null + " && ", condition.code);
    block(step.then);
    if (!step.otherwise.empty()) body_.otherwise();
    block(step.otherwise);
    body_.close();
  }

  void store(const std::string& memory, const Expr& element, const Expr& value) {
    const std::string offset = element_offset(body_, *element);
    body_.line("{}[{}] = {};", memory, offset, evaluate(body_, value).code);
  }

  void nest(std::span<const graph::Index> indexes, const std::function<void()>& inside) {
    if (indexes.empty()) return inside();
    const auto fixed = [&](const Expr& bound) {
      Value value = evaluate(body_, bound);
      value.code = body_.local("cl_i64", value.code);
      return value;
    };
    const graph::Index& index = indexes.front();
    const Value begin = fixed(index.begin);
    body_.open_loop(index.variable, begin, fixed(index.end), index.reverse);
    loops_.push_back(graph_[index.variable].name);
    const auto outer = std::exchange(open_nest_, std::nullopt);
    nest(indexes.subspan(1), inside);
    open_nest_ = outer;
    loops_.pop_back();
    body_.close();
  }

  /// Notes for the summary that the innermost open loop writes a variable.
  void note_write(VariableId variable) {
    if (loops_.empty()) return;
    if (!open_nest_) {
      open_nest_ = nests_.size();
      nests_.push_back({{}, loops_});
    }
    std::vector<std::string>& writes = nests_[*open_nest_].writes;
    if (std::ranges::count(writes, graph_[variable].name) == 0) writes.push_back(graph_[variable].name);
  }

  /// Notes the loop that writes a whole array. A call has none here: its loops are in the callee's summary.
  void note_whole(VariableId variable, const Expr& value) {
    if (value->op == Op::CallKernel) return;
    nests_.push_back({{graph_[variable].name}, loops_});
    if (value->op != Op::Comprehension) return;
    for (const VariableId index : value->variables) nests_.back().loop_order.push_back(graph_[index].name);
  }

  const graph::Graph& graph_;
  const graph::Kernel& kernel_;
  Body body_;
  std::vector<VariableId> changing_arrays_;
  bool assigns_text_ = false;  ///< A text may outlive the block that made it.
  std::vector<std::string> loops_;
  std::optional<std::size_t> open_nest_;
  std::vector<plan::KernelSummary::Nest> nests_;
};

}  // namespace

KernelFunction write_kernel(const graph::Graph& graph, const std::vector<Callee>& earlier) {
  return KernelWriter(graph, earlier).write();
}

}  // namespace cleave::codegen
