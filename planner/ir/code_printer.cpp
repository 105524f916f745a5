#include "planner/ir/code_printer.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cctype>

#include "planner/ir/decimal.hpp"

namespace cleave::ir {
namespace {

std::string numbered_name(const std::string& name, std::map<std::string, std::size_t>& uses) {
  const std::size_t count = ++uses[name];
  return count == 1 ? quote_name(name) : fmt::format("{}.{}", quote_name(name), count);
}

std::string integer_text(std::int64_t value, Scalar scalar) {
  if (scalar == Scalar::Bool) return value != 0 ? "true" : "false";
  if (is_decimal(scalar)) {
    std::array<char, 24> digits{};
    const std::string_view text(digits.data(), put_decimal(digits.data(), value, scale_of(scalar)));
    return fmt::format("decimal({}, {})", text, scale_of(scalar));
  }
  return scalar == Scalar::I64 ? fmt::to_string(value) : fmt::format("{}({})", to_string(Type{scalar}), value);
}

std::string float_text(double value, Scalar scalar) {
  if (scalar == Scalar::F32) return fmt::format("f32({})", static_cast<float>(value));
  const std::string digits = fmt::to_string(value);
  return digits.find_first_not_of("-0123456789") == std::string::npos ? digits + ".0" : digits;
}

std::string constant_text(const Expression& constant) {
  return std::visit(Overloaded{[](std::monostate) { return std::string("null"); },
                               [&](std::int64_t value) { return integer_text(value, constant.type.scalar); },
                               [&](double value) { return float_text(value, constant.type.scalar); },
                               [](const std::string& value) { return fmt::format("{:?}", value); }},
                    constant.constant);
}

std::vector<std::string> annotations_of(const For& loop) {
  std::vector<std::string> remarks;
  if (loop.independent) remarks.emplace_back("independent");
  if (loop.threaded) remarks.emplace_back("threaded");
  if (loop.tile) remarks.emplace_back("tile");
  if (loop.band != 0) remarks.push_back(fmt::format("band of {}", loop.band));
  if (loop.lane_vectors != 0) remarks.push_back(fmt::format("lanes of {} vectors", loop.lane_vectors));
  if (loop.zeroing) remarks.emplace_back("zeroing");
  if (!loop.note.empty()) remarks.push_back(loop.note);
  return remarks;
}

}  // namespace

std::string quote_name(const std::string& name) {
  const bool plain = !name.empty() && std::isdigit(static_cast<unsigned char>(name[0])) == 0 &&
                     std::ranges::all_of(name, [](unsigned char byte) { return byte == '_' || std::isalnum(byte); });
  return plain ? name : fmt::format("`{}`", name);
}

std::string as_comment(const std::vector<std::string>& remarks) {
  return remarks.empty() ? "" : fmt::format("  # {}", fmt::join(remarks, ", "));
}

CodePrinter::CodePrinter(const Graph& graph) : graph_(graph) {
  std::map<std::string, std::size_t> uses;
  kernel_names_.reserve(graph.kernels.size());
  for (const Kernel& one : graph.kernels) {
    kernel_names_.push_back(numbered_name(one.name.empty() ? "constant" : one.name, uses));
  }
}

std::string CodePrinter::name(VariableId variable) {
  const auto [entry, fresh] = spellings_.try_emplace(variable);
  if (fresh) entry->second = numbered_name(graph_[variable].name, uses_);
  return entry->second;
}

std::string CodePrinter::names(std::span<const VariableId> variables) {
  std::string text;
  for (const VariableId variable : variables) text += (text.empty() ? "" : ", ") + name(variable);
  return text;
}

std::string CodePrinter::typed(std::span<const VariableId> variables) {
  std::string text;
  for (const VariableId variable : variables) {
    text += fmt::format("{}{}: {}", text.empty() ? "" : ", ", name(variable), to_string(graph_[variable].type));
    if (!graph_[variable].origin.empty()) text += fmt::format(" from [{}]", fmt::join(graph_[variable].origin, ", "));
  }
  return text;
}

std::string CodePrinter::list(std::span<const Expr> values) {
  std::string text;
  for (const Expr& value : values) text += (text.empty() ? "" : ", ") + expression(value);
  return text;
}

std::string CodePrinter::operand(const Expr& value) {
  const Notation notation = info(value->op).notation;
  const bool open =
      notation == Notation::Infix || notation == Notation::Prefix || value->op == Op::If || value->op == Op::Let;
  return open ? "(" + expression(value) + ")" : expression(value);
}

std::string CodePrinter::comprehension(const Expression& whole) {
  std::vector<std::string> ranges;
  ranges.reserve(whole.variables.size());
  for (std::size_t axis = 0; axis < whole.variables.size(); ++axis) {
    const std::int64_t first = whole.origin[axis];
    ranges.push_back(fmt::format("{} in {}..{}", name(whole.variables[axis]), first, first + whole.type.shape[axis]));
  }
  return fmt::format("[{} for {}]", expression(whole.operands[0]), fmt::join(ranges, ", "));
}

std::string CodePrinter::expression(const Expr& value) {
  const Expression& whole = *value;
  const std::span<const Expr> parts = whole.operands;
  const OpInfo& row = info(whole.op);
  const char* const checked = faults_itself(whole) ? "!" : "";
  const auto call = [&](std::string_view function) { return fmt::format("{}{}({})", function, checked, list(parts)); };
  // Variables are numbered as they are first printed, which must not depend on the order of C++ arguments.
  if (whole.op != Op::Variable) names(whole.variables);
  const auto spell = [&](auto method) {
    std::vector<std::string> texts;
    texts.reserve(parts.size());
    for (const Expr& part : parts) texts.push_back((this->*method)(part));
    return texts;
  };
  switch (whole.op) {
    case Op::Constant: return constant_text(whole);
    case Op::Variable: return name(whole.variables[0]);
    case Op::Self: return "self";
    case Op::Counter: return fmt::format("counter(loop {})", whole.callee);
    case Op::Shared: return fmt::format("shared{}({})", checked, kernel_names_[whole.callee]);
    case Op::Convert: return call(to_string(Type{whole.type.scalar}));
    case Op::CallKernel: return call(kernel_names_[whole.callee]);
    case Op::CallExtern: return call(quote_name(graph_.externs[whole.callee].name));
    case Op::Within: return fmt::format("within!({}, 0..{})", list(parts), std::get<std::int64_t>(whole.constant));
    case Op::Stack: return fmt::format("[{}]", list(parts));
    case Op::Comprehension: return comprehension(whole);
    case Op::Element: {
      const std::string array = operand(parts[0]);
      return fmt::format("{}{}[{}]", array, checked, list(parts.subspan(1)));
    }
    case Op::Let: {
      const auto texts = spell(&CodePrinter::expression);
      return fmt::format("let {} = {} in {}", name(whole.variables[0]), texts[0], texts[1]);
    }
    case Op::If: {
      const auto texts = spell(&CodePrinter::expression);
      return fmt::format("if {} then {} else {}", texts[0], texts[1], texts[2]);
    }
    default: break;
  }
  if (runs_over_range(whole.op)) {
    const auto texts = spell(&CodePrinter::operand);
    return fmt::format("{}{}({} for {} in {}..{})", row.name, checked, texts[2], name(whole.variables[0]), texts[0],
                       texts[1]);
  }
  if (row.notation == Notation::Prefix) return fmt::format("{}{} {}", row.name, checked, operand(parts[0]));
  if (row.notation != Notation::Infix) return call(row.name);
  const auto texts = spell(&CodePrinter::operand);
  return fmt::format("{} {}{} {}", texts[0], row.name, checked, texts[1]);
}

std::string CodePrinter::definition(const Define& step) {
  const std::string targets = typed(step.targets);
  return fmt::format("let {} = {}", step.targets.size() == 1 ? targets : "(" + targets + ")", expression(step.value));
}

std::string CodePrinter::range(const Index& index) {
  std::string text = name(index.variable) + (index.reverse ? " in reverse " : " in ");
  text += operand(index.begin) + "..";
  text += operand(index.end);
  return index.step == 1 ? text : fmt::format("{} step {}", text, index.step);
}

std::string CodePrinter::box(const std::vector<Index>& indexes) {
  std::string text;
  for (const Index& index : indexes) text += (text.empty() ? "" : ", ") + range(index);
  return text;
}

void CodePrinter::add_block(const Block& block, std::size_t depth, std::string& text) {
  // The elements of a braced list are evaluated in order.
  const auto line = [&](std::initializer_list<std::string> words) {
    text += fmt::format("{:{}}{}\n", "", 2 * depth, fmt::join(words, ""));
  };
  for (const Step& step : block) {
    std::visit(
        Overloaded{
            [&](const Define& let) { line({definition(let)}); },
            [&](const DefineBox& let) {
              line({"let ", name(let.target), "[", box(let.box), "] = ", expression(let.value)});
            },
            [&](const Declare& var) {
              line({"var ", typed({&var.target, 1}), var.zeroed ? "" : as_comment({"not zeroed"})});
            },
            [&](const Assign& store) { line({expression(store.destination), " = ", expression(store.value)}); },
            [&](const AssignBox& store) {
              line({"at once for ", box(store.box), ": ", expression(store.destination), " = ",
                    expression(store.value)});
            },
            [&](const For& loop) {
              line({"for ", range(loop.index), " {", as_comment(annotations_of(loop))});
              add_block(loop.body, depth + 1, text);
              line({"}"});
            },
            [&](const While& loop) {
              line({loop.box.empty() ? "" : "for " + box(loop.box) + " ", "while ", expression(loop.condition), " {"});
              add_block(loop.body, depth + 1, text);
              line({"}"});
            },
            [&](const Branch& branch) {
              line({"if ", expression(branch.condition), " {"});
              add_block(branch.then, depth + 1, text);
              if (!branch.otherwise.empty()) line({"} else {"});
              add_block(branch.otherwise, depth + 1, text);
              line({"}"});
            },
        },
        step.action);
  }
}

std::string CodePrinter::kernel(std::size_t index) {
  const Kernel& whole = graph_.kernels[index];
  std::string text = fmt::format("kernel {}({})", kernel_names_[index], typed(whole.parameters));
  text += fmt::format(" -> ({}) {{{}\n", typed(whole.results), whole.zeroed ? "" : as_comment({"not zeroed"}));
  for (const Assumption& assumed : whole.assumptions) {
    text += fmt::format("  assume({}, {}, {})\n", name(assumed.parameter), assumed.low, assumed.high);
  }
  add_block(whole.body, 1, text);
  if (!whole.fallback.empty()) text += "} or else {\n";
  add_block(whole.fallback, 1, text);
  spellings_.clear();
  uses_.clear();
  return text + "}\n";
}

}  // namespace cleave::ir
