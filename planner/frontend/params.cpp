#include "planner/frontend/params.hpp"

#include <algorithm>
#include <charconv>
#include <utility>

#include "planner/calendar/parsing.hpp"
#include "planner/frontend/expression_parser.hpp"
#include "planner/frontend/expressions.hpp"
#include "planner/frontend/parser.hpp"
#include "planner/ir/source.hpp"

namespace cleave::frontend {
namespace {

[[noreturn]] void bad_setting(const Settings::value_type& setting, std::string_view cause, std::string_view hint) {
  throw ProgramError(fmt::format("--set {}={}: error: {}; {}", setting.first, setting.second, cause, hint));
}

std::string_view spelling_of(const Type& type) {
  if (type.is_array()) return ", so write that many elements in brackets";
  if (type.scalar == Scalar::Bool) return ", so write true or false";
  if (is_decimal(type.scalar)) return ", so write a number with no more digits after the point than that";
  if (type.scalar == Scalar::Time) return ", so write one like 2001-01-31T14:00";
  return type.scalar == Scalar::Duration ? ", so write a number and one unit, like 90m" : "";
}

/// Text and times stand bare on a command line, and a float or decimal may be spelt as in an input. The rest is an
/// expression.
syntax::Expr parse_setting(std::string_view text, const Type& type, SourceSpan span) {
  if (type.scalar == Scalar::Str || type.scalar == Scalar::Time) {
    check_utf8(text);
    return finish({.span = span, .scalar = Scalar::Str, .constant = std::string(text)});
  }
  if (text.starts_with('+')) text.remove_prefix(1);
  double number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if ((ir::is_float(type.scalar) || is_decimal(type.scalar)) && error == std::errc{} &&
      end == text.data() + text.size()) {
    return finish({.span = span, .text = std::string(text), .scalar = Scalar::F64, .constant = number});
  }
  return parse_expression(text, span);
}

}  // namespace

void check_setting_names(const syntax::Program& program, const Settings& settings) {
  std::vector<std::string> names;
  for (const syntax::Item& item : program.items) {
    if (const auto* param = std::get_if<syntax::Param>(&item.declaration)) names.push_back(param->name.text);
  }
  for (const auto& setting : settings) {
    if (std::ranges::find(names, setting.first) != names.end()) continue;
    bad_setting(setting, fmt::format("the program has no param named `{}`", setting.first),
                suggest(setting.first, names,
                        names.empty() ? "it has none at all" : fmt::format("it has `{}`", fmt::join(names, "`, `"))));
  }
}

void declare_param(Scope& scope, const syntax::Param& written, const Settings& settings) {
  const syntax::Name& name = written.name;
  if (scope.context.column_names.contains(name.text)) {
    fail(name.span, fmt::format("`{}` is the name of a column", name.text), "choose another");
  }
  Scope inside{.context = scope.context, .item = scope.item, .part = Part::Param};
  Param param{scope.item, written.value, settle(check_expression(inside, written.value))};
  const Type type = param.value->type;
  for (const auto& setting : settings) {
    if (setting.first != name.text) continue;
    const auto refuse = [&] {
      bad_setting(setting, fmt::format("cannot read \"{}\" as {}", setting.second, ir::to_string(type)),
                  fmt::format("a param keeps the type that {} gives it{}",
                              ir::name_line(scope.context.graph.source, name.span.line), spelling_of(type)));
    };
    if (type.scalar == Scalar::Time && !calendar::parse_time(setting.second)) refuse();
    try {
      param.definition = parse_setting(setting.second, type, name.span);
      param.value = param_value(scope.context, param);
    } catch (const Diagnostic&) {
      refuse();
    }
  }
  scope.context.params.declare(name, std::move(param));
}

Expr param_value(Context& context, const Param& param) {
  Scope scope{.context = context, .item = param.item, .part = Part::Param, .arguments = param.arguments};
  const Type& type = param.value->type;
  Value value = check_expression(scope, param.definition);
  if (type.scalar == Scalar::Time && value.type().scalar == Scalar::Str) {
    value = {convert(value, Scalar::Time, value.span())};
  }
  return coerce(value, type, "the param");
}

}  // namespace cleave::frontend
