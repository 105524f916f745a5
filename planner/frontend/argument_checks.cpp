#include "planner/frontend/argument_checks.hpp"

#include <fmt/format.h>
#include <re2/re2.h>

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <variant>

#include "planner/calendar/arithmetic.hpp"
#include "planner/calendar/formatting.hpp"
#include "planner/calendar/zone_database.hpp"
#include "planner/frontend/diagnostic.hpp"
#include "planner/ir/fault.hpp"
#include "planner/ir/folding.hpp"
#include "planner/ir/time_format.hpp"

namespace cleave::frontend {
namespace {

constexpr const char* calendar_units = R"(write "day", "week", "month" or "year", or a duration such as `1h`)";

/// With the message that would stop the run.
[[noreturn]] void fail_as(ir::Fault fault, SourceSpan span, std::string_view detail = {}) {
  auto [cause, hint] = ir::cause_and_hint(fault, detail);
  fail(span, std::move(cause), std::move(hint));
}

void check_text_syntax(ir::Syntax syntax, const std::string& text, SourceSpan span) {
  switch (syntax) {
    case ir::Syntax::Free:
    case ir::Syntax::Width:
    case ir::Syntax::Digits: break;
    case ir::Syntax::Regex:
      if (const RE2 regex(text, RE2::Quiet); !regex.ok()) {
        fail(span, fmt::format("bad regex: {:.200}", regex.error()), "the syntax is RE2's");
      }
      break;
    case ir::Syntax::TimeFormat:
      if (std::string flaw = ir::time_format_flaw(text); !flaw.empty()) {
        fail(span, "this is no format of a time", std::move(flaw));
      }
      break;
    case ir::Syntax::WrittenFormat:
      if (std::string unused; !calendar::append_time(unused, 0, text, calendar::Zone::utc())) {
        fail_as(ir::Fault::BadFormat, span, text);
      }
      break;
    case ir::Syntax::Zone:
      if (calendar::find_zone(text) == nullptr) {
        fail(span, fmt::format("no time zone is named {:?}", fmt::format("{:.200}", text)),
             std::string(calendar::zone_hint));
      }
      break;
    case ir::Syntax::CalendarUnit:
      if (!calendar::is_unit(text)) fail(span, "this is no unit of the calendar", calendar_units);
      break;
    case ir::Syntax::Separator:
      if (text.empty()) fail_as(ir::Fault::EmptySeparator, span);
      break;
    case ir::Syntax::JsonPath:
      // Such a path would find nothing in any row, and say nothing.
      if (text.starts_with("$.") || text.starts_with("$[") || RE2::PartialMatch(text, R"(\[\d+\](\.|$))")) {
        fail(span, "a path has no `$` or brackets", "write keys and places with points between them: \"items.0.sku\"");
      }
      break;
  }
}

}  // namespace

void check_syntax(ir::Syntax syntax, const ir::Expr& argument) {
  const SourceSpan span = argument->span;
  if (const auto text = ir::constant_as<std::string>(argument)) return check_text_syntax(syntax, *text, span);
  if (syntax == ir::Syntax::Zone) {
    fail(span, "a time zone must be a constant", "write its name in quotes, or use a `param`");
  }
  if (syntax == ir::Syntax::CalendarUnit) fail(span, "a unit of the calendar must be a constant", calendar_units);
  const std::int64_t number = ir::constant_as<std::int64_t>(argument).value_or(0);
  if (syntax == ir::Syntax::Width && !ir::is_width(number)) fail_as(ir::Fault::BadWidth, span);
  if (syntax == ir::Syntax::Digits && !ir::is_digit_count(number)) fail_as(ir::Fault::BadDigits, span);
}

void check_rewrite(const ir::Expr& regex, const ir::Expr& rewrite) {
  const auto pattern = ir::constant_as<std::string>(regex);
  const auto text = ir::constant_as<std::string>(rewrite);
  if (std::string flaw; pattern && text && !RE2(*pattern, RE2::Quiet).CheckRewriteString(*text, &flaw)) {
    fail_as(ir::Fault::BadRewrite, rewrite->span, *text);
  }
}

}  // namespace cleave::frontend
