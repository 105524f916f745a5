#include "planner/codegen/functions/application.hpp"

namespace cleave::codegen {
namespace {

using ir::Op;
using Use = const Application&;

/// A call of the service that makes a new text.
Value build_text(Use use, std::string_view service) {
  return {.code = fmt::format("cl_host.{}(call, {})", service, use.arguments()), .transient = true};
}

/// Marks the value as a part of operand 0.
Value part_of_text(Use use, Value value) {
  value.borrow(use.operands[0]);
  return value;
}

/// A function that counts code points. An input's text stays where it is for a whole call, so a cursor can follow it.
Value count_code_points(Use use, std::string_view afresh, std::string_view with_cursor) {
  if (use.operands[0].transient || use.operands[0].sources.empty()) return use.call(afresh);
  return {fmt::format("{}(&{}, {})", with_cursor, use.body.lasting("cl_cursor"), use.arguments())};
}

std::string search_regex(Use use, std::string_view group) {
  std::string found = use.body.local("int", fmt::format("cl_host.search(call, {}, {})", use.arguments(), group));
  if (!use.expression.proven) use.fail_with_text(found + " == -1", ir::Fault::BadRegex, 1);
  return found;
}

Value write_extract(Use use) {
  const std::string group = use.body.local("cl_text");
  const std::string found = search_regex(use, "&" + group);
  use.fail_if(found + " == -2", ir::Fault::CutCharacter);
  return part_of_text(use, {.code = group, .null = fmt::format("(!{})", found)});
}

constexpr ir::OpCase<FunctionWriter> text_writers[] = {
    {Op::Concatenate, [](Use use) { return build_text(use, "concatenate"); }},
    {Op::Length,
     [](Use use) { return with_range(count_code_points(use, "cl_length", "cl_length_near"), {0, UINT32_MAX}); }},
    {Op::Lower, [](Use use) { return build_text(use, "lower"); }},
    {Op::Upper, [](Use use) { return build_text(use, "upper"); }},
    {Op::Trim, [](Use use) { return part_of_text(use, use.call("cl_host.trim")); }},
    {Op::Contains, [](Use use) { return use.call("cl_host.contains"); }},
    {Op::StartsWith, [](Use use) { return use.call("cl_starts_with"); }},
    {Op::EndsWith, [](Use use) { return use.call("cl_ends_with"); }},
    {Op::Substring,
     [](Use use) { return part_of_text(use, count_code_points(use, "cl_host.substring", "cl_substring_near")); }},
    {Op::Matches, [](Use use) { return Value{search_regex(use, "0")}; }},
    {Op::Extract, write_extract},
};

}  // namespace

Value write_text_function(const Application& use) {
  return ir::action_of<text_writers, is_written_in<ir::Family::Texts>>(use.expression.op)(use);
}

}  // namespace cleave::codegen
