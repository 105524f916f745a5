#include "planner/kernels/liveness.hpp"

namespace cleave::kernels {
namespace {

class FreeVariableFinder {
 public:
  FreeVariables find(std::span<const graph::Step> steps) {
    visit(steps);
    for (const graph::VariableId variable : introduced_) {
      found_.used.erase(variable);
      found_.assigned.erase(variable);
    }
    return std::move(found_);
  }

 private:
  void visit(std::span<const graph::Step> steps) {
    for (const graph::Step& step : steps) std::visit([this](const auto& action) { visit(action); }, step.action);
  }
  void visit(const graph::Expr& expression) {
    graph::walk(expression, [this](const graph::Expression& part) {
      if (part.op == graph::Op::Variable) {
        found_.used.try_emplace(part.variables[0], part.type);
      } else {
        introduced_.insert(part.variables.begin(), part.variables.end());
      }
    });
  }
  void visit(const graph::Index& index) {
    introduced_.insert(index.variable);
    visit(index.begin);
    visit(index.end);
  }
  void visit(const graph::Define& step) {
    introduced_.insert(step.targets.begin(), step.targets.end());
    visit(step.value);
  }
  void visit(const graph::DefineBox& step) {
    for (const graph::Index& index : step.box) visit(index);
    visit(graph::Define{{step.target}, step.value});
  }
  void visit(const graph::Declare& step) { introduced_.insert(step.target); }
  void visit(const graph::Assign& step) {
    found_.assigned.insert(assigned_variable(step.destination));
    visit(step.destination);
    visit(step.value);
  }
  void visit(const graph::AssignBox& step) {
    for (const graph::Index& index : step.box) visit(index);
    visit(graph::Assign{step.destination, step.value});
  }
  void visit(const graph::For& step) {
    visit(step.index);
    visit(step.body);
  }
  void visit(const graph::Branch& step) {
    visit(step.condition);
    visit(step.then);
    visit(step.otherwise);
  }

  FreeVariables found_;
  VariableSet introduced_;
};

}  // namespace

FreeVariables free_variables(std::span<const graph::Step> steps) { return FreeVariableFinder().find(steps); }

graph::VariableId assigned_variable(const graph::Expr& destination) {
  return (destination->op == graph::Op::Element ? destination->operands[0] : destination)->variables[0];
}

VariableSet possible_aliases(const graph::Expr& value) {
  const graph::Op op = value->op;
  const bool computed = (op >= graph::Op::Convert && op <= graph::Op::Not) || op == graph::Op::Stack ||
                        op == graph::Op::Comprehension || op == graph::Op::CallKernel;
  if (!value->type.is_array() || computed) return {};
  if (op == graph::Op::Variable) return {value->variables[0]};
  VariableSet sources;
  for (const graph::Expr& operand : value->operands) sources.merge(possible_aliases(operand));
  return sources;
}

std::vector<VariableSet> Liveness::analyse(std::span<const graph::Step> steps, const VariableSet& after) {
  for (const graph::Step& step : steps) {
    if (const auto* define = std::get_if<graph::Define>(&step.action); define && define->value->type.is_array()) {
      aliases_[define->targets[0]].merge(possible_aliases(define->value));
    }
  }
  std::vector<VariableSet> live(steps.size() + 1);
  for (const graph::VariableId array : after) add(live.back(), array);
  for (std::size_t place = steps.size(); place-- > 0;) {
    live[place] = live[place + 1];
    for (const auto& [variable, type] : free_variables(steps.subspan(place, 1)).used) {
      if (type.is_array()) add(live[place], variable);
    }
  }
  return live;
}

void Liveness::add(VariableSet& live, graph::VariableId array) const {
  const auto sources = aliases_.find(array);
  if (!live.insert(array).second || sources == aliases_.end()) return;
  for (const graph::VariableId source : sources->second) add(live, source);
}

}  // namespace cleave::kernels
