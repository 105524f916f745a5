#include "planner/codegen/searches.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "planner/codegen/expression.hpp"
#include "planner/kernels/analysis/queries.hpp"

namespace cleave::codegen {
namespace {

using ir::Op;
using ir::Scalar;

/// Fewer comparisons than this are as fast one by one, and may be done in vectors.
constexpr std::size_t shortest_search = 24;

/// Comparisons of one value with constants.
struct Comparisons {
  ir::Expr subject{};
  std::vector<ir::Constant> constants{};

  /// False unless the test is another of them, with this operation.
  bool add(const ir::Expression& test, Op op) {
    if (test.op != op) return false;
    const ir::Expression& right = *test.operands[1];
    const auto* const real = std::get_if<double>(&right.constant);
    if (right.op != Op::Constant || right.type.optional || (real != nullptr && std::isnan(*real))) return false;
    if (!subject) subject = test.operands[0];
    constants.push_back(right.constant);
    return right.type.scalar == subject->type.scalar && kernels::same(subject, test.operands[0]);
  }
};

bool gather_equalities(const ir::Expression& test, Comparisons& found) {
  if (test.op != Op::Or) return found.add(test, Op::Equal);
  return gather_equalities(*test.operands[0], found) && gather_equalities(*test.operands[1], found);
}

/// From left to right, so that each bound stands between two leaves.
bool gather_steps(const ir::Expression& choice, Comparisons& bounds, std::vector<ir::Constant>& leaves) {
  if (choice.op == Op::Constant) leaves.push_back(choice.constant);
  if (choice.op != Op::If) return choice.op == Op::Constant;
  return gather_steps(*choice.operands[1], bounds, leaves) && bounds.add(*choice.operands[0], Op::Less) &&
         gather_steps(*choice.operands[2], bounds, leaves);
}

/// Gives its name. A null is zero in it.
std::string declare_table(Body& body, Scalar scalar, std::span<const ir::Constant> constants) {
  const ir::Overloaded spell{[&](std::monostate) -> std::string { return scalar == Scalar::Str ? "{0}" : "0"; },
                             [&](std::int64_t value) { return integer(value, scalar).code; },
                             [&](double value) { return float_literal(value, scalar); },
                             [&](const std::string& value) { return text_literal(value); }};
  std::vector<std::string> entries;
  entries.reserve(constants.size());
  for (const ir::Constant& constant : constants) entries.push_back(std::visit(spell, constant));
  std::string table = body.name("table");
  body.line("static const {} {}[] = {{{}}};", c_type(scalar), table, fmt::join(entries, ", "));
  return table;
}

/// Gives a local with the index of the last entry that is not above the value, or 0. The entries ascend.
std::string write_search(Body& body, Scalar scalar, const std::string& table, std::size_t entries,
                         const std::string& value) {
  std::string index = body.local("cl_size", "0");
  const std::string left = body.local("cl_size", std::to_string(entries));
  const std::string entry = fmt::format("{}[{} + {} / 2]", table, index, left);
  body.open("while ({} > 1)", left);
  body.line("{} += {} ? {} / 2 : 0;", index,
            scalar == Scalar::Str ? fmt::format("cl_compare({}, {}) <= 0", entry, value)
                                  : fmt::format("{} <= {}", entry, value),
            left);
  body.line("{0} -= {0} / 2;", left);
  body.close();
  return index;
}

}  // namespace

std::optional<Value> search_among_values(Body& body, const ir::Expression& disjunction) {
  Comparisons tests;
  if (!gather_equalities(disjunction, tests) || tests.constants.size() < shortest_search) return std::nullopt;
  std::ranges::sort(tests.constants);
  const Scalar scalar = tests.subject->type.scalar;
  const Value sought = evaluate(body, tests.subject);
  Value found{.code = body.local("cl_u8", "0"), .null = sought.null};
  if (!sought.null.empty()) body.open("if (!{})", sought.null);
  const std::string value = body.local(c_type(scalar), sought.code);
  const std::string table = declare_table(body, scalar, tests.constants);
  const std::string entry =
      fmt::format("{}[{}]", table, write_search(body, scalar, table, tests.constants.size(), value));
  body.line(
      "{} = {};", found.code,
      scalar == Scalar::Str ? fmt::format("cl_equal({}, {})", entry, value) : fmt::format("{} == {}", entry, value));
  if (!sought.null.empty()) body.close();
  return found;
}

std::optional<Value> search_among_steps(Body& body, const ir::Expression& choice) {
  Comparisons bounds{.constants = {std::int64_t{INT64_MIN}}};
  std::vector<ir::Constant> leaves;
  if (choice.type.is_array() || !gather_steps(choice, bounds, leaves) || leaves.size() < shortest_search ||
      bounds.subject->type != ir::Type{Scalar::I64} || !std::ranges::is_sorted(bounds.constants)) {
    return std::nullopt;
  }
  const std::string value = body.local("cl_i64", evaluate(body, bounds.subject).code);
  const std::string starts = declare_table(body, Scalar::I64, bounds.constants);
  const std::string index = write_search(body, Scalar::I64, starts, leaves.size(), value);
  const auto entry = [&](Scalar scalar, std::span<const ir::Constant> constants) {
    return body.local(c_type(scalar), fmt::format("{}[{}]", declare_table(body, scalar, constants), index));
  };
  Value result{entry(choice.type.scalar, leaves)};
  if (!choice.type.optional) return result;
  for (ir::Constant& leaf : leaves) leaf = std::int64_t{std::holds_alternative<std::monostate>(leaf)};
  result.null = entry(Scalar::Bool, leaves);
  return result;
}

}  // namespace cleave::codegen
