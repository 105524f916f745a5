#include "planner/explain/conditions.hpp"

#include <fmt/chrono.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <chrono>
#include <cstdint>

#include "planner/ir/code_printer.hpp"

namespace cleave::explain {
namespace {

using ir::Condition;

/// So many units of the last of `scale` digits after the point.
std::string fixed_point(std::int64_t units, int scale) {
  const auto size = static_cast<std::uint64_t>(units);
  std::string digits = fmt::format("{:0{}}", units < 0 ? -size : size, scale + 1);
  if (scale != 0) digits.insert(digits.size() - static_cast<std::size_t>(scale), ".");
  return (units < 0 ? "-" : "") + digits;
}

std::string time_literal(std::int64_t micros) {
  const std::chrono::sys_time<std::chrono::microseconds> moment{std::chrono::microseconds(micros)};
  const auto second = std::chrono::floor<std::chrono::seconds>(moment);
  const std::string fraction = moment == second ? "" : fmt::format(".{:06}", (moment - second).count());
  return fmt::format("time(\"{:%Y-%m-%dT%H:%M:%S}{}Z\")", fmt::gmtime(second.time_since_epoch().count()), fraction);
}

std::string literal_of(const Condition::Value& value, ir::Scalar scalar) {
  if (const auto* const text = std::get_if<std::string>(&value)) return fmt::format("{:?}", *text);
  if (const auto* const real = std::get_if<double>(&value)) return fmt::to_string(*real);
  const std::int64_t whole = std::get<std::int64_t>(value);
  if (scalar == ir::Scalar::Bool) return whole != 0 ? "true" : "false";
  if (scalar == ir::Scalar::Time) return time_literal(whole);
  if (scalar == ir::Scalar::Duration) return fixed_point(whole, 6) + "s";
  return fixed_point(whole, ir::scale_of(scalar));
}

std::string describe_parts(const Condition& condition, const std::vector<ir::Field>& fields) {
  const bool all = condition.test == Condition::Test::All;
  if (condition.parts.empty()) return all ? "true" : "false";
  std::vector<std::string> parts;
  parts.reserve(condition.parts.size());
  for (const Condition& part : condition.parts) {
    parts.push_back(part.parts.empty() ? describe(part, fields) : "(" + describe(part, fields) + ")");
  }
  return fmt::to_string(fmt::join(parts, all ? " and " : " or "));
}

}  // namespace

std::string describe(const Condition& condition, const std::vector<ir::Field>& fields) {
  using enum Condition::Test;
  if (condition.test == All || condition.test == Any) return describe_parts(condition, fields);
  const ir::Field& field = fields.at(condition.field);
  std::vector<std::string> literals;
  literals.reserve(condition.values.size());
  for (const Condition::Value& value : condition.values) literals.push_back(literal_of(value, field.type.scalar));
  const auto spell = [&](std::string_view form) {
    return fmt::format(fmt::runtime(form), ir::quote_name(field.name), fmt::join(literals, ", "));
  };
  switch (condition.test) {
    case Null: return spell("{} is null");
    case NotNull: return spell("{} is not null");
    case Nan: return spell("is_nan({})");
    case OneOf: return spell(literals.size() == 1 ? "{} == {}" : "{} in ({})");
    case NoneOf: return spell(literals.size() == 1 ? "{} != {}" : "not ({} in ({}))");
    case Less: return spell("{} < {}");
    case LessEqual: return spell("{} <= {}");
    case Greater: return spell("{} > {}");
    case GreaterEqual: return spell("{} >= {}");
    case StartsWith:
    case All:
    case Any: break;
  }
  return spell("starts_with({}, {})");
}

}  // namespace cleave::explain
