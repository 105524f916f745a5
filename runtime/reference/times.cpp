#include <optional>
#include <string>
#include <utility>

#include "planner/calendar/arithmetic.hpp"
#include "planner/calendar/formatting.hpp"
#include "planner/calendar/parsing.hpp"
#include "planner/calendar/zone_database.hpp"
#include "runtime/reference/functions.hpp"

namespace cleave::reference {
namespace {

/// That operand, or UTC if it is left out.
const calendar::Zone& zone_of(const Call& call, std::size_t operand) {
  return operand < call.operands.size() ? calendar::zone_named(call.text(operand)) : calendar::Zone::utc();
}

Value part_of_time(const Call& call) {
  return Value(calendar::part_of(call.expression.op, call.integer(0), zone_of(call, 1)));
}

Value moved_time(const Call& call) {
  const Op op = call.expression.op;
  const calendar::Zone& zone = zone_of(call, 2);
  const auto time = op == Op::StartOf   ? calendar::start_of(call.integer(0), call.text(1), zone)
                    : op == Op::AddDays ? calendar::add_days(call.integer(0), call.integer(1), zone)
                                        : calendar::add_months(call.integer(0), call.integer(1), zone);
  if (!time) call.stop(ir::Fault::Overflow);
  return Value(*time);
}

Value truncated(const Call& call) {
  if (call.integer(1) <= 0) call.stop(ir::Fault::BadUnit);
  return fitted(call.expression, call.integer(0) - floor_modulo(call.integer(0), call.integer(1)));
}

Value parsed_time(const Call& call) {
  const auto time = call.expression.op == Op::ParseTime
                        ? calendar::parse_time(call.text(0), call.text(1))
                        : calendar::parse_local_time(call.text(0), call.text(1), zone_of(call, 2));
  if (!time) call.stop(ir::Fault::NotATime, call.text(0));
  return Value(*time);
}

Value formatted_time(const Call& call) {
  std::string text;
  if (!calendar::append_time(text, call.integer(0), call.text(1), zone_of(call, 2))) {
    call.stop(ir::Fault::BadFormat, call.text(1));
  }
  return Value(std::move(text));
}

constexpr ir::OpCase<Definition> time_functions[] = {
    {Op::Year, part_of_time},
    {Op::Month, part_of_time},
    {Op::Day, part_of_time},
    {Op::Hour, part_of_time},
    {Op::Minute, part_of_time},
    {Op::Second, part_of_time},
    {Op::Weekday, part_of_time},
    {Op::Week, part_of_time},
    {Op::StartOf, moved_time},
    {Op::AddDays, moved_time},
    {Op::AddMonths, moved_time},
    {Op::Truncate, truncated},
    {Op::Seconds, [](const Call& call) { return Value(static_cast<double>(call.integer(0)) / 1e6); }},
    {Op::ParseTime, parsed_time},
    {Op::ParseLocalTime, parsed_time},
    {Op::FormatTime, formatted_time},
};

}  // namespace

Definition time_function(Op op) { return ir::action_of<time_functions, is_defined_in<ir::Family::Times>>(op); }

}  // namespace cleave::reference
