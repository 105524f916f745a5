#include "cli/schema/schema.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "cli/schema/names.hpp"
#include "cli/schema/wide_arrays.hpp"
#include "planner/ir/error.hpp"
#include "runtime/columns/value_text.hpp"
#include "runtime/io/schema/survey.hpp"
#include "runtime/io/text/utf8.hpp"

namespace cleave::schema {
namespace {

/// The `time=` format that some column proves, unless it would cost another column its type. Otherwise empty.
std::string time_format_to_adopt(const Survey& survey) {
  if (!survey.layout.time.empty()) return "";
  std::string adopted;
  for (const Column& column : survey.columns) {
    const auto format = column.profile.evident_time_format();
    if (format && !adopted.empty() && format != adopted) return "";
    adopted = format.value_or(adopted);
  }
  const auto loses_its_type = [&](const Column& column) {
    return column.profile.judge(survey.layout).type.scalar == ir::Scalar::Time &&
           column.profile.judge(survey.layout, {adopted}).type.scalar != ir::Scalar::Time;
  };
  return std::ranges::any_of(survey.columns, loses_its_type) ? "" : adopted;
}

/// A comma if any column has one. Where no column tells, the separator may: semicolons stand in for commas that are
/// taken.
std::optional<char> likely_decimal_mark(const Survey& survey) {
  std::optional<char> mark;
  for (const Column& column : survey.columns) {
    if (const auto evident = column.profile.evident_decimal_mark(); evident && mark != ',') mark = evident;
  }
  if (mark) return mark;
  if (survey.separator == ';') return ',';
  return survey.separator == ',' || survey.separator == ' ' ? std::optional('.') : std::nullopt;
}

std::optional<ir::Type> matrix_row(const Survey& survey, const Context& context) {
  if (survey.layout.header || survey.columns.size() <= max_separate_numbers) return {};
  ir::Type row{ir::Scalar::I64, {std::ssize(survey.columns)}};
  for (const Column& column : survey.columns) {
    const auto [type, note] = column.profile.judge(survey.layout, context);
    if (type.optional || !is_number(type.scalar) || !note.empty() || column.profile.has_long_number()) return {};
    if (is_float(type.scalar)) row.scalar = type.scalar;
  }
  return row;
}

/// A line for each column. Whatever comes from the data is a name that the lexer accepts, or is quoted and escaped.
std::string field_lines(const Survey& survey, const Context& context) {
  if (const auto row = matrix_row(survey, context)) {
    return fmt::format("  values: {},  # an element for each column\n", to_string(*row));
  }
  std::vector<Verdict> verdicts(survey.columns.size());
  std::ranges::transform(survey.columns, verdicts.begin(), [&](const Column& column) {
    return column.fixed ? Verdict{*column.fixed, column.note} : column.profile.judge(survey.layout, context);
  });
  std::vector<std::string> names(survey.columns.size());
  std::ranges::transform(survey.columns, names.begin(), &Column::name);
  std::vector<bool> is_later_element(survey.columns.size());
  for (const auto& [field, elements] : find_wide_arrays(survey, verdicts)) {
    const auto label = [&](std::size_t index) { return columns::describe_text(survey.columns[index].label); };
    for (const std::size_t index : elements) is_later_element[index] = index != elements.front();
    names[elements.front()] = field.name;
    verdicts[elements.front()] = {field.type, fmt::format("{} to {}", label(elements.front()), label(elements.back()))};
  }
  std::string lines;
  bool any_field = false;
  for (std::size_t index = 0; index < survey.columns.size(); ++index) {
    const Column& column = survey.columns[index];
    if (is_later_element[index]) continue;
    const Verdict& verdict = verdicts[index];
    const auto name = format_name(names[index]);
    if (name) {
      lines += fmt::format("  {}: {},{}{}\n", *name, to_string(verdict.type), verdict.note.empty() ? "" : "  # ",
                           verdict.note);
      any_field = true;
      continue;
    }
    const std::string_view no_name = format_name(column.label) ? "another has the same name; rename it in the file"
                                                               : "no field can have this name; rename it in the file";
    lines +=
        fmt::format("  # column {}, {}, is left out: {}\n", index + 1, columns::describe_text(column.label), no_name);
  }
  if (!any_field) {
    throw RunError(fmt::format("{}: error: no column can be declared{}{}", io::Address(survey.address).target(),
                               lines.empty() ? ", since no row has a key" : ":\n", lines));
  }
  return lines;
}

}  // namespace

std::string declare_input(const std::string& address) {
  Survey survey = survey_files(address, program_naming());
  const std::string adopted = time_format_to_adopt(survey);
  if (!adopted.empty()) survey.add_option("time", adopted);

  std::string text;
  for (const std::string& note : survey.notes) text += "# " + note + "\n";
  text += fmt::format("input {} {{\n{}}}", input_name(io::Address(address).target()),
                      field_lines(survey, {adopted, likely_decimal_mark(survey)}));
  if (const io::Address given(survey.address); given.is_private()) {
    return fmt::format("{}  # its address may hold keys, so give {} with --in\n", text,
                       columns::describe_text(given.shown()));
  }
  if (!io::is_utf8(survey.address)) {
    return fmt::format("{}  # a program is UTF-8, so give {} with --in\n", text,
                       columns::describe_text(survey.address));
  }
  columns::format_quoted(text += " from ", survey.address);
  return text + "\n";
}

}  // namespace cleave::schema
