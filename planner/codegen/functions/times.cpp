#include "planner/codegen/functions/application.hpp"
#include "planner/codegen/functions/zones.hpp"
#include "planner/ir/folding.hpp"

namespace cleave::codegen {
namespace {

using ir::Op;
using Use = const Application&;

/// That operand, or UTC if it is left out.
std::string zone_of(Use use, std::size_t operand) {
  return operand < use.operands.size() ? zone_table(use.expression.operands[operand]) : "0";
}

template <std::int64_t lowest, std::int64_t highest>
Value write_part_of_time(Use use) {
  return {.code = fmt::format("cl_{}(cl_local({}, {}))", info(use.expression.op).name, zone_of(use, 1), use.code(0)),
          .range = {lowest, highest}};
}

/// `arguments` are those between the zone and the result.
Value write_moved_time(Use use, std::string_view function, std::string_view arguments) {
  const std::string time = use.body.local("cl_i64");
  const std::string overflows = fmt::format("cl_{}({}, {}, &{})", function, zone_of(use, 2), arguments, time);
  use.fail_if(use.body.local("int", overflows), ir::Fault::Overflow);
  return {time};
}

Value write_start_of(Use use) {
  const std::string unit = ir::constant_as<std::string>(use.expression.operands[1]).value();
  return write_moved_time(use, "from_local",
                          fmt::format("cl_midnight(cl_start_of_{}(cl_day_number(cl_local({}, {})))), 0", unit,
                                      zone_of(use, 2), use.code(0)));
}

Value write_calendar_sum(Use use) {
  return write_moved_time(use, info(use.expression.op).name, fmt::format("{}, {}", use.code(0), use.code(1)));
}

Value write_truncate(Use use) {
  if (use.range(1).low <= 0) use.fail_if(use.code(1) + " <= 0", ir::Fault::BadUnit);
  return integer_arithmetic(use.body, '-', use.to(), use.expression.span, use.operands[0], use.typed("modulo"));
}

constexpr ir::OpCase<FunctionWriter> time_writers[] = {
    {Op::Year, write_part_of_time<-300'000, 300'000>},
    {Op::Month, write_part_of_time<1, 12>},
    {Op::Day, write_part_of_time<1, 31>},
    {Op::Hour, write_part_of_time<0, 23>},
    {Op::Minute, write_part_of_time<0, 59>},
    {Op::Second, write_part_of_time<0, 59>},
    {Op::Weekday, write_part_of_time<0, 6>},
    {Op::Week, write_part_of_time<1, 53>},
    {Op::StartOf, write_start_of},
    {Op::AddDays, write_calendar_sum},
    {Op::AddMonths, write_calendar_sum},
    {Op::Truncate, write_truncate},
    {Op::Seconds, [](Use use) { return Value{fmt::format("((cl_f64){} / 1e6)", use.code(0))}; }},
    {Op::ParseTime, [](Use use) { return use.parse("parse_time(" + use.arguments()); }},
};

}  // namespace

Value write_time_function(const Application& use) {
  return ir::action_of<time_writers, is_written_in<ir::Family::Times>>(use.expression.op)(use);
}

}  // namespace cleave::codegen
