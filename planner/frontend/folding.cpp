#include "planner/frontend/folding.hpp"

#include <algorithm>
#include <string>

#include "planner/calendar/arithmetic.hpp"
#include "planner/calendar/formatting.hpp"
#include "planner/calendar/parsing.hpp"
#include "planner/calendar/text_cursor.hpp"
#include "planner/calendar/zone_database.hpp"

namespace cleave::frontend {
namespace {

/// The operands are constants. Nothing if it is no function of times, or would fault.
std::optional<ir::Constant> fold_times(const ir::Expression& call) {
  using ir::Op;
  const auto integer = [&](std::size_t at) { return std::get<std::int64_t>(call.operands[at]->constant); };
  const auto text = [&](std::size_t at) { return std::get<std::string>(call.operands[at]->constant); };
  const auto zone = [&](std::size_t at) -> const calendar::Zone& {
    return at < call.operands.size() ? calendar::zone_named(text(at)) : calendar::Zone::utc();
  };
  switch (call.op) {
    case Op::Convert:
      if (!is_temporal(call.type.scalar)) return {};
      if (call.operands[0]->type.scalar != ir::Scalar::Str) return integer(0);
      return call.type.scalar == ir::Scalar::Time ? calendar::parse_time(text(0)) : std::nullopt;
    case Op::Year:
    case Op::Month:
    case Op::Day:
    case Op::Hour:
    case Op::Minute:
    case Op::Second:
    case Op::Weekday:
    case Op::Week: return calendar::part_of(call.op, integer(0), zone(1));
    case Op::StartOf: return calendar::start_of(integer(0), text(1), zone(2));
    case Op::AddDays: return calendar::add_days(integer(0), integer(1), zone(2));
    case Op::AddMonths: return calendar::add_months(integer(0), integer(1), zone(2));
    case Op::Truncate:
      if (integer(1) <= 0) return {};
      return scanning::narrow(scanning::Wide{integer(0)} - calendar::divide_down(integer(0), integer(1)).remainder);
    case Op::Seconds: return static_cast<double>(integer(0)) / calendar::second;
    case Op::ParseTime: return calendar::parse_time(text(0), text(1));
    case Op::ParseLocalTime: return calendar::parse_local_time(text(0), text(1), zone(2));
    case Op::FormatTime:
      if (std::string written; calendar::append_time(written, integer(0), text(1), zone(2))) return written;
      return {};
    default: return {};
  }
}

}  // namespace

ir::Expr fold_call(ir::Expression expression) {
  const auto is_constant = [](const ir::Expr& operand) { return operand->op == ir::Op::Constant; };
  if (!expression.type.optional && std::ranges::all_of(expression.operands, is_constant)) {
    if (auto value = fold_times(expression))
      return constant(expression.type.scalar, std::move(*value), expression.span);
  }
  return ir::fold(std::move(expression));
}

}  // namespace cleave::frontend
